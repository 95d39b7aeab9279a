"""HIRO's equations, and the mistakes that its public implementations make."""

import itertools

import numpy as np
import pytest
import torch
from helpers import SaveAt, same, tiny, train
from torch import tensor

from hrl_lightning.agents import HIRO
from hrl_lightning.data.replay import Segment

POINT = {"env_id": "hrl/PointMaze-v0", "subgoal_dims": [0, 1], "subgoal_limits": [4, 4]}
KEEP_ALL = {"low": {"replay_size": 1000}, "high": {"replay_size": 1000}}


def built(**changes):
    return train(tiny(HIRO, **{"total_steps": 2, "eval_episodes": 1} | changes))


def segment(positions, target, rewards=None, actions=None, valid=None, terminated=False):
    """One row on the toy line, through the given positions."""
    obs = tensor([[[x, 0.0] for x in positions]])
    count = len(positions) - 1
    return Segment(
        obs=obs[:, 0],
        state=tensor([[target, 0.0]]),
        action=tensor(actions or [0.0] * count).view(1, count, 1),
        reward=tensor([rewards or [0.0] * count]),
        next_obs=obs[:, 1:],
        valid=tensor([valid or [True] * count]),
        terminated=tensor([terminated]),
    )


class Seeker(torch.nn.Module):
    """A low level whose action shows its subgoal."""

    def forward(self, obs, rng=None):
        return (obs[:, 2:] / 4).tanh()

    policy = forward


def test_a_subgoal_is_chosen_from_the_current_state_and_carried_by_h():
    agent = built()
    agent.low, state = Seeker(), None
    path, subgoal = [0.0, 0.5, 0.25, 1.0, 3.0, 2.0], None
    for step, x in enumerate(path):
        obs = np.float32([x, 0])
        action, state = agent.predict(obs, state, deterministic=True)
        subgoal = path[step - 1] + subgoal - x if step % 4 else 2 * agent.high(tensor(obs)[None]).item()
        assert action == pytest.approx([np.tanh(subgoal / 4)], abs=1e-6)


def test_windows_cover_every_step_once_and_never_cross_an_episode():
    agent = train(tiny(HIRO, env_id="toys:Counter-v0", num_envs=3, subgoal_dims=[1], **KEEP_ALL))
    steps = agent.windows.chains(np.arange(len(agent.windows)), 1)
    assert (steps.obs[:, 1] % 4 == 0).all()  # A reset drops the last episode's subgoal.
    assert (steps.next_obs[:, :, 0] == steps.obs[:, None, 0]).all()
    assert (steps.next_obs[:, -1, 1] == steps.obs[:, 1] + steps.valid.sum(1)).all()
    assert set(steps.valid.sum(1)) == {1, 2, 3, 4}  # An episode's last, short window is kept.
    unfinished = (4 - agent.rollout.state[:, -1]) % 4
    assert steps.valid.sum() + unfinished.sum() == agent.clock.steps
    assert steps.terminated.sum() == agent.replay.columns["terminated"].sum()


@pytest.mark.parametrize("capacity", [4, 31, 1000])
def test_a_chain_runs_to_the_end_of_its_episode_and_no_further(capacity):
    counter = {"env_id": "toys:Counter-v0", "subgoal_dims": [1], "window": 2, "high": {"replay_size": capacity}}
    windows = train(tiny(HIRO, num_envs=3, **counter)).windows
    rows = np.arange(windows.added - len(windows), windows.added)
    stored, chains = windows.take("obs", rows), windows.chains(rows, 5)
    for (tag, time), obs, valid in zip(
        stored, chains.obs.reshape(-1, 5, 2), chains.valid.reshape(-1, 5, 2), strict=True
    ):
        assert obs[valid.any(1)].tolist() == stored[(stored[:, 0] == tag) & (stored[:, 1] >= time)].tolist()


def test_the_high_level_learns_from_the_trail_that_it_acted_on():
    agent = train(tiny(HIRO, num_envs=1, trail_steps=4, wander={"probability": 0.3}, **KEEP_ALL))
    xs = agent.replay.columns["obs"][20:40, 0]  # The second episode.
    means = list(itertools.accumulate(xs, lambda mean, x: 0.75 * mean + 0.25 * x))
    trails = pytest.approx(((xs - means) / 2)[::4], abs=1e-5)
    windows = Segment(*map(tensor, agent.windows.chains(np.array([5]), 5)))
    transition = agent.window_transition(windows, agent.stored_subgoal(windows))
    assert transition.obs[:, -1].numpy() == trails
    torch.testing.assert_close(transition.next_obs[:-1], transition.obs[1:])

    seen, state = [], None
    agent.high.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0, -1].item()))
    for x in xs:
        _, state = agent.predict(np.float32([x, 0]), state)
    assert np.array(seen) == trails


def test_a_trace_adds_the_decayed_errors_of_later_windows():
    high = {"gamma": 0.5, "hidden": [], "reward_scale": 2}
    agent = built(high=high, correction={"enabled": False}, trace={"windows": 3, "decay": 0.5})
    critics = agent.high.target_critics.layers[0]
    critics.weight.data, critics.bias.data = tensor([[[2.0], [0.0], [0.0]]] * 2), torch.zeros(2, 1, 1)  # Q = x, scaled.
    windows = [segment([0.0, 4.0], 1.0, [1.0]), segment([4.0, 6.0], 5.0, [5.0])]
    windows += [segment([6.0, 8.0], 7.0, [22.0], terminated=True), segment([6.0, 8.0], 7.0, [22.0], valid=[False])]
    transition, _ = agent.high_transition(Segment(*map(torch.cat, zip(*windows, strict=True))), torch.zeros(1, 8, 1))
    # The errors are 5 + 0.5 × 6 - 4 and 22 - 6, and γλ is 0.25.
    assert transition.reward.tolist() == [1 + 4 / 4 + 16 / 16]
    assert (transition.next_obs.tolist(), transition.discount.tolist()) == ([[4, 0]], [0.5])


def test_the_low_level_stops_learning_and_exploring_after_its_steps():
    settling = KEEP_ALL | {"low_steps": 100, "low": {"replay_size": 1000, "averaging": 0.1}}
    early, late = (train(tiny(HIRO, total_steps=steps, **settling)) for steps in (100, 200))
    assert same(early.low.critics.state_dict(), late.low.critics.state_dict())
    assert same(early.low.average_actor.state_dict(), late.low.actor.state_dict())
    assert not same(early.high.state_dict(), late.high.state_dict())
    obs, state, action = (tensor(late.replay.columns[name][98:200]) for name in ("obs", "state", "action"))
    noise = (late.low(late.low_obs(obs, state[:, :1])) - action).abs()
    assert noise[:2].min() > 1e-4 > noise[2:].max()


def test_a_fallen_episode_is_given_up_as_its_window_ends_and_is_logged_apart():
    posture = {"dims": [1], "fallen": 24}  # Counter's second dimension is its step, so it falls at step 5.
    agent = train(tiny(HIRO, env_id="toys:Counter-v0", window=3, posture=posture, **KEEP_ALL))
    steps = {name: rows[:200] for name, rows in agent.replay.columns.items()}
    assert steps["terminated"][steps["next_obs"][:, 1] == 6].all()
    assert steps["next_obs"][:, 1].max() == 6
    assert set(agent.logger.column("abandoned/length")) == {6}
    assert max(agent.logger.column("train/length")) <= 6 < max(agent.play(np.arange(20))[:, 1])


@pytest.mark.parametrize("wander", [0.0, 0.5])
def test_subgoals_last_a_window_during_the_warm_up_too(wander):
    agent = train(tiny(HIRO, num_envs=1, total_steps=80, wander={"probability": wander}))
    targets = agent.replay.columns["state"][:80, 0].reshape(20, 4)
    assert (targets == targets[:, :1]).all()
    assert len(set(targets[:, 0])) == 20
    subgoals = np.abs(targets[:, 0] - agent.replay.columns["obs"][:80:4, 0])
    assert subgoals.max() <= 2 + 1e-6
    assert (np.isclose(subgoals, 2).sum() > 10) == bool(wander)


def test_the_search_gives_way_to_practice_after_enough_successes_and_a_resume_remembers_them():
    practice = {"env_id": "toys:Counter-v0", "window": 1, "wander": {"probability": 1}, "goals": {"practise_after": 9}}
    practice |= {"practice": {"exploration_noise": 0}}
    practice |= {"high": {"random_actions": 1, "warmup_steps": 0, "actor_lr": 1e-12}}
    agent = train(tiny(HIRO, num_envs=1, **practice), callbacks=[SaveAt(40)])
    steps = agent.replay.columns
    last_search_step = np.flatnonzero(steps["terminated"])[8]  # Counter succeeds whenever it terminates.
    held = np.isclose(np.abs(steps["state"][:, 0] - steps["obs"][:, 0]), 2)
    assert 40 < last_search_step < 190
    assert np.flatnonzero(held).tolist() == list(range(last_search_step + 1))
    obs, target = steps["obs"][last_search_step + 1 :], steps["state"][last_search_step + 1 :, 0]
    assert agent.predict(obs, deterministic=True)[1][:, 0] == pytest.approx(target, abs=1e-5)
    assert same(train(tiny(HIRO, num_envs=1, **practice), ckpt_path="40.ckpt").replay.columns, steps)


@pytest.mark.parametrize(("progress", "reward"), [(False, -2 - 0.5 * 1), (True, 1 + 0.5 * 1)])
def test_low_level_returns_are_measured_against_the_first_subgoal(progress, reward):
    agent = built(intrinsic_progress=progress, low={"gamma": 0.5})
    steps = segment([1.0, 2.0, 5.0, 5.0], target=4.0, rewards=[9.0] * 3, valid=[True, True, False])
    transition = agent.low_transition(steps)
    assert transition.obs.tolist() == [[1, 0, 3]]
    assert transition.next_obs.tolist() == [[5, 0, -1]]
    assert (transition.reward.item(), transition.discount.item()) == (reward, 0.25)


@pytest.mark.parametrize(("terminated", "discount"), [(False, 0.5), (True, 0.0)])
def test_a_window_pays_its_plain_sum_and_bootstraps_with_one_gamma(terminated, discount):
    agent = built(high={"gamma": 0.5}, correction={"enabled": False})
    window = segment([1.0, 2.0, 3.0, 3.0], 2.0, [1.0, 2.0, 2.0], valid=[True, True, False], terminated=terminated)
    transition, replaced = agent.high_transition(window, torch.zeros(1, 8, 1))
    assert (transition.action.item(), transition.reward.item(), transition.discount.item()) == (0.5, 3, discount)
    assert (transition.next_obs.tolist(), replaced) == ([[3, 0]], 0)


def corrected(agent, positions, actions, stored, draws, valid=None):
    agent.low = Seeker()
    window = segment(positions, positions[0] + stored, actions=actions, valid=valid)
    transition, replaced = agent.high_transition(window, tensor(draws).view(1, -1, 1))
    return 2 * transition.action.item(), replaced.item()


def seeking(positions, subgoal):
    return [float(np.tanh((positions[0] + subgoal - x) / 4)) for x in positions[:-1]]


@pytest.mark.parametrize(("planted", "replaced"), [(-1.5, 0), (1.0, 1), (0.25, 1), (-0.5, 1), (2.0, 1)])
def test_the_correction_recovers_a_planted_subgoal(planted, replaced):
    # The candidates: -1.5 stored; 1 moved; and, with a deviation of half the limit, 0.25, -0.5 and 4 clipped to 2.
    positions = [3.0, 4.5, 5.0, 4.75, 4.0]
    assert corrected(built(), positions, seeking(positions, planted), -1.5, [-0.75, -1.5, 3.0]) == (planted, replaced)


def test_the_correction_weighs_the_last_step_and_ignores_padding():
    positions = [0.0] * 5
    actions = [*seeking(positions, -0.45)[:3], seeking(positions, -2)[3]]
    assert corrected(built(), positions, actions, -1.0, [0.0])[0] == -1
    assert corrected(built(), positions, actions, -1.0, [0.0], valid=[True, True, True, False])[0] == 0


def test_the_low_level_sees_the_subgoal_but_neither_position_nor_goal():
    agent = built(**POINT, low={"ignore": [0, 1]})

    def action(x, goal, subgoal):
        obs = {"observation": np.array([x, 0, 0, 0, 0]), "achieved_goal": [x, 0], "desired_goal": [goal, 0]}
        return agent.predict(obs, np.float32([[x + subgoal, 0, 2]]), deterministic=True)[0].tolist()

    assert action(0, 0, 1) == action(8, 5, 1) != action(0, 0, 2)


def test_a_goal_may_have_three_dimensions():
    fall = {"env_id": "hrl/AntFall-v0", "env_kwargs": {"max_episode_steps": 9}, "total_steps": 60}
    agent = train(tiny(HIRO, **fall, goals={"relabel": 0.5, "rare": 0.5}))
    assert agent.high.encoder.size == 36
    assert agent.logger.column("eval/distance")[-1] == pytest.approx(27, abs=1)


def test_it_learns_without_a_goal():
    learner = {"hidden": [32, 32], "batch_size": 64, "replay_size": 9000, "critic_lr": 0.003, "tau": 0.05}
    low = learner | {"gamma": 0.5, "warmup_steps": 400, "update_every": 8, "ignore": [0]}
    high = learner | {"gamma": 0.7, "warmup_steps": 1600, "update_every": 8, "reward_scale": 0.1}
    steps = {"total_steps": 6400, "eval_every": 6400, "log_every": 400, "eval_episodes": 10}
    agent = train(tiny(HIRO, num_envs=16, **steps, low=low, high=high))
    intrinsic = agent.logger.column("train/intrinsic_reward")
    assert intrinsic[-1] > intrinsic[0] + 0.5
    assert agent.logger.column("train/return")[0] < -50
    assert agent.logger.column("eval/return")[-1] > -15
    assert 0 < agent.logger.column("high/subgoals_replaced")[-1] < 1
