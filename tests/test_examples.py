"""The examples in docs/examples, and Stable-Baselines3 on our agents and tasks."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import stable_baselines3
from helpers import ALGORITHMS, cli, fit, metrics, run, same, tiny, train, training_state
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import hrl_lightning
from hrl_lightning.envs.mazes import WALL

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs/examples"


@pytest.fixture(autouse=True)
def examples_importable(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


def test_hiro_learns_a_users_environment():
    assert fit("run", config=EXAMPLES / "hiro_boat.yaml") == 0
    assert float(metrics("run")[-1]["eval/success"]) >= 0.9


def test_a_new_algorithm_learns_logs_resumes_and_is_tested(capsys):
    config = EXAMPLES / "soft_q.yaml"
    assert fit("whole", config=config) == 0
    assert float(metrics("whole")[-1]["eval/return"]) > 100
    assert float(metrics("whole")[-1]["train/q"]) > 1
    assert fit("split", "--model.total_steps=1000", config=config) == 0
    assert cli("fit", "--ckpt_path=split/last.ckpt", "--model.total_steps=8000") == 0
    assert same(training_state("split/last.ckpt"), training_state("whole/last.ckpt"))
    assert cli("test", "--ckpt_path=whole/best.ckpt") == 1
    assert "--model.class_path soft_q.SoftQ" in capsys.readouterr().err
    assert cli("test", "--ckpt_path=whole/best.ckpt", "--model.class_path=soft_q.SoftQ") == 0


def test_the_installed_command_finds_modules_in_the_working_folder(tmp_path):
    command = Path(sys.executable).with_name("hrl-lightning")
    short = ["--model.total_steps=1", f"--trainer.default_root_dir={tmp_path / 'run'}"]
    assert run(command, "fit", "--config=soft_q.yaml", *short, cwd=EXAMPLES).returncode == 0


def test_a_maze_from_text_is_trained_on():
    assert fit("run", "--config", EXAMPLES / "my_maze.yaml", "--model.total_steps=1", config="hiro_pointmaze") == 0
    task = hrl_lightning.load("run/best.ckpt").factory.make().unwrapped
    assert task.evaluation_goal == (24, 8)
    assert task.reset(seed=0)[0]["desired_goal"].tolist() == [24, 8]
    assert [8, 8] in task.maze.cells(WALL).tolist()
    assert cli("test", "--ckpt_path=run/best.ckpt", "--trajectories=played") == 0
    [goal] = {tuple(np.load(path)["desired_goals"][0]) for path in Path("played").glob("*.npz")}
    assert goal == (24, 8)


def test_an_ant_maze_from_text_has_the_shipped_ones_model():
    drawn = gymnasium.make("hrl/AntMaze-v0", layout="#### #G.# #~~# #.B# #S.# ####").unwrapped
    assert same(drawn.model.geom_size, gymnasium.make("hrl/AntFall-v0").unwrapped.model.geom_size)
    assert drawn.evaluation_goal == (0, 24, 4.5)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("#### #SG# ###", "one length"),
        ("##### #SxG# #####", "not x"),
        ("#### #S.# ####", "one goal"),
        ("#### #SG. ####", "all round"),
        ("##### #SBG# #####", "point can neither"),
    ],
)
def test_a_bad_layout_is_explained(layout, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make("hrl/PointMaze-v0", layout=layout)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_evaluate_policy_scores_our_agents_as_we_do(algorithm):
    task = {"env_id": "hrl/PointMaze-v0", "env_kwargs": {"max_episode_steps": 9}, "eval_goal": [0.0, 16.0]}
    agent = train(tiny(algorithm, **task, total_steps=60))
    ours = agent.play(np.array([7]))[0, 0]
    envs = make_vec_env(agent.factory.make, 1, seed=7)
    envs.set_options({"goal": [0.0, 16.0]})
    agent.chance = np.random.default_rng([1, 7])
    assert evaluate_policy(agent, envs, 1)[0] == pytest.approx(ours, abs=1e-4)


@pytest.mark.parametrize("task", ["Maze", "Push", "Fall"])
def test_stable_baselines_td3_trains_on_an_ant_task(task):
    small = {"learning_starts": 20, "batch_size": 8, "buffer_size": 100, "policy_kwargs": {"net_arch": [8]}}
    model = stable_baselines3.TD3("MultiInputPolicy", f"hrl_lightning:hrl/Ant{task}-v0", seed=0, **small)
    before = {name: weights.clone() for name, weights in model.actor.state_dict().items()}
    after = model.learn(30).actor.state_dict()
    assert not same(before, after)
    assert all(weights.isfinite().all() for weights in after.values())
