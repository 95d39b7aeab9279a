"""The Lightning logger that writes a run's rows to `metrics.csv` and to W&B."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from hrl_lightning.options import flatten
from hrl_lightning.training.folder import RunFolder
from hrl_lightning.training.metrics_file import MetricsFile
from hrl_lightning.training.wandb_run import WandbOptions, open_run, requeue_trial, sweep_trial

log = logging.getLogger(__name__)


class RunLogger(Logger):
    """Values that come without `env_steps`, from `self.log` or a stock callback, join the next row that has it."""

    name = version = ""

    def __init__(self, folder: RunFolder, options: WandbOptions) -> None:
        super().__init__()
        self.folder, self.options = folder, options
        self.experiment: Any = None
        self.draw: Callable[[], Mapping[str, Any]] = dict
        """Gives the figures, by name, that go to W&B with an evaluation's row."""
        self._waiting: dict[str, float] = {}

    @property
    def save_dir(self) -> str:
        return str(self.folder.path)

    @rank_zero_only
    def open(self, config: dict[str, Any], wandb_id: str, history: Path, env_steps: int) -> None:
        self._file = MetricsFile(self.folder.metrics, history, env_steps)
        # Named as on the command line, and so as in a sweep.
        named = {name.replace("model.init_args.", "model."): value for name, value in flatten(config).items()}
        self.experiment = open_run(self.options, self.folder.path, wandb_id, named)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """`open` records the whole configuration."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._waiting |= metrics
        if "env_steps" in metrics:
            row, self._waiting = self._waiting, {}
            self._file.append(row)
            if self.experiment:
                self.experiment.log(row | self._pictures() if "eval/return" in row else row)

    def _pictures(self) -> dict[str, Any]:
        import wandb  # `open_run` has imported it, under the settings that it needs.

        try:
            return {f"pictures/{name}": wandb.Image(figure) for name, figure in self.draw().items()}
        except Exception as error:  # No picture is worth a run.
            log.warning(f"This evaluation has no pictures: {type(error).__name__}: {error}")
            return {}

    def note_preemption(self) -> None:
        if self.experiment and sweep_trial() and not self.experiment.offline:
            requeue_trial(self.experiment)

    def finalize(self, status: str) -> None:
        if self.experiment:
            run, self.experiment = self.experiment, None
            run.finish(exit_code=int(status != "success"))
