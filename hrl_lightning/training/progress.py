"""Progress in environment steps: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30
_COUNTS = "{n_fmt}/{total_fmt} steps [{elapsed} so far, {remaining} left, {rate_fmt}{postfix}]"


class StepProgress(ProgressBar):
    def __init__(self) -> None:
        super().__init__()
        self._enabled, self._terminal = True, sys.stdout.isatty()
        self._bar: Any = None

    def enable(self) -> None:
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False

    def on_train_start(self, trainer: Trainer, agent: Any) -> None:
        self._start = self._printed_at = time.monotonic()
        self._evaluation = ""
        self._style: dict[str, Any] = {
            "total": agent.clock.round_up(agent.total_steps),
            "initial": agent.clock.steps,
            "unit": " steps",
            "unit_scale": True,
        }

    def on_train_batch_end(self, trainer: Trainer, agent: Any, *_: Any) -> None:
        if self._terminal or time.monotonic() - self._printed_at >= SECONDS_BETWEEN_LINES:
            self._show(agent.clock.steps)

    def on_train_epoch_start(self, trainer: Trainer, agent: Any) -> None:
        self._show_evaluation(trainer, agent)  # The last epoch's, which ran after `on_train_epoch_end`.

    def on_train_end(self, trainer: Trainer, agent: Any) -> None:
        self._show_evaluation(trainer, agent)
        self._close()

    def on_exception(self, trainer: Trainer, agent: Any, exception: BaseException) -> None:
        self._close()

    def _show_evaluation(self, trainer: Trainer, agent: Any) -> None:
        scores = trainer.progress_bar_metrics
        shown = [f"{name} {scores[f'eval/{name}']:.2f}" for name in ("success", "return") if f"eval/{name}" in scores]
        if shown:
            self._evaluation = "eval " + ", ".join(shown)
            self._show(agent.clock.steps)

    def _show(self, steps: int) -> None:
        if not self._enabled:
            return
        if self._terminal:
            if self._bar is None:
                layout = "{percentage:3.0f}%|{bar}| " + _COUNTS
                self._bar = tqdm(file=sys.stdout, smoothing=0, dynamic_ncols=True, bar_format=layout, **self._style)
            self._bar.postfix = self._evaluation
            self._bar.update(steps - self._bar.n)
        else:
            self._printed_at = time.monotonic()
            elapsed = self._printed_at - self._start
            line = tqdm.format_meter(
                steps, elapsed=elapsed, bar_format=_COUNTS, postfix=self._evaluation, **self._style
            )
            print(line, flush=True)

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
