"""The `fit` and `test` commands, and the run folder."""

import errno
import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest
import torch
import yaml
from helpers import FIT, cli, fit, metrics, run, same, training_state, write_config

import hrl_lightning
from hrl_lightning.agents import HIRO, OptionCritic
from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.cli.configs import SHIPPED, read_config
from hrl_lightning.training.folder import RunFolder
from hrl_lightning.training.metrics_file import read_rows


def saved_options(folder):
    return yaml.safe_load(Path(folder, "config.yaml").read_text())["model"]["init_args"]


def test_a_run_fills_its_folder_and_its_config_repeats_it(capsys):
    assert cli("fit", "--config", write_config(HIRO), "--run.snapshot_every", 75, "--seed_everything", 3) == 0
    [folder] = Path("runs").glob("tiny-*")
    assert "200/200 steps" in capsys.readouterr().out
    columns = set(read_rows(folder / "metrics.csv")[-1])
    assert columns >= {"env_steps", "train/return", "train/intrinsic_reward", "eval/return", "eval/length"}
    assert columns >= {f"time/{name}" for name in ("elapsed", "env", "act", "update", "eval", "steps_per_second")}
    assert columns >= {
        f"{level}/{name}" for level in ("low", "high") for name in ("critic_loss", "actor_loss", "td_error")
    }
    assert [hrl_lightning.load(path).clock.steps for path in sorted(folder.glob("snapshots/*"))] == [76, 150]

    returns = {int(row["env_steps"]): float(row["eval/return"]) for row in metrics(folder) if "eval/return" in row}
    best, last = (read_checkpoint(folder / name)[KEY] for name in ("best.ckpt", "last.ckpt"))
    assert best["env_steps"] == max(returns, key=returns.get)
    assert "ranks" not in best
    assert last["versions"]["torch"] == torch.__version__

    assert str(folder) not in (folder / "config.yaml").read_text()
    assert fit("again", config=folder / "config.yaml") == 0
    assert same(training_state("again/last.ckpt"), training_state(folder / "last.ckpt"))


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.yaml")))
def test_every_shipped_config_starts(name):
    short = ["--model.total_steps=1", "--model.eval_episodes=1", "--model.env_kwargs.max_episode_steps=2"]
    assert fit("run", *short, config=name) == 0
    lengths = ("1.0", "2.0") if name == "wolpertinger_recommender" else ("2.0",)  # Its user may leave at once.
    assert metrics("run")[-1]["eval/length"] in lengths


@pytest.mark.parametrize("task", ["Push", "Fall"])
def test_the_papers_config_learns_on_another_task(task):
    short = ["--model.total_steps=60", "--model.eval_episodes=1", "--model.env_kwargs.max_episode_steps=20"]
    short += [
        "--model.low.warmup_steps=0",
        "--model.high.warmup_steps=0",
        "--model.num_envs=2",
        "--model.compile=false",
    ]
    assert fit("run", f"--model.env_id=hrl/Ant{task}-v0", *short, config="hiro_antmaze_paper") == 0
    assert "high/critic_loss" in metrics("run")[-1]


@pytest.mark.parametrize("typed", ["1e2", "1_00", "100.0", "1.0E+2"])
def test_step_counts_as_people_type_them(typed):
    Path("more.yaml").write_bytes(f"\ufeffmodel:\r\n  init_args:\r\n    eval_every: {typed}\r\n".encode())
    assert fit("à b", "--config", "more.yaml", "--model.total_steps", typed, config=write_config()) == 0
    assert (saved_options("à b")["total_steps"], saved_options("à b")["eval_every"]) == (100, 100)


def test_accents_in_a_config_need_no_utf8_locale():
    Path("more.yaml").write_text("# Café\nwandb: {name: Zoë}\n", encoding="utf-8")
    text = read_config(Path("more.yaml"))
    assert text.isascii()
    assert yaml.safe_load(text) == {"wandb": {"name": "Zoë"}}


@pytest.mark.parametrize(
    ("text", "message"), [("", "holds no options"), ("model:\n\tx: 1", "line 2"), ("ckpt_path: a", "command line")]
)
def test_a_bad_config_file_is_named(text, message, capsys):
    Path("bad.yaml").write_text(text)
    assert fit("run", "--config=bad.yaml", config=write_config()) == 2
    assert message in capsys.readouterr().err


def test_null_as_people_and_sweeps_type_it():
    write_config(env_id="Pendulum-v1", env_kwargs={"g": 9.0, "render_mode": "rgb_array"}, controller={"observe": [0]})
    assert (
        fit("run", "--model.controller.observe", "null", "--model.env_kwargs.render_mode=None", "--model.total_steps=2")
        == 0
    )
    saved = saved_options("run")
    assert (saved["controller"]["observe"], saved["controller"]["hidden"]) == (None, [16, 16])
    assert saved["env_kwargs"] == {"g": 9.0, "render_mode": None}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--model.env_id hrl/AntMaz-v0", "model.env_id: cannot make"),
        ("--model.env_id CartPole-v1", "model.env_id: this algorithm needs continuous actions"),
        ("--model.env_kwargs.wind 3", "model.env_kwargs:"),
        ("--model.env_wrappers [no.Such]", "model.env_wrappers:"),
        ("--model.low.gamma 1.5", "model.low.gamma: input should be less than or equal to 1, got 1.5."),
        ("--model.low.gama 0.5", "model.low.gama: there is no such option. Did you mean model.low.gamma?"),
        ("--model.rare 0.5", "Did you mean model.goals.rare?"),
        ("--trainer.devises 1", "Did you mean trainer.devices?"),
        ("--model.env_id antmaze-v0", "Did you mean hrl/AntMaze-v0?"),
        ("--config hiro_antmase", "Did you mean hiro_antmaze?"),
        ("--run.min_return 1", "run.min_return:"),
        ("--model.total_steps 1.5", "model.total_steps: input should be a valid integer, got 1.5."),
        ("--model.total_steps null", "model.total_steps: input should be a valid integer"),
        ("--model.num_envs 0", "model.num_envs: input should be greater than 0"),
        ("--model.high.replay_size 1e13", "model.high.replay_size: with 10,000,000,000,000 rows"),
        ("--model.subgoal_dims [7]", "model.subgoal_dims: expected distinct dimensions from 0 to 1"),
        ("--model.subgoal_dims [0,1]", "model.subgoal_limits:"),
        ("--model.heading.quaternion 0", "model.heading"),
        ("--model.goals.rare 0.5", "model.goals:"),
        ("--model.goals.bound_values true", "model.goals.bound_values:"),
        ("--model.low.averaging 0", "model.low.averaging: input should be greater than 0"),
        ("--model.posture.height.dim 2 --model.posture.height.penalty 1", "model.posture.height.dim:"),
        ("--model.posture.fallen 1", "model.posture.dims:"),
        ("--model.posture.fall_penalty 1", "model.posture.fall_penalty:"),
        ("--model.low_steps 40", "model.low_steps:"),
        ("--model.eval_goal [1,2]", "model.eval_goal:"),
        ("--model.init_from nothing.ckpt", "Cannot read the checkpoint nothing.ckpt"),
        ("--seed_everything -1", "seed_everything: expected 0 to"),
        ("--trainer.precision 64", "trainer.precision:"),
        ("--trainer.strategy ddp_fork", "trainer.strategy:"),
        ("--trainer.max_epoch 3", "trainer.max_epoch: there is no such option"),
        ("--config hiro_antmase", "Did you mean hiro_antmaze?"),
    ],
)
def test_bad_input_gets_one_short_line_and_leaves_nothing(args, message, capsys):
    assert fit("run", *args.split(), config=write_config(HIRO)) in (1, 2)
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert len(line) < 250
    assert not Path("run").exists()


def test_a_folder_resumes_its_own_run_and_refuses_another(capsys):
    write_config()
    assert fit("run") == 0
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert fit("run") == 0
    assert "has finished" in capsys.readouterr().out
    assert fit("run", "--model.controller.tau=0.5") == 2
    assert "model.controller.tau is 0.005, not 0.5" in capsys.readouterr().err
    assert fit("run", "--seed_everything=1") == 2
    assert cli("fit", "--ckpt_path=run/last.ckpt", "--seed_everything=1") == 2
    assert cli("fit", "--ckpt_path=run/last.ckpt", "--model.num_envs=5", "--model.total_steps=300") == 2
    assert cli("fit", "--ckpt_path=run/best.ckpt") == 1
    with RunFolder("run").locked():
        assert "Another process" in run(*FIT, "--ckpt_path=run/last.ckpt").stderr
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    Path("run/last.ckpt").unlink()
    assert fit("run") == 2


def test_extending_in_place_or_into_another_folder():
    write_config()
    assert fit("unbroken", "--model.total_steps=400") == fit("run") == 0
    extend = ["fit", "--ckpt_path", "run/last.ckpt", "--model.total_steps", "4e2"]
    assert cli(*extend, "--trainer.default_root_dir=unbroken") == 2
    assert cli(*extend, "--trainer.default_root_dir=fork") == 0
    assert metrics("run")[-1]["env_steps"] == "200"
    assert cli(*extend) == 0
    for folder in ("run", "fork"):
        assert same(training_state(f"{folder}/last.ckpt"), training_state("unbroken/last.ckpt"))
        assert (metrics(folder), saved_options(folder)) == (metrics("unbroken"), saved_options("unbroken"))
    runs = {folder: read_checkpoint(f"{folder}/last.ckpt")["run"] for folder in ("run", "fork", "unbroken")}
    assert same(*(read_checkpoint(f"{folder}/best.ckpt")["state_dict"] for folder in ("run", "unbroken")))
    assert runs["run"]["wandb_id"] != runs["fork"]["wandb_id"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGUSR1", "SIGUSR2"])
def test_a_signal_saves_between_updates_and_exits_non_zero(name, monkeypatch):
    write_config(env_id="toys:Faulty-v0")
    assert fit("unbroken") == 0
    monkeypatch.setenv("TOY_FAULT", f"67:{name}")
    assert fit("run") == 128 + signal.Signals[name]
    assert read_checkpoint("run/last.ckpt")[KEY]["env_steps"] == 134
    assert cli("fit", "--ckpt_path", "run/last.ckpt") == 0
    assert same(training_state("run/last.ckpt"), training_state("unbroken/last.ckpt"))
    assert metrics("run") == metrics("unbroken")


@pytest.mark.parametrize("algorithm", [HIRO, OptionCritic])
def test_rows_after_the_checkpoint_are_logged_afresh_after_a_kill(algorithm):
    write_config(algorithm, env_id="toys:Faulty-v0")
    assert fit("unbroken") == 0
    killed = run(
        *FIT, "-c", "tiny.yaml", "--trainer.default_root_dir=run", env=os.environ | {"TOY_FAULT": "67:SIGKILL"}
    )
    assert (killed.returncode, killed.stderr) == (-signal.SIGKILL, "")
    assert len(metrics("run")) == 6
    with Path("run/metrics.csv").open("a") as file:
        file.write("0")  # A row cut short.
    assert fit("run") == 0
    assert same(training_state("run/last.ckpt"), training_state("unbroken/last.ckpt"))
    assert metrics("run") == metrics("unbroken")


def test_changed_options_and_the_best_policy_outlive_a_failure(monkeypatch):
    assert fit("run", config=write_config(env_id="toys:Faulty-v0")) == 0
    best = read_checkpoint("run/best.ckpt")
    best[KEY]["scores"]["eval/return"] = 1.0  # Better than any that can come.
    torch.save(best, "better.ckpt")
    Path("better.ckpt").replace("run/best.ckpt")
    monkeypatch.setenv("TOY_FAULT", "120:nan")
    assert cli("fit", "--ckpt_path=run/last.ckpt", "--model.total_steps=300") == 1
    assert cli("fit", "--ckpt_path=run/last.ckpt") == 0
    assert metrics("run")[-1]["env_steps"] == "300"
    assert read_checkpoint("run/best.ckpt")[KEY]["scores"]["eval/return"] == 1.0


def test_an_evaluation_at_the_step_of_a_resume_joins_its_row(monkeypatch):
    monkeypatch.setenv("TOY_FAULT", "70:SIGTERM")
    assert fit("run", config=write_config(env_id="toys:Faulty-v0")) == 143
    assert cli("fit", "--ckpt_path=run/last.ckpt", "--model.total_steps=140") == 0
    assert [row["env_steps"] for row in metrics("run")] == [str(step) for step in range(20, 141, 20)]
    assert {"eval/return", "controller/q"} <= metrics("run")[-1].keys()


def test_a_checkpoint_copied_among_other_files_leaves_them_alone():
    assert fit("run", config=write_config()) == 0
    Path("last.ckpt").write_bytes(Path("run/last.ckpt").read_bytes())
    Path("config.yaml").write_text("mine: true")
    assert cli("fit", "--ckpt_path=last.ckpt", "--model.total_steps=300") == 2
    assert Path("config.yaml").read_text() == "mine: true"
    Path("config.yaml").unlink()
    assert cli("fit", "--ckpt_path=last.ckpt", "--model.total_steps=300") == 0


def test_replays_must_fit_in_memory_together(monkeypatch, capsys):
    monkeypatch.setattr("hrl_lightning.data.replay.memory_limit", lambda: 7000)  # They take 6,800 and 2,550 bytes.
    assert fit("run", config=write_config(HIRO)) == 2
    assert "model.low.replay_size" in capsys.readouterr().err


def test_nan_stops_the_run_and_keeps_a_checkpoint_that_goes_on(monkeypatch, capsys):
    write_config(env_id="toys:Faulty-v0")
    monkeypatch.setenv("TOY_FAULT", "67:nan")
    assert fit("run", "--run.checkpoint_seconds=0") == 1
    assert "NaN" in capsys.readouterr().err
    assert read_checkpoint("run/last.ckpt")[KEY]["env_steps"] == 132
    assert cli("fit", "--ckpt_path=run/last.ckpt") == 0


def test_a_diverging_loss_stops_the_run(capsys):
    assert fit("run", "--run.checkpoint_seconds=0", "--model.controller.critic_lr=1e30", config=write_config()) == 1
    assert "_loss is" in capsys.readouterr().err
    assert all(weights.isfinite().all() for weights in hrl_lightning.load("run/last.ckpt").parameters())


def test_a_full_disk_is_loud_and_leaves_the_last_checkpoint_whole():
    assert fit("run", config=write_config()) == 0
    before = Path("run/last.ckpt").read_bytes()
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before) - 2000},) * 2); "
    command = limit + "import hrl_lightning.__main__"
    full = run(sys.executable, "-c", command, "fit", "--ckpt_path=run/last.ckpt", "--model.total_steps=300")
    assert full.returncode == 1
    assert full.stderr.startswith(f"error: Cannot write {Path('run/last.ckpt').resolve()}: {os.strerror(errno.EFBIG)}")
    assert Path("run/last.ckpt").read_bytes() == before
    assert not list(Path("run").glob(".partial*"))


def test_an_unwritable_folder_is_loud(capsys):
    Path("file").touch()
    assert fit("file/run", config=write_config()) == 1
    assert "Cannot write" in capsys.readouterr().err


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran").resolve(),)


def test_bad_checkpoints_get_clear_errors(capsys):
    assert fit("run", config=write_config()) == 0
    Path("truncated.ckpt").write_bytes(Path("run/last.ckpt").read_bytes()[:-500])
    torch.save({"state_dict": {}}, "foreign.ckpt")
    torch.save({KEY: {"format_version": 99}}, "newer.ckpt")
    torch.save({KEY: Payload()}, "code.ckpt")
    messages = {"truncated": "truncated", "foreign": "not a checkpoint", "newer": "Upgrade", "code": "not a checkpoint"}
    for name, message in (messages | {"missing": "No such file"}).items():
        for command in ("fit", "test"):
            assert cli(command, "--ckpt_path", f"{name}.ckpt") == 1
            assert message in capsys.readouterr().err
    assert not Path("ran").exists()


def test_stock_callbacks_and_loggers_work_beside_ours():
    csv = "{class_path: CSVLogger, init_args: {save_dir: stock}}"
    callbacks = ["--trainer.callbacks+=LearningRateMonitor", "--trainer.callbacks+=ModelCheckpoint"]
    assert fit("run", "--trainer.logger", csv, *callbacks, config=write_config()) == 0
    assert [row["env_steps"] for row in metrics("run")] == [str(step) for step in range(20, 201, 20)]
    assert any(row.get("lr-Adam") == "0.001" for row in metrics("run"))
    assert list(Path("stock").rglob("metrics.csv"))
    [stock] = Path("run/checkpoints").iterdir()
    assert cli("fit", "--ckpt_path", stock, "--model.total_steps=300") == 0
    assert metrics("run")[-1]["env_steps"] == "200"
    [fork] = Path("runs").iterdir()
    assert [row["env_steps"] for row in metrics(fork)] == [str(step) for step in range(20, 301, 20)]


def test_a_terminal_gets_a_bar_and_no_prompt():
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if name != "WANDB_MODE"} | {"HOME": str(Path.cwd())}
    env |= {"WANDB_BASE_URL": "http://127.0.0.1:9"}
    termios.tcsetwinsize(theirs, (24, 120))
    process = subprocess.run(
        [*FIT, "-c", write_config()], stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, env=env, timeout=120
    )
    output = os.read(ours, 10**6).decode()
    assert (process.returncode, process.stderr) == (0, b"")
    assert "offline" in output
    assert "100%|" in output


def test_the_test_command(capsys):
    assert fit("run", config=write_config(env_id="hrl/PointMaze-v0", env_kwargs={"max_episode_steps": 2})) == 0
    for goal, success in [("[0,16]", "0.00"), ("[0,1]", "1.00")]:
        assert cli("test", "--ckpt_path=run/best.ckpt", "--model.eval_episodes=7", "--model.eval_goal", goal) == 0
        output = capsys.readouterr().out
        assert "7 episode(s)" in output
        assert f"success   mean {success}" in output
