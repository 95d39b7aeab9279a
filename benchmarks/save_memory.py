"""Measures how much saving a checkpoint with a large, full replay adds to a run's peak memory.

python benchmarks/save_memory.py [--rows 12000000]
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from lightning import Callback

from hrl_lightning.cli import fit


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


class FillAndSave(Callback):
    def on_train_end(self, trainer: Any, agent: Any) -> None:
        for column in agent.replay.columns.values():
            column.fill(1)
        agent.replay.added = agent.replay.capacity
        before, start, path = peak_gb(), time.perf_counter(), Path(trainer.default_root_dir, "full.ckpt")
        trainer.save_checkpoint(path, weights_only=False)
        print(
            f"Saved {path.stat().st_size / 1e9:.2f} GB in {time.perf_counter() - start:.1f} s. Peak memory went from "
            f"{before:.2f} GB to {peak_gb():.2f} GB ({peak_gb() / before - 1:+.1%})."
        )
        agent.replay.added = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=12_000_000)
    args = ["--config=hiro_antmaze", "--wandb.mode=disabled", "--model.total_steps=1", "--model.eval_episodes=1"]
    with tempfile.TemporaryDirectory() as folder:
        args += [f"--model.low.replay_size={parser.parse_args().rows}", f"--trainer.default_root_dir={folder}"]
        fit.main([*args, "--trainer.enable_progress_bar=false", "--trainer.callbacks+=__main__.FillAndSave"])


if __name__ == "__main__":
    main()
