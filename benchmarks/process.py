"""Runs a command and measures the whole process.

A child's peak memory starts at its parent's, so a script that reports it must not import torch.
"""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # Peak resident memory.
    output: str


def measure(command: list[str], cores: int | None = None) -> Cost:
    """`cores` confines it to so many, which is the only way to limit JAX's threads."""
    if cores:
        command = ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores])), *command]
    start = time.perf_counter()
    env = os.environ | {"WANDB_ERROR_REPORTING": "false"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, output)


def fit_command(config: str | Path, seed: int, folder: Path, *options: str) -> list[str]:
    command = [sys.executable, "-m", "hrl_lightning", "fit", f"--config={config}", f"--seed_everything={seed}"]
    return [*command, f"--trainer.default_root_dir={folder}", "--wandb.mode=offline", *options]


def read_metrics(folder: Path) -> list[dict[str, float]]:
    with (folder / "metrics.csv").open(encoding="utf-8") as file:
        return [{name: float(cell) for name, cell in row.items() if cell} for row in csv.DictReader(file)]
