"""Runs us, Stable-Baselines3 and SBX in turn on the work in workloads.yaml, and prints the tables of docs/speed.md.

    pip install -e ".[benchmarks]"
    python benchmarks/peers.py [--only TEXT] [--rounds 2] [--seeds 101 102 103] [--cuda]

Each library is tried on one core and on all, and its best lap counts. The machine must be idle.
"""

import argparse
import json
import math
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import yaml
from process import fit_command, measure, read_metrics

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0))
LIBRARIES = {"stable_baselines3": "Stable-Baselines3", "sbx": "SBX"}
EPISODES = 100


class Rate(NamedTuple):
    steps_per_second: float
    threads: int
    start_up: float  # The process's seconds outside the timed steps.
    gigabytes: float
    first_start_up: float = 0.0  # With nothing compiled yet.

    def cell(self) -> str:
        return f"{self.steps_per_second:,.0f} ({self.threads})"


def run_ours(config: str | dict, seed: int, cores: int | None, *options: str):
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(config, dict):
            Path(folder, "work.yaml").write_text(yaml.safe_dump({"model": config}))
            config = f"{folder}/work.yaml"
        cost = measure(fit_command(config, seed, Path(folder, "run"), *options), cores)
        return cost, read_metrics(Path(folder, "run"))


def run_peer(library: str, settings: dict, seed: int, cores: int, **task):
    job = {"library": library, "threads": cores, "seed": seed, "settings": settings, **task}
    cost = measure([sys.executable, str(HERE / "peer.py"), json.dumps(job)], cores)
    return cost, json.loads(cost.output.splitlines()[-1])


def rate_of(marks: list[tuple[float, float]], threads: int, seconds: float, gigabytes: float) -> Rate:
    """The fastest lap between marks of steps and seconds, since other load on the host only ever slows one."""
    best = max((end[0] - start[0]) / (end[1] - start[1]) for start, end in pairwise(marks))
    return Rate(best, threads, seconds - (marks[-1][1] - marks[0][1]), gigabytes)


def our_rate(config: str | dict, work: dict, threads: int) -> Rate:
    steps = {"log_every": work["lap"], "total_steps": work["last"], "eval_every": work["last"]}
    steps |= {} if isinstance(config, str) else {"threads": threads}  # A shipped config is timed as it stands.
    options = [f"--model.{name}={value}" for name, value in (steps | {"eval_episodes": 1}).items()]
    options += ["--trainer.accelerator=cuda", "--model.compile=true"] if work.get("device") == "cuda" else []
    cost, rows = run_ours(config, 0, threads, *options)
    marks = [(row["env_steps"], row["time/elapsed"] - row.get("time/eval", 0)) for row in rows]
    return rate_of(marks, threads, cost.seconds - rows[-1]["time/eval"], cost.gigabytes)


def peer_rate(library: str, work: dict, threads: int) -> Rate:
    settings = work["peer"] | {"steps": work["last"]}
    cost, marks = run_peer(library, settings, 0, threads, lap=work["lap"], device=work.get("device", "cpu"))
    return rate_of(marks, threads, cost.seconds, cost.gigabytes)


def best_rates(runners: dict[str, Callable[[int], Rate]], rounds: int, counts: list[int]) -> dict[str, Rate]:
    """The first round finds each one's thread count among `counts`."""
    rates: dict[str, list[Rate]] = {name: [] for name in runners}
    for threads in [*dict.fromkeys(counts), *[None] * (rounds - 1)]:
        for name, run in runners.items():
            rates[name].append(run(threads or max(rates[name]).threads))
            print(f"  {name}: {rates[name][-1]}", file=sys.stderr, flush=True)
    return {name: _best(runs) for name, runs in rates.items()}


def _best(runs: list[Rate]) -> Rate:
    start_up, gigabytes = min(run.start_up for run in runs), min(run.gigabytes for run in runs)
    return max(runs)._replace(start_up=start_up, gigabytes=gigabytes, first_start_up=runs[0].start_up)


def equal_work(name: str, work: dict, rounds: int) -> dict[str, Rate]:
    peers = {library: partial(peer_rate, library, work) for library in work.get("libraries", LIBRARIES)}
    counts = [CORES] if work.get("device") == "cuda" else [1, CORES]
    rates = best_rates({"ours": partial(our_rate, work["ours"], work)} | peers, rounds, counts)
    ours = rates["ours"]
    cells = [ours.cell()]
    for peer in map(rates.get, LIBRARIES):
        cells += [peer.cell(), f"{ours.steps_per_second / peer.steps_per_second:.2f}"] if peer else ["", ""]
    cells.append(", ".join(f"{rate.start_up:.0f}" for rate in rates.values()))
    cells.append(f"{ours.first_start_up:.0f}")
    cells.append(", ".join(f"{rate.gigabytes:.2f}" for rate in rates.values()))
    row(name, *cells)
    return rates


def our_time(config: str, score: float, every: int, seed: int) -> float:
    stop = {"monitor": "eval/return", "mode": "max", "stopping_threshold": score, "patience": 10**6}
    callback = json.dumps({"class_path": "EarlyStopping", "init_args": stop})
    options = [f"--model.eval_every={every}", f"--model.eval_episodes={EPISODES}", f"--trainer.callbacks+={callback}"]
    cost, rows = run_ours(config, seed, None, *options)
    return cost.seconds if rows[-1]["eval/return"] >= score else math.inf


def peer_time(library: str, settings: dict, threads: int, score: float, every: int, seed: int) -> float:
    """Less its evaluations, whose cost is our script's. Ours are counted."""
    cost, result = run_peer(library, settings, seed, threads, until=[score, every, EPISODES])
    return cost.seconds - result["evaluating"] if result["steps"] else math.inf


def to_a_score(name: str, task: dict, seeds: list[int], measured: dict[str, dict[str, Rate]]) -> None:
    for config, contest in task["contests"].items():
        goal = task["score"], contest["every"]
        times: dict[str, list[float]] = {}
        for seed in seeds:
            times.setdefault(f"`{config}`", []).append(our_time(config, *goal, seed))
            for library in contest.get("libraries", LIBRARIES):
                for key, whose in (("tuned", "its tuned settings"), ("on_ours", "ours")):
                    settings, rates = contest[key], measured.get(contest["threads_as"][key])
                    threads = rates[library].threads if rates else CORES
                    label = f"{LIBRARIES[library]} {settings['algorithm']}, on {whose}"
                    times.setdefault(label, []).append(peer_time(library, settings, threads, *goal, seed))
            print(f"  {times}", file=sys.stderr, flush=True)
        ours = median(times[f"`{config}`"])
        for label, seconds in times.items():
            each = ", ".join(f"{value:.0f}" if value < math.inf else "never" for value in seconds)
            row(name, label, each, f"{median(seconds) / ours:.1f}" if median(seconds) < math.inf else "")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def table(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="Run the work whose name holds one of these.")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--cuda", action="store_true", help="Only equal work, on a GPU, beside Stable-Baselines3.")
    options = parser.parse_args()
    everything = yaml.safe_load((HERE / "workloads.yaml").read_text(encoding="utf-8"))
    chosen = {
        kind: {name: work for name, work in works.items() if any(text in name for text in options.only)}
        for kind, works in everything.items()
    }

    table(
        "Equal work",
        "Ours",
        "Stable-Baselines3",
        "Ratio",
        "SBX",
        "Ratio",
        "Start-up (s)",
        "Our first",
        "Peak memory (GB)",
    )
    where = {"device": "cuda", "libraries": ["stable_baselines3"]} if options.cuda else {}
    measured = {name: equal_work(name, work | where, options.rounds) for name, work in chosen["equal_work"].items()}
    if options.cuda:
        return
    table("Config", "Steps a second", "Ratio to Stable-Baselines3's 256 × 256 TD3")
    for config, work in chosen["shipped"].items():
        ours = max(our_rate(config, work, CORES) for _ in range(options.rounds))
        peer = measured.get(work.get("against"), {}).get("stable_baselines3")
        row(
            f"`{config}`",
            f"{ours.steps_per_second:,.0f}",
            f"{ours.steps_per_second / peer.steps_per_second:.2f}" if peer else "",
        )
    table("Task", "Trainer", "Seconds, for each seed", "Median over ours")
    for name, task in chosen["to_a_score"].items():
        to_a_score(name, task, options.seeds, measured)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        main()
