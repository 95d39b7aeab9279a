"""Option-critic's equations, the mistakes that its public implementations make, and the transfer experiment."""

import math

import numpy as np
import pytest
import torch
from helpers import cli, fit, metrics, same, tiny, train, write_config
from torch import tensor

from hrl_lightning import load
from hrl_lightning.agents import OptionCritic
from hrl_lightning.agents.option_usage import track_usage
from hrl_lightning.agents.switch import Switch, SwitchOptions
from hrl_lightning.data.replay import Segment
from hrl_lightning.data.rollout import Episodes
from hrl_lightning.data.statistics import Averages
from hrl_lightning.errors import ConfigError


def tabular(**changes):
    """Two states and two options. β is 0.5 everywhere but for option 0 in state 1, where it is 0.25."""
    sizes = {"network": {"hidden": []}, "num_options": 2, "replay": {"batch_size": 1}, "total_steps": 2}
    agent = train(tiny(OptionCritic, env_id="toys:Choose-v0", **sizes | changes))
    tables = {  # [option, state]
        agent.critic.head: [[1.0, 2.0], [9.0, 5.0]],
        agent.target_critic.head: [[99.0, 4.0], [99.0, 9.0]],
        agent.terminations[0]: [[0.0, -math.log(3)], [0.0, 0.0]],
        agent.policies.linear: [[0.0, 0.0]] * 4,
    }
    for layer, table in tables.items():
        layer.weight.data, layer.bias.data = tensor(table), torch.zeros(len(table))
    return agent


def two_steps(terminated):
    """A replayed and a fresh step of option 0 from state 0 to state 1, with action 1, paid 1 and 3."""
    obs, next_obs = tensor([[1.0, 0.0]] * 2), tensor([[[0.0, 1.0]]] * 2)
    state, action = tensor([[1.0, 0.0]] * 2), torch.ones(2, 1, 1, dtype=torch.long)
    return Segment(obs, state, action, tensor([[1.0], [3.0]]), next_obs, None, tensor([terminated] * 2))


@pytest.mark.parametrize("terminated", [False, True])
def test_each_term_of_the_loss_and_the_weights_that_it_reaches(terminated):
    agent = tabular(gamma=0.5, huber=False, deliberation_cost=1, termination_margin=0.5, entropy_bonus=0.1)
    loss, logged = agent.loss(two_steps(terminated))
    loss.backward()
    future = 0 if terminated else 0.5 * (0.75 * 4 + 0.25 * (9 - 1))
    stopping = 0 if terminated else 2 - (5 - 1) + 0.5
    error, advantage = 1 + future - 1, 3 + future - 1
    expected = [error**2, (advantage - 0.1) * math.log(2), 0.25 * stopping]
    assert [logged[f"{name}_loss"].item() for name in ("critic", "actor", "termination")] == pytest.approx(expected)
    assert loss.item() == pytest.approx(sum(expected))
    torch.testing.assert_close(agent.critic.head.weight.grad, tensor([[-2.0 * error, 0], [0, 0]]))
    torch.testing.assert_close(agent.terminations[0].weight.grad, tensor([[0, 0.25 * 0.75 * stopping], [0, 0]]))
    torch.testing.assert_close(agent.policies.linear.bias.grad, tensor([advantage / 2, -advantage / 2, 0, 0]))


@pytest.mark.parametrize("separate", [False, True])
def test_only_the_critics_loss_trains_its_trunk(separate):
    agent = train(tiny(OptionCritic, separate_policies=separate))
    assert all(weights.grad.any() for weights in agent.parameters() if weights.requires_grad)
    _, logged = agent.loss(agent.steps_from(np.arange(30)))
    trunk = list(agent.critic.parameters())
    others = torch.autograd.grad(logged["actor_loss"] + logged["termination_loss"], trunk, allow_unused=True)
    assert set(others) == {None}
    assert all(gradient.any() for gradient in torch.autograd.grad(logged["critic_loss"], trunk))


@pytest.mark.parametrize(("num_envs", "update_every"), [(1, 1), (3, 7), (10, 3)])
def test_policies_learn_once_from_each_fresh_step(num_envs, update_every, monkeypatch):
    agent = tiny(OptionCritic, num_envs=num_envs, update_every=update_every, replay={"warmup_steps": 30})
    fresh, steps_from = [], agent.steps_from

    def watch(rows):
        assert agent.replay.added - num_envs - update_every < rows[16:].min() <= rows.max() < agent.replay.added
        fresh.extend(rows[16:])
        return steps_from(rows)

    monkeypatch.setattr(agent, "steps_from", watch)
    train(agent)
    assert fresh == list(range(30 - num_envs, 30 - num_envs + agent.global_step * update_every))


def test_a_running_option_goes_on_until_it_terminates_in_evaluation_too():
    agent, obs, running = tabular(), np.tile([0, 1], (4000, 1)), np.tile([1, 0], (4000, 1))
    state = agent.predict(obs, running, deterministic=True)[1]
    assert set(map(tuple, state.tolist())) == {(1, 0), (2, 1)}
    assert state[:, 1].mean() == pytest.approx(0.25, abs=0.02)
    assert (agent.predict(obs, running, np.ones(4000, bool), deterministic=True)[1] == [2, 1]).all()


def test_an_evaluation_repeats_from_its_seeds():
    agent = train(tiny(OptionCritic))
    assert same(agent.play(np.arange(5)), agent.play(np.arange(5)))


def test_usage_has_no_empty_first_run_and_keeps_the_last():
    averages, states = Averages(), np.float32([[0, 0], [1, 1], [1, 0], [1, 0], [1, 1], [2, 1], [2, 0]])
    track_usage(averages, "o", 3, states[:-1], states[1:])
    shares = {"o/share_0": 4 / 6, "o/share_1": 2 / 6, "o/share_2": 0}
    durations = {"o/duration_0": 2, "o/duration_1": 2, "o/duration": 2}
    assert averages.drain() == shares | durations | {"o/termination_rate": 2 / 5, "o/switch_rate": 1 / 5}


@pytest.mark.parametrize(("logits", "difference"), [([0, 0, 0, 0], 0), ([99, 0, 0, 99], 1), ([99, 0, 0, 0], 0.5412)])
def test_the_difference_between_options(logits, difference):
    policies = tensor(logits).view(1, 2, 2).float().log_softmax(-1)
    assert tabular().difference(policies).item() == pytest.approx(difference, abs=1e-3)


def test_a_deliberation_cost_lengthens_options():
    settings = {"termination_margin": 0, "termination_lr": 0.05, "total_steps": 400}
    free, costly = (train(tiny(OptionCritic, deliberation_cost=cost, **settings)) for cost in (0, 5))
    assert free.logger.column("options/duration")[-1] < 2 < 5 < costly.logger.column("options/duration")[-1]


ROOMS = {"env_id": "hrl/FourRooms-v0", "env_kwargs": {"max_episode_steps": 10}}


def test_a_switch_changes_training_and_evaluation_and_keeps_a_policy_from_each_side(capsys):
    switch = {"after_episodes": 12, "env_kwargs": {"reward": [-1]}, "recovery_episodes": 4}
    assert fit("run", config=write_config(OptionCritic, env_id="toys:Constant-v0", switch=switch, log_every=10)) == 0
    rows = {int(row["env_steps"]): row for row in metrics("run")}
    assert [float(row["train/return"]) for row in rows.values()] == [5] * 6 + [-5] * 14
    evaluations = {steps: float(row["eval/return"]) for steps, row in rows.items() if "eval/return" in row}
    assert evaluations == {60: 5, 100: -5, 200: -5}
    assert [rows[steps].get("switch/recovery_length") for steps in (70, 80)] == [None, "5.0"]
    for name, steps, score in [("before_switch", 60, "5.00"), ("best", 100, "-5.00"), ("last", 200, "-5.00")]:
        assert load(f"run/{name}.ckpt").clock.steps == steps
        assert cli("test", f"--ckpt_path=run/{name}.ckpt") == 0
        assert f"return    mean {score}" in capsys.readouterr().out


def test_the_recovery_takes_each_environments_first_episodes_not_the_first_to_end():
    switch = Switch(SwitchOptions(after_episodes=1, env_kwargs={"goal": [1]}, recovery_episodes=3))
    switch.prepare(num_envs=2, rank=0, ranks=1)
    switch.env_kwargs = switch.draw(0)
    for env, length in [(0, 1), (0, 2), (0, 3), (0, 4), (1, 30)]:
        assert "switch/recovery_length" not in switch.row()
        switch.count(Episodes(np.array([env]), np.array([[0, length, 0, 0]]), None, None), None)
    assert switch.row() == {"switch/made": 1, "switch/episodes": 5, "switch/recovery_length": 11}


def test_the_new_goal_is_drawn_from_the_seed():
    switch = {"after_episodes": 1, "env_kwargs": {"goal": [68, 69, 70]}}
    agents = [train(tiny(OptionCritic, **ROOMS, switch=switch, total_steps=24), seed=seed) for seed in range(6)]
    assert {agent.rollout.envs.envs[1].unwrapped.goal for agent in agents} == {68, 69, 70}


@pytest.mark.parametrize("env_kwargs", [{}, {"goal": []}, {"goal": [5, 104]}, {"gaol": [5]}])
def test_a_bad_switch_is_refused_at_the_start(env_kwargs):
    with pytest.raises(ConfigError, match=r"model\.switch\.env_kwargs"):
        train(tiny(OptionCritic, **ROOMS, switch={"after_episodes": 10**6, "env_kwargs": env_kwargs}))
