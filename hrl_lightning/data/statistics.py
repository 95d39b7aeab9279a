"""Averages and timers for the logs. None of this affects training."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric

EPISODE_FIELDS = ("return", "length", "success", "distance")


class EpisodeStatistics(Metric):
    """Means of `EPISODE_FIELDS` over whole episodes and over all ranks. NaN marks a field that the task lacks."""

    full_state_update = False
    totals: torch.Tensor
    counts: torch.Tensor

    def __init__(self) -> None:
        super().__init__(compute_with_cache=False)
        for name in ("totals", "counts"):
            self.add_state(name, torch.zeros(len(EPISODE_FIELDS)), dist_reduce_fx="sum", persistent=True)

    def update(self, episodes: np.ndarray) -> None:
        """episodes: [count, fields]."""
        self.totals += torch.from_numpy(np.nansum(episodes, 0)).to(self.totals)
        self.counts += torch.from_numpy((~np.isnan(episodes)).sum(0)).to(self.counts)

    def compute(self) -> tuple[torch.Tensor, torch.Tensor]:
        # Some tasks report only their successes, so a field that any episode had is averaged over all of them.
        return (self.totals / self.counts.max()).where(self.counts > 0, torch.nan), self.counts.max()

    def drain(self, prefix: str) -> tuple[dict[str, float], int]:
        """The means since the last call, by their logged names; and how many episodes they are of."""
        self.update(np.empty((0, len(EPISODE_FIELDS))))  # This rank may have ended no episode.
        means, count = self.compute()
        self.reset()
        named = zip(EPISODE_FIELDS, means.tolist(), strict=True)
        return {f"{prefix}/{name}": mean for name, mean in named if not np.isnan(mean)}, int(count)


class Averages:
    """Means of named values, such as losses, between two log rows."""

    def __init__(self) -> None:
        self._sums: dict[str, tuple[float, int]] = {}

    def add(self, name: str, value: float, count: int = 1) -> None:
        """Add the sum of `count` values."""
        total, earlier = self._sums.get(name, (0.0, 0))
        self._sums[name] = total + value, earlier + count

    def drain(self) -> dict[str, float]:
        sums, self._sums = self._sums, {}
        return {name: total / count for name, (total, count) in sums.items() if count}

    def state_dict(self) -> dict[str, Any]:
        return dict(self._sums)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._sums = dict(state)


class Stopwatch:
    """Seconds spent in each activity and in all, over every process that has worked on a run."""

    def __init__(self) -> None:
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._origin = time.perf_counter()

    @contextmanager
    def __call__(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[activity] += time.perf_counter() - start

    def state_dict(self) -> dict[str, float]:
        return {"elapsed": time.perf_counter() - self._origin, **self._seconds}

    def load_state_dict(self, state: dict[str, float]) -> None:
        self._seconds.update(state)
        self._origin = time.perf_counter() - self._seconds.pop("elapsed")
