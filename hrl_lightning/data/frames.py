"""The replay for images."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from hrl_lightning.data.replay import Replay


class FrameReplay(Replay):
    """A replay of steps that stores each frame once, and rebuilds `obs` and `next_obs` when they are taken.

    An observation is its episode's latest `stack` frames, padded with the first. Each step stores the frame that it
    led to, and the first frames of episodes are kept aside.
    """

    def __init__(self, capacity: int, example: Mapping[str, np.ndarray], streams: int, option: str, stack: int) -> None:
        super().__init__(capacity, self._without_frames(example, np.zeros(1, np.int16)), streams, option)
        self.stack, self._newest = stack, slice(-example["obs"].shape[1] // stack, None)
        # Longer than the ring of steps, since the oldest step looks back.
        self._frames = Replay(self.capacity + stack * streams, {"frame": example["obs"][:, self._newest]}, 1, option)
        self._first_frames: dict[int, np.ndarray] = {}  # By the row that starts the episode, oldest first.
        self.nbytes += self._frames.nbytes

    @staticmethod
    def _without_frames(rows: Mapping[str, np.ndarray], age: np.ndarray) -> dict[str, np.ndarray]:
        """`age` counts the episode's earlier steps, as far as a stack reaches."""
        return {name: column for name, column in rows.items() if name not in ("obs", "next_obs")} | {"age": age}

    def add(self, rows: Mapping[str, np.ndarray]) -> None:
        previous = np.arange(self.added - self.streams, self.added)
        starting = self.take("ended", previous) | (previous < 0)
        age = np.where(starting, 0, np.minimum(self.take("age", previous) + 1, self.stack))
        for stream in np.flatnonzero(starting).tolist():
            self._first_frames[self.added + stream] = rows["obs"][stream, self._newest].copy()
        super().add(self._without_frames(rows, age))
        self._frames.add({"frame": rows["next_obs"][:, self._newest]})
        while (oldest := next(iter(self._first_frames), self.added)) < self.added - self._frames.capacity:
            del self._first_frames[oldest]

    def take(self, name: str, rows: np.ndarray, device: torch.device | None = None) -> Any:
        if name not in ("obs", "next_obs"):
            return super().take(name, rows, device)
        flat, steps_back = rows.ravel(), np.arange(self.stack)[::-1] + (name == "obs")
        frames = self._frames.take("frame", flat[:, None] - self.streams * steps_back, device)
        age = self.take("age", flat)
        for index, place in np.argwhere(steps_back > age[:, None]).tolist():
            first = self._first_frames[flat[index] - self.streams * int(age[index])]
            frames[index, place] = torch.from_numpy(first) if device else first
        return frames.reshape(*rows.shape, -1)

    def state_dict(self) -> dict[str, Any]:
        first = {"rows": list(self._first_frames), "frames": np.array(list(self._first_frames.values()))}
        return super().state_dict() | {"frames": self._frames.state_dict(), "first": first}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._frames.load_state_dict(state["frames"])
        self._first_frames = dict(zip(state["first"]["rows"], map(np.copy, state["first"]["frames"]), strict=True))
