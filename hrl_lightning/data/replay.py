"""The replay buffer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from hrl_lightning.data.device_copy import DeviceCopy
from hrl_lightning.data.memory import memory_limit
from hrl_lightning.errors import ConfigError


class Segment[Array](NamedTuple):
    """Up to n successive steps of one episode in each of B rows. A short row repeats its last step as padding."""

    obs: Array  # [B, size], before the first step
    state: Array  # [B, size], the policy's state as it took the first step
    action: Array  # [B, n, size]
    reward: Array  # [B, n]
    next_obs: Array  # [B, n, size]
    valid: Array  # [B, n], false for padding
    terminated: Array  # [B]


class Replay:
    """A preallocated ring of rows with named columns.

    Args:
        capacity: The number of rows, rounded up to a multiple of `streams`.
        example: Rows that give each column's shape and type.
        streams: How many environments' steps are interleaved: row i + streams follows row i in time.
        option: The option to name if the rows do not fit in memory.
    """

    def __init__(
        self, capacity: int, example: Mapping[str, np.ndarray], streams: int = 1, option: str = "replay_size"
    ) -> None:
        self.capacity, self.streams = -(-capacity // streams) * streams, streams
        self.added = 0
        self._copy: DeviceCopy | None = None
        self.option, self.nbytes = option, self.capacity * sum(rows[0].nbytes for rows in example.values())
        check_memory([self])
        self.columns = {name: np.zeros((self.capacity, *rows.shape[1:]), rows.dtype) for name, rows in example.items()}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, rows: Mapping[str, np.ndarray]) -> None:
        count = len(next(iter(rows.values())))
        start = self.added % self.capacity
        wraps = start + count > self.capacity
        where = np.arange(start, start + count) % self.capacity if wraps else slice(start, start + count)
        for name, column in self.columns.items():
            column[where] = rows[name]
        self.added += count

    def draw(self, count: int, rng: np.random.Generator, half_life: float | None = None) -> np.ndarray:
        """Row numbers, which run in the order that rows were added. Drawn alike, or by 2^(-age / `half_life`)."""
        if half_life is None:
            return rng.integers(self.added - len(self), self.added, count)
        rate = np.log(2) / half_life
        ages = -np.log1p(rng.random(count) * np.expm1(-rate * len(self))) / rate
        return self.added - 1 - ages.astype(np.int64).clip(max=len(self) - 1)

    def take(self, name: str, rows: np.ndarray, device: torch.device | None = None) -> Any:
        """An array or, given a device, a tensor from the copy that is kept there."""
        if device is None:
            return self.columns[name].take(rows % self.capacity, axis=0)
        self._copy = self._copy or DeviceCopy(self.columns, device)
        return self._copy.take(name, rows, self.added)

    def segments(
        self, first: np.ndarray, length: int, last_obs_only: bool = False, device: torch.device | None = None
    ) -> Segment[Any]:
        """In a replay of steps, those from the rows `first` on, cut at an end, a termination and the newest step."""
        rows = first[:, None] + self.streams * np.arange(length)
        valid = rows < self.added
        if length > 1:
            stops = self.take("ended", rows[:, :-1]) | self.take("terminated", rows[:, :-1])
            valid[:, 1:] &= ~np.logical_or.accumulate(stops, axis=1)
            rows = np.maximum.accumulate(rows * valid, axis=1)
        return Segment(
            obs=self.take("obs", first, device),
            state=self.take("state", first, device),
            action=self.take("action", rows, device),
            reward=self.take("reward", rows, device),
            next_obs=self.take("next_obs", rows[:, -1:] if last_obs_only else rows, device),
            valid=valid,
            terminated=self.take("terminated", rows[:, -1]),
        )

    def end_episodes(self) -> None:
        """In a replay of steps, truncate every stream's episode at its newest step."""
        if "ended" in self.columns and self.added:
            self.columns["ended"][np.arange(self.added - self.streams, self.added) % self.capacity] = True

    def state_dict(self) -> dict[str, Any]:
        return {"added": self.added, "columns": {name: rows[: len(self)] for name, rows in self.columns.items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.added, self._copy = state["added"], None
        for name, column in self.columns.items():
            column[: len(self)] = state["columns"][name]


def check_memory(replays: list[Replay], ranks: int = 1) -> None:
    """Refuse replays that would outgrow memory later: the system hands out their pages only as they fill."""
    needed, limit = ranks * sum(replay.nbytes for replay in replays), memory_limit()
    if needed > limit:
        largest = max(replays, key=lambda replay: replay.nbytes)
        raise ConfigError(
            f"model.{largest.option}: with {largest.capacity:,} rows, replay needs {needed / 1e9:,.1f} GB in all, and "
            f"there are {limit / 1e9:.1f} GB of memory. Lower it to well under {largest.capacity * limit // needed:,}."
        )
