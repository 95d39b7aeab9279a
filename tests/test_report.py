"""Statistics, trajectories, videos and plots."""

import os
import sys
from pathlib import Path

import gymnasium
import imageio.v2 as imageio
import numpy as np
import pytest
import yaml
from helpers import FIT, cli, fit, metrics, run, same, tiny, train, training_state, write_config

from hrl_lightning.agents import DQN, HIRO, TD3, OptionCritic, Wolpertinger
from hrl_lightning.data.recording import Recorder
from hrl_lightning.envs import four_rooms, top_view
from hrl_lightning.report import curves, pictures
from hrl_lightning.report.intervals import bootstrap, interquartile_mean, wilson
from hrl_lightning.report.palette import SUBGOAL, option_colour, rgb
from hrl_lightning.report.runs import find_groups

POINT = {"env_id": "hrl/PointMaze-v0", "env_kwargs": {"max_episode_steps": 10}}
PLANE = {"subgoal_dims": [0, 1], "subgoal_limits": [3.0, 3.0]}
ROOMS = {"env_id": "hrl/FourRooms-v0", "env_kwargs": {"max_episode_steps": 10}}


def test_intervals():
    assert interquartile_mean(np.array([100.0, 1, 2, 3, 4, 5, 6, -100])) == 3.5
    assert interquartile_mean(np.array([0.0, 0, 3])) == 1
    assert wilson(np.ones(50)) == pytest.approx([0.9287, 1], abs=1e-4)
    assert wilson(np.arange(10) < 3) == pytest.approx([0.1078, 0.6032], abs=1e-4)
    values = np.random.default_rng(0).normal(size=400)
    assert bootstrap(values) == pytest.approx(values.mean() + np.array([-1.96, 1.96]) * values.std() / 20, abs=0.01)


def episodes_in(folder):
    return [dict(np.load(path)) for path in sorted(Path(folder).glob("*.npz"))]


def test_trajectories_replay_in_the_environment_and_are_chosen_by_return(capsys):
    assert fit("run", config=write_config(HIRO, env_id="Pendulum-v1", env_kwargs={"max_episode_steps": 9})) == 0
    test = ["test", "--ckpt_path=run/best.ckpt", "--model.eval_episodes=70"]
    assert cli(*test, "--trajectories=all") == 0
    episodes = episodes_in("all")
    returns = sorted(float(episode["return"]) for episode in episodes)
    assert f"return    mean {np.mean(returns):.2f}  95% interval" in capsys.readouterr().out
    for episode in episodes[::23]:
        env = gymnasium.make("Pendulum-v1")
        first = env.reset(seed=int(episode["seed"]))[0]
        obs, rewards, *_ = zip(*map(env.step, episode["actions"]), strict=True)
        assert same(episode["observations"], np.array([first, *obs]))
        assert episode["rewards"] == pytest.approx(rewards)
        assert (np.diff(episode["subgoals"][:, 0]) != 0).tolist() == [False, False, False, True] * 2

    for name, choice in {"best": "--best=3", "above": f"--min_return={returns[-3]}"}.items():
        assert cli(*test, f"--trajectories={name}", choice) == 0
        assert sorted(float(episode["return"]) for episode in episodes_in(name)) == returns[-3:]
    assert cli(*test, "--trajectories=none", "--min_return=1") == 2
    assert cli(*test, "--trajectories=all") == 2
    assert len(episodes_in("all")) == 70


def test_a_run_saves_its_evaluations_and_trains_the_same():
    write_config(OptionCritic, env_id="CartPole-v1", eval_episodes=9)
    assert fit("plain") == fit("run", "--run.trajectories=True") == 0
    assert same(training_state("plain/last.ckpt"), training_state("run/last.ckpt"))
    episodes = episodes_in("run/trajectories/step-000000200")
    returns = [float(episode["return"]) for episode in episodes]
    assert np.mean(returns) == pytest.approx(float(metrics("run")[-1]["eval/return"]))
    assert all(episode["terminated"] for episode in episodes)
    assert [len(episode["options"]) for episode in episodes] == returns
    assert fit("few", "--run.trajectories=true", f"--run.min_return={max(returns)}") == 0
    assert len(episodes_in("few/trajectories/step-000000200")) == returns.count(max(returns))


def test_a_maze_video_shows_the_body_and_its_subgoal():
    assert fit("run", config=write_config(HIRO, **POINT, **PLANE)) == 0
    assert cli("test", "--ckpt_path=run/last.ckpt", "--video=à b/film.gif", "--trajectories=saved") == 0
    frames, episode = imageio.mimread("à b/film.gif"), episodes_in("saved")[0]
    view = gymnasium.make("hrl/PointMaze-v0").unwrapped.top_view
    assert len(frames) == 11
    x, y = view.pixel(episode["subgoals"][5])
    assert frames[5][32 + y, x, :3] == pytest.approx(rgb(SUBGOAL), abs=12)
    assert cli("test", "--ckpt_path=run/last.ckpt", "--video=film.mp4", "--shown=2") == 0
    assert len(imageio.mimread("film.mp4")) == 22


@pytest.mark.parametrize("task", ["PointMaze", "AntPush"])
def test_a_maze_is_drawn_from_above(task):
    env = gymnasium.make(f"hrl/{task}-v0", render_mode="rgb_array")
    x, y = env.reset(seed=0)[0]["achieved_goal"]
    picture, view = env.render(), env.unwrapped.top_view
    assert tuple(picture[view.pixel((x, y))[::-1]]) == top_view.BODY
    assert tuple(picture[view.pixel((0, 8))[::-1]]) == (top_view.BLOCK if "Push" in task else top_view.COLOURS["#"])


def test_a_videos_banner_has_the_options_colour_and_a_window_opens(monkeypatch):
    assert fit("run", config=write_config(OptionCritic, **ROOMS)) == 0
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(four_rooms.FourRoomsEnv.metadata, "render_fps", 1000)
    shown = []
    monkeypatch.setattr(
        "pygame.display.flip", lambda: shown.append(sys.modules["pygame"].display.get_surface().get_at((1, 1)))
    )
    assert cli("test", "--ckpt_path=run/last.ckpt", "--window", "--trajectories=saved") == 0
    assert [tuple(colour)[:3] for colour in shown[:-1]] == [
        rgb(option_colour(n)) for n in episodes_in("saved")[0]["options"]
    ]


def test_what_cannot_be_filmed_says_why(capsys):
    assert fit("toy", config=write_config()) == 0
    assert cli("test", "--ckpt_path=toy/last.ckpt", "--video=a.mp4") == 2
    assert "draws no pictures" in capsys.readouterr().err
    assert cli("test", "--ckpt_path=toy/last.ckpt", "--video=a.txt") == 2
    assert fit("mujoco", config=write_config(env_id="InvertedPendulum-v5", total_steps=2)) == 0
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "MUJOCO_GL"}
    result = run(*FIT[:-1], "test", "--ckpt_path=mujoco/last.ckpt", "--video=a.mp4", env=headless)
    assert result.returncode == 1
    assert "MUJOCO_GL=egl" in result.stderr


def write_run(folder, seed, rows, **options):
    Path(folder).mkdir(parents=True)
    model = {"class_path": "hrl_lightning.agents.TD3", "init_args": {"env_id": "Toy-v0", "n_step": 1} | options}
    Path(folder, "config.yaml").write_text(yaml.safe_dump({"seed_everything": seed, "model": model}))
    Path(folder, "metrics.csv").write_text("env_steps,episodes,time/elapsed,eval/return\n" + rows.replace(" ", "\n"))


def test_seeds_are_grouped_into_an_interquartile_mean_and_a_table(capsys):
    for seed, last in enumerate([0, 10, 20, 1000]):
        write_run(f"all/a/{seed}", seed, f"10,1,{seed + 1},0 15,2,8, 20,4,9,{last} ")
    write_run("all/b", 0, "10,1,1,5 30,3,2,7 ", n_step=3, log_every=1)
    write_run("all/c", 0, "10,1,1,5 30,3,2,7 ", n_step=3)
    groups = find_groups([Path("all"), Path("all/b")])
    assert [group.label for group in groups] == ["TD3 on Toy-v0, n_step 1", "TD3 on Toy-v0, n_step 3"]
    for axis, expected in {"steps": [[10, 0], [20, 15]], "episodes": [[1, 0], [4, 15]]}.items():
        assert curves.curve(groups, "eval/return", axis).axes[0].lines[0].get_xydata().tolist() == expected
    places, values = groups[0].curves("eval/return", "time")
    assert places.tolist() == [4, 9]
    assert values[0] == pytest.approx([0, 10 * 2 / 7, 20 / 6, 0])

    assert cli("plot", "all", "--curves_only") == 0
    lines = Path("all/plots/runs.md").read_text().splitlines()
    assert lines[2:4] == ["| Seeds | 4 | 1 |", "| env_steps | 20 | 30 |"]
    assert lines[-2:] == ["| eval/return | 15 (0 to 1,000) | 7 |", "| n_step | 1 | 3 |"]
    assert cli("plot", "all", "--metric=eval/retrun") == 2
    assert "Did you mean eval/return?" in capsys.readouterr().err
    assert cli("plot", "all", "--metrc", "eval/return") == 2
    assert "Did you mean metric?" in capsys.readouterr().err
    assert cli("plot", "nowhere") == 2


@pytest.mark.parametrize(
    ("algorithm", "changes", "own"),
    [
        (HIRO, POINT | PLANE, ["paths", "low-q-by-episodes", "high-q-by-episodes", "eval-success-by-episodes"]),
        (OptionCritic, ROOMS, ["options", "train-q-by-episodes"]),
        (Wolpertinger, {}, ["proto_actions"]),
        (DQN, {"env_id": "toys:Film-v0"}, []),
    ],
)
def test_plot_draws_each_algorithms_pictures(algorithm, changes, own):
    assert fit("run", config=write_config(algorithm, **changes)) == 0
    assert cli("plot", "run", "--x=episodes") == 0
    for name in [*own, "returns", "episode", "eval-return-by-episodes"]:
        [path] = Path("run/plots").glob(f"*{name}.png")
        assert imageio.imread(path).std() > 10


def test_a_seed_that_stopped_early_is_named_and_lends_no_later_value(caplog):
    write_run("all/a", 0, "10,1,1,3 ")
    write_run("all/b", 1, "20,2,2,5 30,3,3,7 ")
    [group] = find_groups([Path("all")])
    assert "ends at step 10 of 30" in caplog.text
    assert [each.tolist() for each in group.curves("eval/return")] == [[20, 30], [[5], [7]]]


def test_returns_that_differ_by_rounding_share_a_bar():
    assert max(bar.get_height() for bar in pictures.returns(np.array([0.6, 0.1 + 0.2 + 0.3])).axes[0].patches) == 2


def test_pictures_hold_what_the_policy_does():
    agent = train(tiny(HIRO, **POINT, **PLANE))
    agent.recorder = Recorder(1)
    agent.play(np.arange(3))
    [episode], [axes] = agent.recorder.episodes, dict(pictures.draw_all(agent, agent.recorder))["paths"].axes
    assert axes.lines[0].get_xydata() == pytest.approx(episode.obs[:, :2])
    [arrows] = axes.collections
    assert np.column_stack([arrows.X + arrows.U, arrows.Y + arrows.V]) == pytest.approx(episode.state[::4, :2])

    agent = train(tiny(OptionCritic, **ROOMS))
    policy, termination = (pictures.option_maps(agent, 0).axes[index] for index in (1, 5))
    obs = agent.tensor(np.eye(104, dtype=np.float32))[30:31]
    assert termination.images[0].get_array()[four_rooms.CELLS[30]] == pytest.approx(
        agent.terminations(agent.critic.trunk(obs))[0, 1].item()
    )
    action = agent.all_policies(obs, agent.critic.trunk(obs))[0, 1].argmax()
    assert tuple(np.sign([policy.collections[0].V[30], policy.collections[0].U[30]])) == four_rooms.WAYS[action]


def test_pictures_go_to_wandb_and_change_no_training():
    write_config(HIRO, **POINT, **PLANE)
    assert (
        run(
            *FIT, "-c", "tiny.yaml", "--trainer.default_root_dir=run", "--wandb.mode=offline", "--run.picture_seconds=0"
        ).returncode
        == 0
    )
    names = [path.name.split("_")[0] for path in Path("run/wandb").glob("offline-run-*/files/media/images/pictures/*")]
    assert sorted(names) == ["episode", "episode", "paths", "paths", "returns", "returns"]
    assert fit("plain") == 0
    assert same(training_state("plain/last.ckpt"), training_state("run/last.ckpt"))


def test_episodes_are_counted():
    agent = train(tiny(TD3, **POINT))
    assert agent.logger.column("episodes") == list(range(2, 21, 2))
