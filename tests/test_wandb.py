"""The real W&B client, sweep command and agent, against a server of the test's own."""

import json
import os
import socket
import sys
import threading
from pathlib import Path

import pytest
import yaml
from helpers import FIT, fit, metrics, run, same, training_state, write_config
from wandb_server import Server

import hrl_lightning
from hrl_lightning.cli.configs import SHIPPED

WANDB = [sys.executable, "-m", "wandb"]
SWEEPS = sorted((SHIPPED / "sweeps").glob("*.yaml"))


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def client(url, logged_in=True, **more):
    env = {name: value for name, value in os.environ.items() if name != "WANDB_MODE" and "proxy" not in name.lower()}
    env |= {"HOME": str(Path.cwd()), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"}
    return env | {"WANDB_BASE_URL": url} | ({"WANDB_API_KEY": "k" * 40} if logged_in else {}) | more


def test_without_a_login_it_logs_offline_says_so_and_sends_nothing(server):
    result = run(*FIT, "-c", write_config(), "--trainer.default_root_dir=run", env=client(server.url, logged_in=False))
    assert (result.returncode, result.stderr, server.requests) == (0, "", 0)
    assert len([line for line in result.stdout.splitlines() if "W&B" in line and "offline" in line]) == 1
    [log] = Path("run/wandb").glob("offline-run-*/*.wandb")
    assert b"eval/return" in log.read_bytes()


def test_a_silent_server_does_not_hang_the_run():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = client(f"http://127.0.0.1:{silent.getsockname()[1]}")
        result = run(*FIT, "-c", write_config(), "--wandb.timeout=2", "--trainer.default_root_dir=run", env=env)
    assert result.returncode == 0
    assert "offline, since the server" in result.stdout
    assert metrics("run")[-1]["env_steps"] == "200"


def test_a_run_and_its_resume_reach_the_server_as_one_run(server):
    named = ["--wandb.project=maze", "--wandb.entity=team", "--wandb.name=n", "--wandb.group=g", "--wandb.tags=[a,b]"]
    start = [*FIT, "-c", write_config(env_id="toys:Faulty-v0"), "--trainer.default_root_dir=run", *named]
    assert run(*start, env=client(server.url, TOY_FAULT="67:SIGTERM")).returncode == 143
    resumed = run(*FIT, "--ckpt_path=run/last.ckpt", env=client(server.url))
    assert (resumed.returncode, resumed.stderr) == (0, "")
    [(name, sent)] = server.runs.items()
    assert (sent["groupName"], sent["tags"]) == ("g", ["a", "b"])
    assert json.loads(sent["config"])["model.controller.batch_size"]["value"] == 16
    assert [row["env_steps"] for row in server.history[name]] == list(range(20, 201, 20))
    assert server.history[name][-1]["eval/return"] == float(metrics("run")[-1]["eval/return"])


def create_sweep(server, config):
    """A shipped sweep, pointed at a tiny config."""
    sweep = yaml.safe_load((SHIPPED / "sweeps/td3_pendulum.yaml").read_text())
    sweep["command"][sweep["command"].index("td3_pendulum")] = config
    Path("sweep.yaml").write_text(yaml.safe_dump(sweep))
    created = run(*WANDB, "sweep", "--entity=team", "--project=project", "sweep.yaml", env=client(server.url))
    assert created.returncode == 0, created.stderr
    return sweep


def test_swept_values_reach_the_saved_config_and_the_agent(server):
    sweep = create_sweep(server, write_config(eval_goal=None, controller={"observe": [0]}))
    names = ["actor_lr", "batch_size", "huber", "hidden", "observe"]
    trials = {"t1": [1e-05, 8, True, [4, 6], None], "t2": [0.5, 12, False, [5], [1]]}
    server.trials = [
        (t, {f"model.controller.{n}": v for n, v in zip(names, vs, strict=True)}) for t, vs in trials.items()
    ]
    assert run(*WANDB, "agent", "team/project/s1", env=client(server.url)).returncode == 0
    for trial, values in trials.items():
        folder = Path("runs/sweep-s1", trial)
        saved = yaml.safe_load((folder / "config.yaml").read_text())["model"]["init_args"]["controller"]
        assert [saved[name] for name in names] == values
        controller = hrl_lightning.load(folder / "last.ckpt").controller
        assert [getattr(controller.options, name) for name in names] == values
        assert [layer.weight.shape[2] for layer in controller.actor.layers[:-1]] == values[3]
        assert training_state(folder / "last.ckpt")["optimizer_states"][1]["param_groups"][0]["lr"] == values[0]
        assert server.history[trial][-1][sweep["metric"]["name"]] == float(metrics(folder)[-1]["eval/return"])


def test_a_preempted_trial_is_requeued_and_resumes_under_launch(server):
    create_sweep(server, write_config(env_id="toys:Faulty-v0"))
    server.trials = [("t1", {"seed_everything": 5})]
    env = client(server.url, TOY_FAULT="67:SIGTERM")
    assert run(sys.executable, "-m", "hrl_lightning", "launch", "--sweep=team/project/s1", env=env).returncode == 0
    assert server.preempted == ["t1"]
    assert "from step 134" in Path("runs/sweep-s1/agent-0.log").read_text()
    assert fit("unbroken", "--seed_everything=5") == 0
    assert same(training_state("runs/sweep-s1/t1/last.ckpt"), training_state("unbroken/last.ckpt"))


def test_a_trial_that_the_sweep_ended_is_not_requeued(server):
    server.handed_out, server.stopped = {"t1": {}}, {"t1"}
    env = client(server.url, TOY_FAULT="67:SIGTERM", WANDB_SWEEP_ID="s1", WANDB_RUN_ID="t1")
    assert run(*FIT, "-c", write_config(env_id="toys:Faulty-v0"), env=env).returncode in (130, 143)
    assert "t1" in server.runs
    assert server.preempted == []


@pytest.mark.parametrize("path", SWEEPS, ids=lambda path: path.stem)
def test_shipped_sweeps_name_real_options_and_a_logged_metric(path):
    sweep = yaml.safe_load(path.read_text())
    values = {
        name: spec["values"][0] if "values" in spec else spec["min"] for name, spec in sweep["parameters"].items()
    }
    short = ["--model.total_steps=1", "--model.eval_episodes=1", "--model.env_kwargs.max_episode_steps=2"]
    config = sweep["command"][sweep["command"].index("--config") + 1]
    assert fit("run", *(f"--{name}={value}" for name, value in values.items()), *short, config=config) == 0
    assert sweep["metric"]["name"] in metrics("run")[-1]
