"""The replay of a high level."""

from typing import Any

import numpy as np

from hrl_lightning.data.replay import Replay, Segment


class Windows(Replay):
    """Rows of segments, each linked to the one that followed it in its episode."""

    def __init__(self, capacity: int, example: Segment[np.ndarray], num_envs: int, option: str) -> None:
        super().__init__(capacity, example._asdict() | {"following": np.zeros(1, np.int64)}, option=option)
        self._open = np.full(num_envs, -1)  # Each environment's latest row, while its episode goes on.

    def append(self, windows: Segment[np.ndarray], envs: np.ndarray, ended: np.ndarray) -> None:
        """Add a window for each of `envs`. `ended` says which of them close an episode."""
        rows, previous = self.added + np.arange(len(envs)), self._open[envs]
        self.add(windows._asdict() | {"following": rows})  # A row with no successor follows itself.
        stored = previous >= self.added - len(self)
        self.columns["following"][previous[stored] % self.capacity] = rows[stored]
        self._open[envs] = np.where(ended, -1, rows)

    def chains(self, first: np.ndarray, length: int) -> Segment[np.ndarray]:
        """`length` successive windows from each row in `first`, chain after chain. Padding has no valid step."""
        links = [first]
        for _ in range(length - 1):
            links.append(self.take("following", links[-1]))
        rows = np.stack(links, 1)
        windows = Segment(*(self.take(name, rows.ravel()) for name in Segment._fields))
        windows.valid[np.diff(rows, prepend=-1).ravel() == 0] = False
        return windows

    def end_episodes(self) -> None:
        self._open[:] = -1

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"open": self._open.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._open[:] = state["open"]
