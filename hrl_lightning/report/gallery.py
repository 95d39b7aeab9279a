"""The callback that makes pictures and trajectories of a run's evaluations."""

import logging
import time
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from hrl_lightning.data.recording import Recorder
from hrl_lightning.report import pictures, trajectories
from hrl_lightning.training.logger import RunLogger
from hrl_lightning.training.run import RunOptions

log = logging.getLogger(__name__)


class Gallery(Checkpoint):
    """Lightning calls a `Checkpoint` after the agent's evaluation, and any other callback before it."""

    def __init__(self, folder: Path, logger: RunLogger, options: RunOptions) -> None:
        self.folder, self.logger, self.options = folder, logger, options
        self._drawn_at = time.monotonic()

    def on_train_start(self, trainer: Trainer, agent: Any) -> None:
        if self.options.trajectories:
            agent.recorder = Recorder(agent.eval_episodes, keep_images=True)
        elif self._draws:
            agent.recorder = Recorder(pictures.EPISODES)

    @property
    def _draws(self) -> bool:
        return self.options.picture_seconds is not None and self.logger.experiment is not None

    def on_train_epoch_end(self, trainer: Trainer, agent: Any) -> None:
        if self.options.trajectories:
            folder = self.folder / "trajectories" / f"step-{agent.clock.steps:09d}"
            episodes = trajectories.select(agent.recorder.episodes, self.options.min_return)
            ranks, rank = trainer.world_size, trainer.global_rank
            trajectories.save(agent, [each._replace(number=each.number * ranks + rank) for each in episodes], folder)
        due = trainer.should_stop or time.monotonic() - self._drawn_at >= (self.options.picture_seconds or 0)
        if self._draws and due:
            try:
                self.logger.log_pictures(dict(pictures.draw_all(agent, agent.recorder)), agent.clock.steps)
            except Exception as error:  # No picture is worth a run.
                log.warning(f"This evaluation has no pictures: {type(error).__name__}: {error}")
            self._drawn_at = time.monotonic()
