import sys
from collections import Counter

import gymnasium
import mujoco
import numpy as np
import pytest
import yaml
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from helpers import run

from hrl_lightning.cli.configs import SHIPPED
from hrl_lightning.envs import four_rooms

TASKS = ["AntMaze", "AntPush", "AntFall", "PointMaze"]


def make(task, **kwargs):
    return gymnasium.make(f"hrl_lightning:hrl/{task}-v0", **kwargs)


def test_importing_the_tasks_imports_neither_torch_nor_lightning():
    code = "import gymnasium, sys; gymnasium.make('hrl_lightning:hrl/AntMaze-v0'); print(*sys.modules)"
    modules = set(run(sys.executable, "-c", code).stdout.split())
    assert "mujoco" in modules
    assert not modules & {"torch", "lightning"}


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.parametrize("task", [*TASKS, "PuddlePlan", "Recommender"])
def test_gymnasium_checker_passes(task):
    check_env(make(task).unwrapped)


@pytest.mark.parametrize(
    ("task", "impedance", "boxes", "height"),
    [("AntMaze", 0.8, 18, 0.75), ("AntPush", 0.995, 19 + 1, 0.75), ("AntFall", 0.995, 16 + 22 + 1, 4.75)],
)
def test_physics_is_the_benchmarks(task, impedance, boxes, height):
    env = make(task)
    model = env.unwrapped.model
    assert (model.opt.timestep, model.opt.integrator) == (0.02, mujoco.mjtIntegrator.mjINT_RK4)
    assert (model.actuator_gear[:, 0] == 1).all()
    assert (model.actuator_ctrlrange == [-30, 30]).all()
    assert env.action_space == gymnasium.spaces.Box(-30, 30, (8,))
    assert (model.geom_solimp[:, :3] == [impedance, impedance, 0.01]).all()
    assert (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX).sum() == boxes
    assert model.qpos0[:15].tolist() == [0, 0, height, 1] + [0] * 11

    obs, _ = env.reset(seed=0)
    data = mujoco.MjData(model)
    data.qpos[:15], data.qvel[:14] = obs["observation"][:15], obs["observation"][15:29]
    assert 0 < np.abs(data.qpos - model.qpos0).max() <= 0.1
    for action in np.random.default_rng(0).uniform(-30, 30, (20, 8)):
        obs = env.step(action)[0]
        data.ctrl = action
        mujoco.mj_step(model, data, 5)
    assert obs["observation"].tolist() == [*data.qpos[:15], *data.qvel[:14], 0.02]


@pytest.mark.parametrize(
    ("task", "free"),
    [
        ("AntMaze", {(0, 0), (8, 0), (16, 0), (16, 8), (16, 16), (8, 16), (0, 16)}),
        ("AntPush", {(0, 0), (-8, 0), (-8, 8), (0, 8), (8, 8), (0, 16)}),
        ("AntFall", {(x, y) for x in (0, 8) for y in (0, 8, 24)}),
    ],
)
def test_free_cells(task, free):
    assert set(map(tuple, make(task).unwrapped.maze.cells(".SB"))) == free


def test_goals():
    env = make("AntMaze")
    goals = np.array([env.reset(seed=seed)[0]["desired_goal"] for seed in range(300)])
    assert -4 <= goals.min() < -3.5
    assert 19.5 < goals.max() <= 20
    assert env.unwrapped.evaluation_goal == (0, 16)
    assert make("AntPush").reset()[0]["desired_goal"].tolist() == [0, 19]
    assert make("AntFall").reset()[0]["desired_goal"].tolist() == [0, 27, 4.5]
    with pytest.raises(ValueError, match="3 coordinates"):
        make("AntFall").reset(options={"goal": (0, 27)})


@pytest.mark.parametrize(("goal", "success"), [((0, 4.7), True), ((0, 5.3), False)])
def test_an_episode_lasts_500_steps_and_succeeds_within_5(goal, success):
    env = make("PointMaze")
    env.reset(seed=0, options={"goal": goal})
    steps = [env.step(np.zeros(2)) for _ in range(500)]
    assert [(terminated, truncated) for _, _, terminated, truncated, _ in steps] == [(0, 0)] * 499 + [(0, 1)]
    obs, reward, _, _, info = steps[-1]
    assert reward == pytest.approx(-np.hypot(*(obs["observation"][:2] - goal)))
    assert info["is_success"] is success
    assert env.unwrapped.compute_reward([[0, 0], [1, 1]], [[3, 4], [1, 1]], None).tolist() == [-5, 0]


def test_the_point_stops_at_walls_and_gets_round_them():
    env = make("PointMaze")
    env.reset(seed=0, options={"goal": (0, 16)})
    for action, count, end in [
        ((0, 1), 20, (0, 3)),
        ((1, 0), 16, (16, 3)),
        ((0, 1), 13, (16, 16)),
        ((-1, 0), 16, (0, 16)),
    ]:
        for _ in range(count):
            obs = env.step(np.array(action))[0]
        assert obs["achieved_goal"] == pytest.approx(end, abs=0.11)


def drag(env, *waypoints):
    """Drag the ant along at walking pace, let things settle, and return the block's displacement."""
    ants = env.unwrapped.bodies
    for waypoint in waypoints:
        for _ in range(250):
            offset = waypoint - ants.qpos[0, :2]
            if np.hypot(*offset) < 0.2:
                break
            ants.qvel[0, :2], ants.qpos[0, 3:7] = 2 * offset / np.hypot(*offset), [1, 0, 0, 0]
            env.step(np.zeros(8))
    for _ in range(30):
        env.step(np.zeros(8))
    return ants.qpos[0, 15:].copy()


def succeeds(env):
    return env.step(np.zeros(8))[4]["is_success"]


def test_the_push_block_opens_the_way_from_the_left_and_shuts_it_from_below():
    env = make("AntPush")
    env.reset(seed=0)
    assert drag(env, (-7, 0), (-7, 8), (3, 8)) == pytest.approx([8, 0], abs=0.6)
    drag(env, (0, 8), (0, 17))
    assert succeeds(env)

    env.reset(seed=0)
    assert env.unwrapped.bodies.qpos[0, 15:].tolist() == [0, 0]
    assert drag(env, (0, 11.6)) == pytest.approx([0, 8], abs=0.6)
    drag(env, (0, 17))
    assert not succeeds(env)


def test_the_fall_block_bridges_the_chasm():
    env = make("AntFall")
    env.reset(seed=0)
    assert drag(env, (0, 15)) == pytest.approx([0, 0], abs=0.05)
    assert env.unwrapped.bodies.qpos[0, 2] < 1.5

    env.reset(seed=0)
    assert drag(env, (8, 0), (8, 11.8), (8, 10)) == pytest.approx([8, -4], abs=0.1)
    drag(env, (8, 24), (2, 26))
    assert succeeds(env)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize(("task", "threads"), [("AntMaze", 1), ("AntFall", 3), ("PointMaze", 1)])
def test_the_vector_form_equals_single_environments(task, threads, mode):
    env_id = f"hrl_lightning:hrl/{task}-v0"
    native = gymnasium.make_vec(env_id, 3, max_episode_steps=4, threads=threads, autoreset_mode=mode)
    single = gymnasium.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, max_episode_steps=4)
    assert data_equivalence(dict(native.reset(seed=7)[0]), dict(single.reset(seed=7)[0]), exact=True)
    for _ in range(11):
        actions = native.action_space.sample()
        ours, theirs = native.step(actions), single.step(actions)
        assert data_equivalence((dict(ours[0]), *ours[1:4]), (dict(theirs[0]), *theirs[1:4]), exact=True)
        assert data_equivalence(ours[4].get("final_obs"), theirs[4].get("final_obs"), exact=True)


def test_four_rooms_has_the_papers_cells_and_optimum():
    lower_right = [cell for cell, (row, column) in enumerate(four_rooms.CELLS) if row > 7 and column > 6]
    assert (len(four_rooms.CELLS), four_rooms.CELLS[62]) == (104, (7, 9))
    assert four_rooms.best_mean_length(62) == pytest.approx(12.06, abs=0.005)
    assert np.mean([*map(four_rooms.best_mean_length, lower_right)]) == pytest.approx(13.9, abs=0.05)
    config = yaml.safe_load((SHIPPED / "option_critic_fourrooms.yaml").read_text())
    assert config["model"]["init_args"]["switch"]["env_kwargs"] == {"goal": lower_right}


@pytest.mark.parametrize(("action", "shares"), [(0, {0: 4, 1: 1, 10: 1}), (3, {1: 5, 10: 1})])
def test_four_rooms_slips_to_a_free_neighbour_a_third_of_the_time(action, shares):
    env, cells = gymnasium.make("hrl/FourRooms-v0").unwrapped, []
    env.reset(seed=0)
    for _ in range(6000):
        env.cell = 0
        cells.append(env.step(action)[0].argmax())
    assert Counter(cells) == pytest.approx({cell: 1000 * share for cell, share in shares.items()}, abs=100)


def test_four_rooms_starts_anywhere_but_at_its_goal_pays_there_and_shows_it():
    env = gymnasium.make("hrl/FourRooms-v0", render_mode="rgb_array")
    check_env(env.unwrapped)
    assert {env.reset(seed=seed, options={"goal": 5})[0].argmax() for seed in range(1000)} == set(range(104)) - {5}
    assert tuple(env.render()[1 * 24, 7 * 24]) == four_rooms.COLOURS["G"]
    env.reset(seed=0)
    env.unwrapped.cell, env.unwrapped.np_random = 72 - 2, np.random.default_rng(0)  # Below the doorway; no slip.
    obs, *outcome = env.step(0)
    assert (obs.argmax(), *outcome) == (62, 1, True, False, {"is_success": True})
    assert env.spec.max_episode_steps == 1000


def test_a_plan_pays_for_each_move_stays_put_at_the_edge_and_ends_at_the_goal():
    env = gymnasium.make("hrl/PuddlePlan-v0")
    wet, (down, right) = env.unwrapped.wet, np.arange(2).repeat(20).reshape(2, 20)
    env.reset()
    steps = [env.step(plan) for plan in (down, down, down, right, right, right)]
    cells = [*wet[1:, 0], *[wet[49, 0]] * 11, *wet[49, 1:]]
    assert sum(step[1] for step in steps) == 250 - 109 - 2 * sum(cells)
    assert [step[2] for step in steps] == [False] * 5 + [True]
    position, view = steps[1][0][:2], steps[1][0][2:].reshape(21, 21)
    assert position == pytest.approx([40 / 49, 0])
    assert (view[:10] == wet[40:, :21]).all()
    assert (view[10:] == -1).all()
    env.reset()
    assert [env.step(down)[3] for _ in range(20)] == [False] * 19 + [True]


def test_the_puddles_follow_the_map_seed_and_the_optimum_goes_round_them():
    env, other = (gymnasium.make("hrl/PuddlePlan-v0", map_seed=seed).unwrapped for seed in (0, 1))
    assert 0.1 < env.wet.mean() < 0.5
    assert (env.wet != other.wet).any()
    env.costs[:] = 1
    env.costs[20, 1:] = env.costs[30, :-1] = 3
    assert env.best_return() == 250 - 98
    env.costs[30, -1] = 3
    assert env.best_return() == 250 - 98 - 2


def test_the_recommender_accepts_pays_and_ends_as_specified():
    env = gymnasium.make("hrl/Recommender-v0").unwrapped
    table = env.action_embeddings
    cosines = table[:, :16] @ table[0, :16]
    assert table.shape == (13_138, 17)
    assert np.linalg.norm(table[:, :16], axis=1) == pytest.approx(1, abs=1e-5)
    assert (cosines > 0.6).mean() == pytest.approx(1 / 50, abs=0.015)

    def offer(item):
        env.current = 0
        obs, reward, ended, *_ = env.step(item)
        return reward, ended, (obs == table[item]).all()

    env.reset(seed=0)
    item = np.abs(cosines - 0.7).argmin()
    reward, ended, moved = np.array([offer(item) for _ in range(8000)]).T
    assert moved.mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.02)
    assert reward[reward > 0] == pytest.approx(10 * table[item, 16])
    assert [ended[moved == 1].mean(), ended[moved == 0].mean()] == pytest.approx([0.1, 0.2], abs=0.03)
    assert not any(offer(0)[0] for _ in range(50))
