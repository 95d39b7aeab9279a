"""DDPG's options, on the update that it shares with TD3."""

import numpy as np
import pytest
import torch
from helpers import tiny, train

from hrl_lightning.agents import DDPG, ControllerOptions
from hrl_lightning.agents.controller import Controller, Transition
from hrl_lightning.losses import InvertGradients

ONE_UPDATE_A_VECTOR_STEP = {"warmup_steps": 10, "update_every": 2}


def test_the_target_is_one_critics_value_of_the_target_actors_own_action():
    controller = train(tiny(DDPG, total_steps=60)).controller
    next_obs = torch.tensor([[0.5, -1.0]])
    value = controller.target_critics(torch.cat([next_obs, controller.target_actor(next_obs)[0].tanh()], 1))
    batch = Transition(None, None, torch.tensor([2.0]), torch.tensor([0.5]), next_obs)
    assert controller.target(batch, noise=torch.full((1, 1), 9.0)).item() == pytest.approx(2 + 0.5 * value.item())


@pytest.mark.parametrize(("noise", "kept"), [("gaussian", 0), ("ornstein_uhlenbeck", 0.8)])
def test_noise_drifts_within_an_episode_and_starts_afresh_with_the_next(noise, kept):
    learner = {"exploration_noise": 0.05, "actor_lr": 1e-12}
    agent = train(tiny(DDPG, total_steps=60, noise=noise, noise_theta=0.2, controller=learner))
    obs, state, offsets = np.zeros((4000, 2)), None, []
    for starts in (True, False, True):
        action, state = agent.predict(obs, state, np.full(4000, starts))
        offsets.append((action - agent.predict(obs, deterministic=True)[0])[:, 0] / 0.05)
    expected = [[1, kept, 0], [kept, 1 + kept**2, 0], [0, 0, 1]]
    assert np.cov(offsets) == pytest.approx(np.array(expected), abs=0.1)


@pytest.mark.parametrize(("tau_steps", "tau"), [(40, 0.4), (5, 0.1)])
def test_tau_follows_its_schedule(tau_steps, tau):
    learner = ONE_UPDATE_A_VECTOR_STEP | {"tau_start": 0.5, "tau": 0.1, "tau_steps": tau_steps}
    before, after = (train(tiny(DDPG, total_steps=steps, controller=learner)).controller for steps in (10, 12))
    old, new = before.actor.layers[0].weight, after.actor.layers[0].weight
    torch.testing.assert_close(after.target_actor.layers[0].weight, old.lerp(new, tau))


def test_weight_decay_pulls_only_the_critics_weights_to_zero():
    learner = ONE_UPDATE_A_VECTOR_STEP | {"critic_weight_decay": 0.1}
    agents = [train(tiny(DDPG, env_id="toys:Constant-v0", total_steps=n, controller=learner)) for n in (10, 12)]
    # The observation is zero, so the loss has no gradient at its weights; Adam's first step is the learning rate.
    (critic, actor), (new_critic, new_actor) = (
        [network.layers[0].weight[0, :2] for network in (agent.controller.critics, agent.controller.actor)]
        for agent in agents
    )
    torch.testing.assert_close(new_critic, critic - 1e-3 * critic.sign())
    assert new_actor.equal(actor)


def test_batch_norm_acts_on_running_moments_which_the_targets_track():
    learner = ONE_UPDATE_A_VECTOR_STEP | {"batch_norm": True, "tau": 0.25, "replay_size": 2}
    agent = train(tiny(DDPG, total_steps=12, controller=learner | {"batch_size": 4000}))
    earlier = train(tiny(DDPG, total_steps=10, controller=learner)).replay.columns["obs"].mean(0)
    controller = agent.controller
    for name in ("actor", "critics"):
        assert getattr(controller, name).norms[0].mean.numpy() == pytest.approx(0.01 * earlier, abs=1e-3)
        torch.testing.assert_close(
            getattr(controller, f"target_{name}").norms[0].mean, 0.25 * getattr(controller, name).norms[0].mean
        )
    obs = np.float32([[1, 2], [30, -40]])
    assert agent.predict(obs, deterministic=True)[0][0] == pytest.approx(agent.predict(obs[0], deterministic=True)[0])


@pytest.mark.parametrize(
    ("action", "push", "scaled"),
    [(0.5, 2, 0.5), (0.5, -2, -1.5), (-0.5, 2, 1.5), (1.5, 2, -0.5), (-1.5, -2, 0.5), (-1.5, 2, 2.5)],
)
def test_an_inverted_gradient_is_scaled_by_the_room_on_its_own_side(action, push, scaled):
    action = torch.tensor(action, requires_grad=True)
    (-push * InvertGradients.apply(action)).backward()
    assert -action.grad.item() == scaled


def test_an_actor_with_inverted_gradients_has_no_tanh_and_settles_at_the_bound():
    controller = Controller("c", ControllerOptions(hidden=[], invert_gradients=True), (1, 0, 0), np.ones(1))
    controller.critics.layers[0].weight.data.fill_(1)
    bias, obs = controller.actor.layers[0].bias, torch.zeros(1, 1)
    bias.data.fill_(3)
    assert controller.policy(obs).item() == 1
    for expected in (2, 1.5, 1.25):
        bias.data -= torch.autograd.grad(controller.actor_loss(obs)[0], bias)[0]
        assert bias.item() == expected


def test_batch_norm_and_inverted_gradients_compile():
    learner = {"batch_norm": True, "invert_gradients": True, "hidden": []}
    eager, compiled = (train(tiny(DDPG, compile=c, total_steps=80, controller=learner)) for c in (False, True))
    torch.testing.assert_close(compiled.state_dict(), eager.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("option", [{}, {"batch_norm": True}, {"invert_gradients": True}])
def test_it_learns(option):
    learner = {"hidden": [32, 32], "batch_size": 32, "replay_size": 2000, "tau": 0.1, "gamma": 0.8, "critic_lr": 0.01}
    agent = train(
        tiny(DDPG, num_envs=6, total_steps=1500, eval_every=1500, eval_episodes=20, controller=learner | option)
    )
    assert agent.logger.column("train/return")[0] < -40
    assert agent.logger.column("eval/return")[-1] > -18  # The best is about -8.
