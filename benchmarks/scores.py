"""Trains a config on several seeds, and prints the table of final scores that docs/results.md shows.

    python benchmarks/scores.py hiro_antmaze --seeds 101 102 103 104 105 [--jobs 1] [-- FIT OPTIONS]

Time and memory are those of the whole `fit` process. They hold for the machine only with --jobs 1.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from hrl_lightning.training.metrics_file import read_rows


def train(config: str, seed: int, folder: Path, extra: list[str]) -> tuple[int, float] | None:
    """The seconds and the peak gigabytes of one `fit`, unless it fails."""
    command = [sys.executable, "-m", "hrl_lightning", "fit", f"--config={config}", f"--seed_everything={seed}"]
    command += [f"--trainer.default_root_dir={folder}", "--wandb.mode=offline", *extra]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"WANDB_ERROR_REPORTING": "false"})
    _, status, usage = os.wait4(process.pid, 0)
    seconds = round(time.perf_counter() - start)
    return None if status else (seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def measure(config: str, seed: int, folder: Path, extra: list[str]) -> str:
    if not (cost := train(config, seed, folder, extra)):
        return f"| {seed} | failed |"
    seconds, gigabytes = cost
    evaluations = [row for row in read_rows(folder / "metrics.csv") if "eval/return" in row]
    final = evaluations[-1]
    solved = [int(row["env_steps"]) for row in evaluations if float(row.get("eval/success", 0)) > 0.899]
    cells = [
        seed,
        f"{float(final['eval/success']):.2f}" if "eval/success" in final else "",
        f"{float(final['eval/return']):,.0f}",
        f"{solved[0]:,}" if solved else "",
        f"{int(final['env_steps']):,}",
        f"{seconds // 60}:{seconds % 60:02}",
        f"{gigabytes:.2f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config")
    parser.add_argument("--seeds", nargs="+", type=int, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--root", type=Path, default=Path("runs", f"scores-{datetime.now():%Y%m%d-%H%M%S}"))
    args = sys.argv[1:]
    split = args.index("--") if "--" in args else len(args)
    options, extra = parser.parse_args(args[:split]), args[split + 1 :]
    folders = {seed: options.root / Path(options.config).stem / f"seed-{seed}" for seed in options.seeds}
    if any(folder.exists() for folder in folders.values()):
        sys.exit(f"{options.root} holds some of these runs already, and a resumed run cannot be timed.")
    print("| Seed | Final success | Final return | First at 0.9 | Steps | Time (min:s) | Peak memory (GB) |")
    print("|---" * 7 + "|", flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        for row in pool.map(lambda seed: measure(options.config, seed, folders[seed], extra), folders):
            print(row, flush=True)


if __name__ == "__main__":
    main()
