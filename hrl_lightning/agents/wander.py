"""Exploration for a high level: now and then, hold one random subgoal for several windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hrl_lightning.options import Fraction, NonNegative, PositiveCount


@dataclass(frozen=True, kw_only=True)
class WanderOptions:
    """When to hold a random direction in training, which carries the agent further than independent noise does.

    Args:
        probability: The chance, at each window, of starting to.
        at_goal: That chance near an exploration goal, where new ground is close.
        radius: How near that is.
        windows: The most windows for which a direction is held.
    """

    probability: Fraction = 0.0
    at_goal: Fraction = 0.0
    radius: NonNegative = 3.0
    windows: PositiveCount = 10


class Wander:
    """Each environment's held direction, on the edge of the ±1 box, and the windows for which it still holds."""

    def __init__(self, options: WanderOptions, num_envs: int, size: int, rng: np.random.Generator) -> None:
        self.options, self._rng = options, rng
        self.directions = np.zeros((num_envs, size), np.float32)
        self.windows_left = np.zeros(num_envs, np.int64)

    def advance(self, choosing: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Which of the environments that start a window wander in it. `distance` is to an exploration goal."""
        chance = np.where(distance < self.options.radius, self.options.at_goal, self.options.probability)
        starting = choosing & (self.windows_left == 0) & (self._rng.random(len(chance)) < chance)
        directions = self._rng.standard_normal(self.directions[starting].shape)
        self.directions[starting] = directions / np.abs(directions).max(1, keepdims=True)
        self.windows_left[starting] = self._rng.integers(self.options.windows, size=len(directions)) + 1
        wandering = choosing & (self.windows_left > 0)
        self.windows_left -= wandering
        return wandering

    def state_dict(self) -> dict[str, Any]:
        return {"directions": self.directions.copy(), "windows_left": self.windows_left.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.directions[:], self.windows_left[:] = state["directions"], state["windows_left"]
