"""The callback that makes pictures and trajectories of a run's evaluations."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from hrl_lightning.data.recording import Recorder
from hrl_lightning.report import pictures, trajectories
from hrl_lightning.training.logger import RunLogger
from hrl_lightning.training.run import RunOptions


class Gallery(Checkpoint):
    """Lightning calls a `Checkpoint` after the agent's evaluation, and any other callback before it."""

    def __init__(self, folder: Path, logger: RunLogger, options: RunOptions) -> None:
        self.folder, self.logger, self.options = folder, logger, options
        self._drawn_at = time.monotonic()

    def on_train_start(self, trainer: Trainer, agent: Any) -> None:
        if self.options.picture_seconds is not None and self.logger.experiment is not None:
            agent.recorder, self.logger.draw = Recorder(pictures.EPISODES), partial(self._draw_if_due, agent)
        if self.options.trajectories:
            agent.recorder = Recorder(agent.eval_episodes, keep_images=True)

    def on_train_epoch_end(self, trainer: Trainer, agent: Any) -> None:
        if self.options.trajectories:
            folder = self.folder / "trajectories" / f"step-{agent.clock.steps:09d}"
            episodes = trajectories.select(agent.recorder.episodes, self.options.min_return)
            ranks, rank = trainer.world_size, trainer.global_rank
            trajectories.save(agent, [each._replace(number=each.number * ranks + rank) for each in episodes], folder)

    def _draw_if_due(self, agent: Any) -> dict[str, Any]:
        if not agent.finished and time.monotonic() - self._drawn_at < (self.options.picture_seconds or 0):
            return {}
        self._drawn_at = time.monotonic()
        return dict(pictures.draw_all(agent, agent.recorder))
