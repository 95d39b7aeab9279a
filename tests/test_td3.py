"""The rules that hold for every algorithm, checked on the learner that they share."""

import numpy as np
import pytest
import torch
from helpers import tiny, train

from hrl_lightning.agents import TD3, ControllerOptions
from hrl_lightning.agents.controller import Controller, Transition


def linear_controller(**options):
    """One state dimension and one action, with no hidden layer."""
    controller = Controller("c", ControllerOptions(hidden=[], **options), (1, 0, 0), np.ones(1))
    weights = {
        controller.actor: ([[[0.5]]], [0.0]),
        controller.critics: ([[[1.0], [2.0]], [[3.0], [0.0]]], [0.0, 0.0]),
        controller.target_actor: ([[[0.0]]], [0.0]),
        controller.target_critics: ([[[1.0], [10.0]], [[1.0], [10.0]]], [5.0, 1.0]),
    }
    for network, (weight, bias) in weights.items():
        network.layers[0].weight.data = torch.tensor(weight)
        network.layers[0].bias.data = torch.tensor(bias).view(-1, 1, 1)
    return controller


def test_the_critic_loss_takes_its_target_from_the_target_networks_at_the_next_state():
    controller = linear_controller(target_noise=0.2, target_noise_clip=0.3, reward_scale=2)
    batch = Transition(*(torch.tensor(value) for value in ([[1.0]], [[0.5]], [1.0], [0.5], [[4.0]])))
    loss, logged = controller.critic_loss(batch, noise=torch.tensor([[2.0]]))
    # a' = 0 + clip(0.4) = 0.3; y = 2 × 1 + 0.5 × (4 + 3 + 1) = 6; Q = 2 and 3.
    assert loss.item() == pytest.approx(16 + 9)
    assert logged["td_error"].item() == pytest.approx(3.5)
    loss.backward()
    assert [name for name, w in controller.named_parameters() if w.grad is not None] == [
        "critics.layers.0.weight",
        "critics.layers.0.bias",
    ]


def test_the_actor_loss_uses_the_first_critic():
    loss, _ = linear_controller(saturation_penalty=0.1).actor_loss(torch.tensor([[2.0]]))
    assert loss.item() == pytest.approx(-(2 + 2 * np.tanh(1)) + 0.1)


@pytest.mark.parametrize(("terminates", "value"), [(False, 5), (True, 1)])
@pytest.mark.parametrize("n_step", [1, 3])
def test_values_bootstrap_through_a_time_limit_but_not_a_termination(terminates, value, n_step):
    learner = {"gamma": 0.8, "tau": 0.3, "critic_lr": 0.01, "update_every": 1}
    constant = {"env_id": "toys:Constant-v0", "env_kwargs": {"terminates": terminates}}
    agent = train(tiny(TD3, **constant, total_steps=400, n_step=n_step, controller=learner))
    assert agent.logger.column("controller/q")[-1] == pytest.approx(value, rel=0.03)


@pytest.mark.parametrize(("raw", "deviation"), [(False, [0.1, 0.1]), (True, [0.2, 0.01])])
def test_noise_is_independent_and_in_the_stated_units(raw, deviation):
    controller = Controller("c", ControllerOptions(raw_noise=raw), (1, 0, 0), np.array([0.5, 10]))
    controller.warm.fill_(True)
    obs = torch.zeros(4000, 1)
    noise = (controller(obs, np.random.default_rng(0)) - controller(obs)).detach().numpy()
    assert noise.std(0) == pytest.approx(deviation, rel=0.05)
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.05


def test_it_learns_valid_actions_within_lopsided_bounds_from_dictionary_observations():
    learner = {"hidden": [64, 64], "batch_size": 64, "replay_size": 4000, "warmup_steps": 800, "critic_lr": 0.01}
    steps = {"total_steps": 4000, "eval_every": 4000, "log_every": 800, "eval_episodes": 50}
    agent = train(tiny(TD3, env_id="toys:Aim-v0", num_envs=8, **steps, controller=learner))
    warm_up = agent.replay.columns["action"][:800]
    assert warm_up.std(0) == pytest.approx([3**-0.5] * 2, rel=0.1)
    assert agent.logger.column("train/return")[0] < -1
    assert agent.logger.column("eval/return")[-1] > -0.2


@pytest.mark.parametrize("num_envs", [1, 3, 10])
def test_updates_keep_their_rates_for_any_number_of_environments(num_envs):
    learner = {"warmup_steps": 30, "update_every": 7, "policy_delay": 3}
    agent = train(tiny(TD3, num_envs=num_envs, total_steps=240, controller=learner))
    critic, actor = (next(iter(optimizer.state.values()))["step"] for optimizer in agent.trainer.optimizers)
    assert (critic, actor, agent.global_step) == (30, 10, 40)


def test_targets_move_by_tau():
    learner = {"warmup_steps": 10, "update_every": 2, "policy_delay": 1, "tau": 0.25}
    before = train(tiny(TD3, total_steps=10, controller=learner)).controller
    after = train(tiny(TD3, total_steps=12, controller=learner)).controller
    for name in ("actor", "critics"):
        old, new = (getattr(controller, name).layers[0].weight for controller in (before, after))
        assert not old.equal(new)
        torch.testing.assert_close(getattr(after, f"target_{name}").layers[0].weight, 0.75 * old + 0.25 * new)


def test_evaluation_acts_on_the_average_actor_and_training_on_the_latest():
    learner = {"warmup_steps": 10, "update_every": 2, "policy_delay": 1, "averaging": 0.25, "exploration_noise": 0}
    learner |= {"hidden": [], "actor_lr": 0.1}
    before, after = (train(tiny(TD3, total_steps=steps, controller=learner)) for steps in (10, 12))
    old, new = (agent.controller.actor.layers[0].bias.item() for agent in (before, after))
    assert after.predict(np.zeros(2), deterministic=True)[0] == pytest.approx([np.tanh(0.75 * old + 0.25 * new)])
    assert after.predict(np.zeros(2))[0] == pytest.approx([np.tanh(new)])


@pytest.mark.parametrize(("value", "bounded"), [(-3.0, 0.0), (7.0, 7.0), (30.0, 10.0)])
def test_bounded_values_lie_between_zero_and_the_scaled_distance(value, bounded):
    controller = Controller("c", ControllerOptions(hidden=[], reward_scale=2), (0, 2, 2), np.ones(1), bounded=True)
    controller.target_critics.layers[0].weight.data.zero_()
    controller.target_critics.layers[0].bias.data.fill_(value)
    batch = Transition(None, None, torch.ones(1), torch.tensor([0.5]), torch.tensor([[1.0, 1.0, 4.0, 5.0]]))
    assert controller.target(batch, torch.zeros(1, 1)).item() == 2 + 0.5 * bounded


def test_logged_returns_are_raw_scores_of_whole_episodes():
    shaped = {"controller": {"reward_scale": 0.1}}
    agent = train(tiny(TD3, env_id="toys:Constant-v0", log_every=4, **shaped))
    for kind in ("train", "eval"):
        assert set(agent.logger.column(f"{kind}/return")) == set(agent.logger.column(f"{kind}/length")) == {5}


def test_evaluation_does_not_favour_short_episodes():
    agent = train(tiny(TD3, env_id="toys:Counter-v0", total_steps=2, eval_episodes=600))
    assert agent.logger.column("eval/length") == pytest.approx([5.5], abs=0.2)
    assert agent.logger.column("eval/success") == pytest.approx([0.5], abs=0.06)  # Reported only when true.


def test_an_endless_evaluation_is_refused(monkeypatch):
    monkeypatch.setattr("hrl_lightning.data.evaluation.MAX_LENGTH", 600)
    with pytest.raises(ValueError, match="max_episode_steps"):
        train(tiny(TD3, env_id="hrl/PointMaze-v0", env_kwargs={"max_episode_steps": -1}))
