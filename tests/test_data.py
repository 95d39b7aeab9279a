import numpy as np
import pytest
from gymnasium import spaces
from helpers import tiny, train

from hrl_lightning.agents import TD3
from hrl_lightning.data.clock import Clock
from hrl_lightning.data.goals import GoalOptions, Goals
from hrl_lightning.data.replay import Replay, Segment
from hrl_lightning.data.rollout import Episodes, Step
from hrl_lightning.data.trajectories import Trajectories
from hrl_lightning.envs.factory import EnvFactory
from hrl_lightning.envs.spaces import Spaces


@pytest.mark.parametrize("capacity", [31, 1000])
def test_segments_stay_in_their_episode_and_in_stored_time(capacity):
    agent = train(tiny(TD3, env_id="toys:Counter-v0", num_envs=3, controller={"replay_size": capacity}))
    replay = agent.replay
    first = np.arange(replay.added - len(replay), replay.added)
    steps = replay.segments(first, 4)
    for row, start in enumerate(first):
        tag, time = steps.obs[row]
        length = steps.valid[row].sum()
        assert steps.next_obs[row].tolist() == [[tag, time + min(i + 1, length)] for i in range(4)]
        last = start + 3 * (length - 1)
        ended = replay.take("ended", last)
        assert length == 4 or ended or last + 3 >= replay.added
        assert steps.terminated[row] == (ended and (time + length) % 2 == 0)


def test_sampling_is_uniform_over_the_rows_that_remain():
    replay = Replay(4, {"x": np.zeros(1, int)})
    replay.add({"x": np.arange(3)})
    replay.add({"x": np.arange(3, 6)})
    counts = np.bincount(replay.take("x", replay.draw(8000, np.random.default_rng(0))))
    assert counts == pytest.approx([0, 0, 2000, 2000, 2000, 2000], rel=0.06)


@pytest.mark.parametrize("stride", [1, 3, 16])
@pytest.mark.parametrize("period", [0.25, 1, 7, 10])
def test_events_keep_their_rate_at_any_stride(stride, period):
    numbers = [n for steps in range(0, 48 * 71, stride) for n in Clock(stride, steps).due(period, start=48)]
    assert numbers == list(range(round(48 * 70 / period)))


def point_goals(**options):
    spaces, compute_reward = EnvFactory("hrl/PointMaze-v0", {}, []).inspect()
    return Goals(GoalOptions(**options), spaces, compute_reward, np.random.default_rng(0))


def rows(achieved, goal):
    return np.float32([[0] * 5 + [*position, *goal] for position in achieved])


@pytest.mark.parametrize(
    ("progress", "kept", "relabelled"), [(False, [-5, -10], [-4, -(73**0.5)]), (True, [-5, -5], [-1, 4 - 73**0.5])]
)
def test_relabelled_rows_get_a_stored_goal_and_its_reward(progress, kept, relabelled):
    replay = Replay(1, {"obs": rows([(0, 0)], (3, 0))})
    replay.add({"obs": rows([(9, 9)], (3, 0))})
    after = np.stack([rows([(3, 4), (6, 8)], (0, 0))] * 2)
    segment = Segment(rows([(0, 0)] * 2, (0, 0)), None, None, np.zeros((2, 2)), after, None, None)
    segment = point_goals(relabel=0.5, progress_reward=progress).rewrite(segment, replay)
    assert segment.obs[:, -2:].tolist() == segment.next_obs[:, 1, -2:].tolist() == [[3, 0], [0, 0]]
    np.testing.assert_allclose(segment.reward, [relabelled, kept], rtol=1e-6)


def test_the_rows_of_a_chain_share_their_new_goal():
    replay = Replay(50, {"obs": rows([(0, 0)], (0, 0))})
    replay.add({"obs": np.concatenate([rows([(0, 0)], (x, 1)) for x in range(50)])})
    obs = rows([(0, 0)] * 12, (-1, -1))
    segment = Segment(obs, None, None, np.zeros((12, 1)), obs[:, None].copy(), None, None)
    goals = point_goals(relabel=0.5).rewrite(segment, replay, chain=3).obs[:, -2].reshape(4, 3)
    assert (goals == goals[:, :1]).all()
    assert goals[0, 0] != goals[1, 0] >= 0 > goals[2, 0]


@pytest.mark.parametrize(("power", "rarer"), [(1, 9 / 10), (2, 81 / 82)])
def test_rare_goals_are_reached_positions_weighted_against_visits(power, rarer):
    goals = point_goals(rare=0.5, rare_power=power)
    assert goals.propose() is None
    goals.visit(rows([(0.5, 0.5)] * 9 + [(7, 7)], (0, 0)))
    proposals = [goals.propose() for _ in range(4000)]
    shares = [proposals.count(goal) / 4000 for goal in (None, [7, 7], [0.5, 0.5])]
    assert shares == pytest.approx([0.5, rarer / 2, (1 - rarer) / 2], abs=0.02)


def test_a_cell_that_is_drawn_and_never_reached_again_is_retired():
    goals = point_goals(rare=1.0, rare_power=50, rare_draw_visits=100)
    goals.visit(rows([(0.5, 0.5)] * 250 + [(7, 7)], (0, 0)))
    assert [goals.propose() for _ in range(4)] == [[7, 7]] * 3 + [[0.5, 0.5]]


def test_only_whole_episodes_on_the_tasks_goal_count_towards_practice():
    scores = np.array([[0, 9, success, 0] for success in (1, 1, 1, 0, np.nan)])
    explored, abandoned = np.eye(5, dtype=bool)[:2]
    assert Episodes(np.arange(5), scores, explored, abandoned).task_successes == 1
    goals = point_goals(rare=1.0, practise_after=2)
    goals.visit(rows([(7, 7)], (0, 0)))
    for goals.successes, proposal in [(1, [7, 7]), (2, None)]:
        assert goals.propose() == proposal


def test_exploring_episodes_pursue_reached_positions_and_are_logged_apart():
    point = {"env_id": "hrl/PointMaze-v0", "env_kwargs": {"max_episode_steps": 10}, "log_every": 20}
    agent = train(tiny(TD3, **point, goals={"rare": 1.0}))
    obs, next_obs = agent.replay.columns["obs"], agent.replay.columns["next_obs"]
    assert (obs[:, -2:] == next_obs[:, -2:]).all()
    for row in range(20, 200):
        assert obs[row, -2:].tolist() in next_obs[: row - row % 20, -4:-2].tolist()
    assert len(agent.logger.column("train/return")) == 1
    assert len(agent.logger.column("explore/distance")) == 9


def test_recent_rows_are_drawn_by_their_half_life():
    replay = Replay(4, {"x": np.zeros(1, int)})
    replay.add({"x": np.arange(6)[:4]})
    replay.add({"x": np.arange(6)[4:]})
    counts = np.bincount(replay.take("x", replay.draw(30_000, np.random.default_rng(0), half_life=1)))
    assert counts == pytest.approx([0, 0, 2000, 4000, 8000, 16_000], rel=0.06)


def test_nested_observations_are_flattened_as_gymnasium_does_and_survive_a_description():
    inner = spaces.Tuple([spaces.MultiDiscrete([2, 3], start=[5, -1]), spaces.MultiBinary(2), spaces.Discrete(4)])
    space = spaces.Dict({"a": inner, "b": spaces.Box(0, 9, (2, 2), np.uint8)}, seed=0)
    view = Spaces.from_description(Spaces(space, spaces.Discrete(2)).describe())
    assert view.observation == space
    for obs in (space.sample() for _ in range(9)):
        assert not view.is_batch(obs)
        assert view.encode(obs).tolist() == [spaces.flatten(space, obs).tolist()]
    with pytest.raises(ValueError, match=r"no observation\['a'\]\[0\]"):
        view.is_batch(np.zeros(3))


def test_an_episode_that_is_cut_short_is_truncated_and_never_handed_out_as_whole():
    trajectories = Trajectories(num_envs=1)
    for time in range(4):
        trajectories.add(Step(*[np.array([time])] * 6, ended=np.array([time == 3])))
        if time == 1:
            trajectories.end_episodes()
    steps, chosen = trajectories.take_episodes()
    assert (steps.obs[steps.ended].tolist(), steps.obs[chosen].tolist()) == ([1, 3], [2, 3])
