"""Scores a Wolpertinger policy, and times its `predict` on one observation, at several k.

python benchmarks/acting_k.py RUN/last.ckpt
"""

import argparse
import time

import numpy as np
import torch

from hrl_lightning import load

CALLS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint")
    parser.add_argument("--fractions", nargs="+", type=float, default=[1e-9, 0.01, 0.05, 1])
    parser.add_argument("--episodes", type=int, default=128)
    options = parser.parse_args()
    torch.set_num_threads(1)
    print("| k | Return | Its standard error | Processor time for an action (ms) |\n|---|---|---|---|")
    for fraction in options.fractions:
        policy = load(options.checkpoint, k=None, k_fraction=fraction)
        returns = policy.play(np.arange(options.episodes))[:, 0]
        observation, start = policy.factory.make().reset(seed=0)[0], time.process_time()
        for _ in range(CALLS):
            policy.predict(observation, deterministic=True)
        milliseconds = 1e3 * (time.process_time() - start) / CALLS
        error = returns.std() / np.sqrt(len(returns))
        print(f"| {policy.k:,} | {returns.mean():.1f} | {error:.1f} | {milliseconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
