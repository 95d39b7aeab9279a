"""Whole evaluation episodes, kept for pictures, videos and files."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from hrl_lightning.data.rollout import Step


class Episode(NamedTuple):
    """An episode of T steps, in the agent's own view: flat observations, and actions within ±1 or as indices."""

    number: int
    seed: int
    total_reward: float
    terminated: bool  # Or else it was cut short.
    obs: np.ndarray  # [T + 1, size], or no columns if they are images that were not kept
    state: np.ndarray  # [T, size], the policy's
    action: np.ndarray  # [T, size]
    reward: np.ndarray  # [T]


class Recorder:
    """Keeps an evaluation's first `count` episodes, and the returns of all. Images take much memory."""

    def __init__(self, count: int, keep_images: bool = False) -> None:
        self.count, self.keep_images = count, keep_images
        self.episodes: list[Episode] = []
        self.returns = np.empty(0)
        self._steps: defaultdict[int, list[tuple[np.ndarray, ...]]] = defaultdict(list)
        self._first_obs: dict[int, np.ndarray] = {}
        self._terminated: dict[int, bool] = {}

    def add(self, step: Step[np.ndarray], playing: np.ndarray, first: int, images: bool) -> None:
        """Environment i, while it is `playing`, is in episode `first` + i."""
        columns = slice(0 if images and not self.keep_images else None)
        for env in np.flatnonzero(playing[: max(self.count - first, 0)]).tolist():
            self._first_obs.setdefault(first + env, step.obs[env, columns])
            row = step.next_obs[env, columns], step.state[env], step.action[env], step.reward[env]
            self._terminated[first + env] = bool(step.terminated[env])
            self._steps[first + env].append(tuple(map(np.copy, row)))

    def close(self, seeds: np.ndarray, returns: np.ndarray) -> None:
        self.returns, self.episodes = returns, []
        for number in sorted(self._steps):
            next_obs, *others = map(np.stack, zip(*self._steps.pop(number), strict=True))
            obs = np.concatenate([self._first_obs.pop(number)[None], next_obs])
            outcome = float(returns[number]), self._terminated[number]
            self.episodes.append(Episode(number, int(seeds[number]), *outcome, obs, *others))
