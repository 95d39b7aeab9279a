"""Runs the four-rooms transfer experiment on several seeds, and prints the table that docs/results.md shows.

python benchmarks/four_rooms.py option_critic_fourrooms --seeds 101 102 103
"""

import argparse
from datetime import datetime
from pathlib import Path

import numpy as np
from process import fit_command, measure, read_metrics

from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.envs.four_rooms import best_mean_length


def train(config: str, seed: int, folder: Path) -> dict[str, float]:
    cost = measure(fit_command(config, seed, folder))
    evaluations = [row for row in read_metrics(folder) if "eval/length" in row]
    before, final = [row for row in evaluations if not row["switch/made"]][-1], evaluations[-1]
    goal = read_checkpoint(folder / "last.ckpt")[KEY]["switched_to"]["goal"]
    figures = {
        "Length before": before["eval/length"],
        "Final length / optimum": final["eval/length"] / best_mean_length(goal),
        "Recovery": final.get("switch/recovery_length", np.nan),  # Unless the run ended first.
        "Episodes": final["switch/episodes"],
    }
    for side, row in {"before": before, "final": final}.items() if "eval_options/duration" in final else []:
        figures[f"Duration, {side}"] = row["eval_options/duration"]
        figures[f"Largest share, {side}"] = max(v for name, v in row.items() if name.startswith("eval_options/share"))
    return figures | {"Seconds": round(cost.seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config")
    parser.add_argument("--seeds", nargs="+", type=int, required=True)
    parser.add_argument("--root", type=Path, default=Path("runs", f"four-rooms-{datetime.now():%Y%m%d-%H%M%S}"))
    options = parser.parse_args()
    options.root.mkdir(parents=True)  # It must be new, since a resumed run cannot be timed.
    runs = [train(options.config, seed, options.root / f"seed-{seed}") for seed in options.seeds]
    print(f"| Seed | {' | '.join(map(str, options.seeds))} | Mean |")
    print("|---" * (len(runs) + 2) + "|")
    for name in runs[0]:
        values = [run[name] for run in runs]
        cells = [f"{value:,.0f}" if value >= 1000 else f"{value:.3g}" for value in [*values, np.mean(values)]]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
