"""Trains a config on several seeds, and prints the table of final scores that docs/results.md shows.

    python benchmarks/scores.py hiro_antmaze --seeds 101 102 103 104 105 [--jobs 1] [-- FIT OPTIONS]

Time and memory are those of the whole `fit` process. They hold for the machine only with --jobs 1.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from process import fit_command, measure, read_metrics


def train(config: str, seed: int, folder: Path, extra: list[str]) -> str:
    try:
        cost = measure(fit_command(config, seed, folder, *extra))
    except subprocess.CalledProcessError:
        return f"| {seed} | failed |"
    seconds, gigabytes = round(cost.seconds), cost.gigabytes
    evaluations = [row for row in read_metrics(folder) if "eval/return" in row]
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
        for row in pool.map(lambda seed: train(options.config, seed, folders[seed], extra), folders):
            print(row, flush=True)


if __name__ == "__main__":
    main()
