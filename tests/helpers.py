"""Small agents, and ways to train and compare them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
import yaml
from lightning import Callback, Trainer, seed_everything
from lightning.pytorch.loggers import Logger

from hrl_lightning.agents import (
    AGENTS,
    DDPG,
    DQN,
    HIRO,
    REINFORCE,
    TD3,
    ActorCritic,
    OptionCritic,
    RandomPolicy,
    Wolpertinger,
)
from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.cli import main
from hrl_lightning.training.metrics_file import read_rows

ALGORITHMS = [agent for agent in AGENTS.values() if agent is not RandomPolicy]
FIT = [sys.executable, "-m", "hrl_lightning", "fit"]
CONTROLLER = {"hidden": [16, 16], "batch_size": 16, "replay_size": 200, "warmup_steps": 40, "update_every": 3}
NETWORK = {"network": {"hidden": [16], "convolutions": [[4, 8, 4]]}}
VALUES = NETWORK | {"replay": {"size": 200, "batch_size": 16, "warmup_steps": 40}, "update_every": 3}
VALUES |= {"target": {"every": 7}, "epsilon": {"steps": 150}}
TINY = {
    DQN: VALUES | {"n_step": 2},
    OptionCritic: VALUES,
    ActorCritic: NETWORK | {"n_step": 4},
    REINFORCE: NETWORK | {"update_every": 6},
    RandomPolicy: {},
    TD3: {"controller": CONTROLLER, "n_step": 2},
    DDPG: {"controller": CONTROLLER, "noise": "ornstein_uhlenbeck"},
    Wolpertinger: {"controller": CONTROLLER},
    HIRO: {
        "subgoal_dims": [0],
        "subgoal_limits": [2.0],
        "window": 4,
        "low": CONTROLLER,
        "high": CONTROLLER | {"replay_size": 30, "update_every": 7},
    },
}
"""Options that make each algorithm small. A new algorithm must add its own."""
CONTINUOUS = ("toys:Line", "toys:Co", "toys:Re", "toys:Un", "toys:Fa", "hrl/Point", "hrl/Ant", "Pend", "Inverted")


def options(algorithm, **changes):
    common = {"env_id": "toys:Line-v0", "num_envs": 2, "total_steps": 200, "eval_every": 100, "eval_episodes": 2}
    merged = common | {"log_every": 20} | TINY[algorithm]
    for name, value in changes.items():
        merged[name] = merged[name] | value if isinstance(merged.get(name), dict) else value
    if algorithm is DQN and merged["env_id"].startswith(CONTINUOUS):
        merged["env_wrappers"] = [*merged.get("env_wrappers", []), "toys.ThreeActions"]
    if algorithm is Wolpertinger and merged["env_id"].startswith(CONTINUOUS):
        merged.setdefault("bins", 1000)
    return merged


def tiny(algorithm, **changes):
    return algorithm(**options(algorithm, **changes))


class Rows(Logger):
    name = version = ""

    def __init__(self):
        super().__init__()
        self.rows = []

    def log_hyperparams(self, params):
        pass

    def log_metrics(self, metrics, step=None):
        assert metrics["env_steps"] == step
        self.rows.append(dict(metrics))

    def column(self, name):
        return [row[name] for row in self.rows if name in row]


class SaveAt(Callback):
    def __init__(self, *steps):
        self.steps = steps

    def on_train_batch_end(self, trainer, agent, *_):
        if agent.clock.steps in self.steps:
            trainer.save_checkpoint(f"{agent.clock.steps}.ckpt", weights_only=False)


def train(agent, seed=0, ckpt_path=None, **settings):
    """Fit with a stock Trainer. The logged rows are in `agent.logger`."""
    seed_everything(seed, verbose=False)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "enable_checkpointing": False}
    Trainer(**quiet | {"accelerator": "cpu", "logger": Rows()} | settings).fit(agent, ckpt_path=ckpt_path)
    return agent


def write_config(algorithm=TD3, path="tiny.yaml", **changes):
    model = {"class_path": algorithm.class_path(), "init_args": options(algorithm, **changes)}
    Path(path).write_text(yaml.safe_dump({"model": model}))
    return path


def cli(*args):
    """Run a command in this process, and return its exit code."""
    try:
        main([str(arg) for arg in args])
    except SystemExit as stopped:
        return stopped.code
    return 0


def fit(folder, *args, config="tiny.yaml"):
    return cli("fit", "--config", config, "--trainer.default_root_dir", folder, *args)


def run(*command, **kwargs):
    command = [str(part) for part in command]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240, stdin=subprocess.DEVNULL, **kwargs)
    print(result.stdout, result.stderr)  # Shown if the test fails.
    return result


def same(a, b):
    """Whether two nested states have the same bits."""
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same, a, b, strict=True))
    if isinstance(a, torch.Tensor | np.ndarray):
        return np.asarray(a).tobytes() == np.asarray(b).tobytes()
    return a == b


def training_state(path):
    """All of a checkpoint that decides how training goes on."""
    checkpoint = read_checkpoint(path)
    for rank in checkpoint[KEY]["ranks"]:
        del rank["parts"]["report"], rank["parts"]["clock"]
        for journal in rank["parts"]["rollout"]["envs"].get("journals", []):
            del journal["snapshot"]  # It holds the spaces' own generators, which nobody seeds.
    kept = {name: checkpoint[name] for name in ("state_dict", "optimizer_states", "global_step")}
    return kept | {name: checkpoint[KEY][name] for name in ("ranks", "env_steps")}


def untimed(rows):
    return [{name: value for name, value in row.items() if not name.startswith("time/")} for row in rows]


def metrics(folder):
    return untimed(read_rows(Path(folder, "metrics.csv")))
