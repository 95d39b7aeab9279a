"""Times Wolpertinger's training step at a thousand actions and at a million, and measures the search's recall.

    python benchmarks/action_sets.py [--hidden 256 256]

A step is one environment step and one update, with k = 10 and a batch of 64, on one thread. Recall is that of the
proto-actions that the trained actor gives for stored observations, and of points drawn uniformly within the bounds.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from lightning import Callback, Trainer, seed_everything

from hrl_lightning.actions.table import Table, recall_of
from hrl_lightning.agents import Wolpertinger
from hrl_lightning.envs.recommender import catalogue

WARMUP, TIMED = 200, 1000
TABLES = {
    "clustered": lambda count: catalogue(count, 1)[:, :16],
    "Gaussian": lambda count: np.random.default_rng(1).standard_normal((count, 16), np.float32),
}


class StepTimes(Callback):
    def __init__(self) -> None:
        self.made, self.times = time.perf_counter(), []

    def on_train_batch_end(self, *_: object) -> None:
        self.times.append(time.perf_counter())


def measure(hidden: list[int], **task: object) -> tuple[Wolpertinger, float, float]:
    """The agent, the seconds before its first step, and the median milliseconds of a step."""
    seed_everything(0, verbose=False)
    controller = {"hidden": hidden, "batch_size": 64, "warmup_steps": WARMUP, "replay_size": WARMUP + TIMED}
    agent = Wolpertinger(**task, controller=controller, k=10, total_steps=WARMUP + TIMED, eval_episodes=1)
    steps, quiet = StepTimes(), dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    Trainer(accelerator="cpu", callbacks=[steps], enable_model_summary=False, **quiet).fit(agent)
    return agent, steps.times[0] - steps.made, 1e3 * np.median(np.diff(steps.times[WARMUP:]))


def recalls(agent: Wolpertinger) -> str:
    exact = Table(agent.actions.table, agent.actions.count, recall=1)
    exact.prepare(agent.k)
    with torch.no_grad():
        own = agent.controller.policy(torch.tensor(agent.replay.columns["obs"][-500:]))
    points = (own, 2 * torch.rand_like(own) - 1)
    return ", ".join(f"{recall_of(agent.actions.nearest(p).numpy(), exact.nearest(p).numpy()):.2f}" for p in points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hidden", nargs="+", type=int, default=[256, 256])
    hidden = parser.parse_args().hidden
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    print("| Set | 1,000 actions (ms) | 1,000,000 (ms) | Ratio | Start-up (s) | Recall: actor's, uniform |")
    print("|---" * 6 + "|")

    def report(name: str, small: dict, large: dict) -> None:
        (*_, base), (agent, start, step) = measure(hidden, **small), measure(hidden, **large)
        recall = recalls(agent) if isinstance(agent.actions, Table) else "exact"
        print(f"| {name} | {base:.2f} | {step:.2f} | {step / base:.2f} | {start:.1f} | {recall} |", flush=True)

    for env_id in ("InvertedPendulum-v5", "Hopper-v5"):
        dims = gymnasium.make(env_id).action_space.shape[0]
        report(f"Grid, {dims}-D", *({"env_id": env_id, "bins": round(n ** (1 / dims))} for n in (10**3, 10**6)))
    with tempfile.TemporaryDirectory() as folder:
        for name, make in TABLES.items():
            tasks = []
            for count in (10**3, 10**6):
                np.save(path := Path(folder, f"{count}.npy"), make(count))
                tasks.append({"env_id": "hrl/Recommender-v0", "env_kwargs": {"items": count}, "embeddings": str(path)})
            report(f"Table, 16-D, {name}", *tasks)


if __name__ == "__main__":
    main()
