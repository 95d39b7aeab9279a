"""The callback that keeps a run's folder up to date, and stops the run safely on a signal."""

import logging
import secrets
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from hrl_lightning.agents.descent import mean_over_ranks
from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import NonNegative, PositiveCount
from hrl_lightning.training.folder import RunFolder
from hrl_lightning.training.logger import RunLogger
from hrl_lightning.training.signals import StopRequest
from hrl_lightning.training.wandb_run import sweep_trial

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What a run writes beside its metrics, and when.

    Args:
        checkpoint_seconds: Seconds of training between writes of last.ckpt.
        snapshot_every: Steps between the small policy checkpoints kept in snapshots/; none by default.
        picture_seconds: W&B gets pictures of the last evaluation, and of others at least so far apart; null for none.
        trajectories: Save each evaluation's episodes in trajectories/.
        min_return: Save only those that earn this much.
    """

    checkpoint_seconds: NonNegative = 120.0
    snapshot_every: PositiveCount | None = None
    picture_seconds: NonNegative | None = 120.0
    trajectories: bool = False
    min_return: float | None = None

    def __post_init__(self) -> None:
        if self.min_return is not None and not self.trajectories:
            raise ConfigError("run.min_return: it chooses trajectories, so set run.trajectories to true.")


class Run(Checkpoint):
    """Writes `config.yaml`, `last.ckpt`, `best.ckpt`, `before_switch.ckpt` and snapshots, and opens the logger."""

    def __init__(self, folder: RunFolder, logger: RunLogger, options: RunOptions, config: dict[str, Any]) -> None:
        self.folder, self.logger, self.options, self.config = folder, logger, options, config
        trial = sweep_trial()
        self.wandb_id = trial[1] if trial else secrets.token_hex(6)
        self.best_score: list[float] = []
        self.stop = StopRequest()
        self._saved_config: dict[str, Any] | None = None

    def on_train_start(self, trainer: Trainer, agent: Any) -> None:
        self.stop.listen()
        if trainer.received_sigterm:
            self.stop.received = signal.SIGTERM
        if trainer.is_global_zero:
            self.folder.write_config(self.config)
        self._saved_at, self._steps = time.monotonic(), agent.clock.steps
        if self._saved_config != self.config:
            self._save_last(trainer)  # So that a kill loses neither a new run's id nor changed options.
        if self.folder.best.exists():
            best = read_checkpoint(self.folder.best)[KEY]
            self.best_score = _rank(best["scores"], "switched_to" in best)
        origin = RunFolder.holding(Path(trainer.ckpt_path)) if trainer.ckpt_path else self.folder
        self.logger.open(self.config, self.wandb_id, origin.metrics, agent.clock.logged_at)
        resumed = f", from step {agent.clock.steps:,}" if trainer.ckpt_path else ""
        log.info(f"Training {type(agent).__name__} on {agent.factory.env_id} in {self.folder.path}{resumed}.")

    def on_train_batch_end(self, trainer: Trainer, agent: Any, *_: Any) -> None:
        clock, every = agent.clock, self.options.snapshot_every
        if every and clock.steps >= clock.next_multiple(every, self._steps):
            trainer.save_checkpoint(self.folder.snapshot(clock.steps), weights_only=True)
        self._steps = clock.steps
        received, due = self.stop.received, time.monotonic() - self._saved_at >= self.options.checkpoint_seconds
        stop = bool(received)
        if trainer.world_size > 1:
            stop, due = mean_over_ranks(torch.tensor([stop, due], device=agent.device).float())[0].bool().tolist()
        if stop or due:
            self._save_last(trainer)
        if stop:
            self._exit(trainer, clock.steps, signal.Signals(received or signal.SIGTERM))

    def on_train_epoch_end(self, trainer: Trainer, agent: Any) -> None:
        score = _rank(agent.scores, bool(agent.switch.env_kwargs))
        if score > self.best_score:
            self.best_score = score
            trainer.save_checkpoint(self.folder.best, weights_only=True)
        if agent.switch.due:
            trainer.save_checkpoint(self.folder.before_switch, weights_only=True)

    def on_train_end(self, trainer: Trainer, agent: Any) -> None:
        self._save_last(trainer)
        self.stop.stop_listening()

    def on_exception(self, trainer: Trainer, agent: Any, exception: BaseException) -> None:
        self.stop.stop_listening()

    def _save_last(self, trainer: Trainer) -> None:
        trainer.save_checkpoint(self.folder.last, weights_only=False)
        self._saved_at = time.monotonic()

    def _exit(self, trainer: Trainer, steps: int, received: signal.Signals) -> None:
        if received != signal.SIGINT:
            self.logger.note_preemption()
        log.info(f"Stopped by {received.name} at step {steps:,}. To go on: fit --ckpt_path {self.folder.last}")
        # If another rank failed, Lightning would kill rank 0 before it had closed its logs.
        raise SystemExit(128 + received if trainer.is_global_zero else 0)

    def on_save_checkpoint(self, trainer: Trainer, agent: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["run"] = {"config": self.config, "wandb_id": self.wandb_id}

    def on_load_checkpoint(self, trainer: Trainer, agent: Any, checkpoint: dict[str, Any]) -> None:
        if "run" in checkpoint and Path(str(trainer.ckpt_path)) == self.folder.last:
            self.wandb_id, self._saved_config = checkpoint["run"]["wandb_id"], checkpoint["run"]["config"]


def _rank(scores: dict[str, float], switched: bool) -> list[float]:
    """Any score after a switch of task beats those before it. Of equal successes and returns, the sooner wins."""
    signs = {"eval/success": 1, "eval/return": 1, "eval/length": -1}
    return [switched, *(sign * scores[name] for name, sign in signs.items() if name in scores)]
