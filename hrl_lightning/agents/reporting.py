"""Gathers what goes into a row of metrics."""

from typing import Any

import numpy as np
import torch

from hrl_lightning.data.rollout import Episodes
from hrl_lightning.data.statistics import Averages, EpisodeStatistics, Stopwatch


class Report:
    """Episode statistics, averaged values and timings since the last row."""

    def __init__(self, device: torch.device) -> None:
        self.averages, self.stopwatch = Averages(), Stopwatch()
        self._episodes = {kind: EpisodeStatistics().to(device) for kind in ("train", "explore", "abandoned")}
        self._evaluation = EpisodeStatistics().to(device)
        self._last_row, self._ended = (0, 0.0), 0

    def add_episodes(self, episodes: Episodes | None) -> None:
        if episodes is None:
            return
        kinds = np.select([episodes.abandoned, episodes.explored], ["abandoned", "explore"], "train")
        for kind in set(kinds):
            scores = episodes.scores[kinds == kind]
            if kind != "train":
                scores[:, [0, 2]] = np.nan  # The task's return and success are about whole episodes on its own goal.
            self._episodes[kind].update(scores)

    def summarise(self, scores: np.ndarray) -> dict[str, float]:
        """An evaluation's metrics, over all ranks."""
        self._evaluation.update(scores)
        return self._evaluation.drain("eval")[0]

    def row(self, steps: int) -> dict[str, float]:
        seconds = self.stopwatch.state_dict()
        row = {"env_steps": steps} | {f"time/{activity}": total for activity, total in seconds.items()}
        training_seconds = seconds["elapsed"] - seconds.get("eval", 0.0)
        if steps > self._last_row[0]:
            row["time/steps_per_second"] = (steps - self._last_row[0]) / (training_seconds - self._last_row[1])
        self._last_row = steps, training_seconds
        for kind, statistics in self._episodes.items():
            means, count = statistics.drain(kind)
            row, self._ended = row | means, self._ended + count
        return row | {"episodes": self._ended} | self.averages.drain()

    def _parts(self) -> dict[str, Any]:
        return {"averages": self.averages, "stopwatch": self.stopwatch, **self._episodes}

    def state_dict(self) -> dict[str, Any]:
        return {"last_row": self._last_row, "ended": self._ended} | {
            name: dict(part.state_dict()) for name, part in self._parts().items()
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._last_row, self._ended = state["last_row"], state["ended"]
        for name, part in self._parts().items():
            part.load_state_dict(dict(state[name]))
