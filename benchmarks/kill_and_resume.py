"""Kills a run with SIGKILL at random moments, some during a save, and checks that it ends as an unbroken run does.

python benchmarks/kill_and_resume.py [--kills 30] [--seed 0]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hrl_lightning.checkpoint import KEY, PARTIAL, read_checkpoint
from hrl_lightning.training.metrics_file import read_rows

FIT = [sys.executable, "-m", "hrl_lightning", "fit", "--config=hiro_antmaze", "--wandb.mode=disabled"]
FIT += ["--model.total_steps=64_000", "--model.eval_every=16_000", "--model.eval_episodes=2", "--model.log_every=1000"]
FIT += ["--model.compile=false", "--model.low.replay_size=30_000", "--run.checkpoint_seconds=0.2"]


def start(folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen([*FIT, f"--trainer.default_root_dir={folder}"], stdout=subprocess.PIPE)


def kill_once(folder: Path, rng: random.Random) -> bool:
    """Start or resume the run, kill it, and say whether it died in the middle of a save."""
    partial = folder / f"{PARTIAL}last.ckpt"
    moment = rng.choices(["start-up", "training", "save"], [1, 5, 4])[0]
    with start(folder) as process:
        assert process.stdout
        if moment == "start-up":
            time.sleep(rng.uniform(0, 4))
        else:
            process.stdout.readline()
            time.sleep(rng.uniform(0, 1))
        while moment == "save" and not partial.exists() and process.poll() is None:
            time.sleep(0.001)
        if process.poll() is not None:
            sys.exit(f"The run exited by itself, with status {process.returncode}.")
        process.kill()
    return moment != "start-up" and partial.exists()


def outcome(folder: Path) -> tuple[dict[str, bytes], list[dict[str, str]]]:
    weights = {name: w.numpy().tobytes() for name, w in read_checkpoint(folder / "last.ckpt")["state_dict"].items()}
    rows = read_rows(folder / "metrics.csv")
    return weights, [{name: cell for name, cell in row.items() if not name.startswith("time/")} for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as root:
        killed, unbroken, during_saves = Path(root, "killed"), Path(root, "unbroken"), 0
        for number in range(1, options.kills + 1):
            during_saves += kill_once(killed, rng)
            saved = read_checkpoint(killed / "last.ckpt")[KEY]["env_steps"] if (killed / "last.ckpt").exists() else 0
            print(f"kill {number}: last.ckpt is at step {saved:,}", flush=True)
        for folder in (killed, unbroken):
            with start(folder) as process:
                process.communicate()
            if process.returncode:
                sys.exit(f"The {folder.name} run failed.")
        if outcome(killed) != outcome(unbroken):
            sys.exit("The weights or the metrics differ from the unbroken run's.")
    print(f"{options.kills} kills, {during_saves} during a save: weights and metrics equal the unbroken run's.")


if __name__ == "__main__":
    main()
