"""A puddle world whose actions are plans, after Dulac-Arnold et al. 2015."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

SIZE, PLAN_MOVES, PUDDLES = 50, 20, 12
VIEW = PLAN_MOVES + 1
GOAL, GOAL_REWARD = (SIZE - 1, SIZE - 1), 250
DRY, WET, PATH = (240, 240, 240), (120, 170, 230), (200, 50, 40)
CELL_PIXELS = 8


class PuddlePlanEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """Crosses a grid from corner to corner, by plans of 20 moves: each 0 for down or 1 for right.

    It observes its row and column over 49, then the 21 × 21 cells from its own on: 1 if wet, and -1 beyond the edge.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012

    def __init__(self, map_seed: int = 0, render_mode: str | None = None) -> None:
        self.observation_space = spaces.Box(-1, 1, (2 + VIEW * VIEW,), np.float32)
        self.action_space = spaces.MultiDiscrete([2] * PLAN_MOVES)
        self.render_mode = render_mode
        rng = np.random.default_rng(map_seed)
        centres, radii = rng.uniform(0, SIZE - 1, (PUDDLES, 2)), rng.uniform(3, 7, PUDDLES)
        cells = np.indices((SIZE, SIZE)).transpose(1, 2, 0)
        self.wet = (np.linalg.norm(cells[:, :, None] - centres, axis=3) <= radii).any(2)
        self.costs = np.where(self.wet, 3, 1)
        self._seen = np.pad(self.wet.astype(np.float32), (0, PLAN_MOVES), constant_values=-1)
        self.path = [(0, 0)]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self.path = [(0, 0)]
        return self._observe(), {}

    def step(self, action: np.ndarray) -> Any:
        moves = np.asarray(action).tolist()
        if np.shape(action) != (PLAN_MOVES,) or not set(moves) <= {0, 1}:
            raise ValueError(f"A plan is {PLAN_MOVES} moves, each 0 for down or 1 for right; got {action}.")
        (row, column), cost = self.path[-1], 0
        for right in map(int, moves):
            row, column = min(row + 1 - right, SIZE - 1), min(column + right, SIZE - 1)
            self.path.append((row, column))
            cost += self.costs.item(row, column)
            if arrived := (row, column) == GOAL:
                break
        return self._observe(), float(GOAL_REWARD * arrived - cost), arrived, False, {"is_success": arrived}

    def _observe(self) -> np.ndarray:
        row, column = self.path[-1]
        view = self._seen[row : row + VIEW, column : column + VIEW]
        return np.concatenate([[row / (SIZE - 1), column / (SIZE - 1)], view.ravel()], dtype=np.float32)

    def best_return(self) -> float:
        """The return of the best plans, by dynamic programming."""
        to_go = np.full((SIZE + 1, SIZE + 1), np.inf)  # The cost of entering a cell, and of the best way on from it.
        for row, column in reversed(list(np.ndindex(SIZE, SIZE))):
            onward = 0 if (row, column) == GOAL else min(to_go[row + 1, column], to_go[row, column + 1])
            to_go[row, column] = self.costs[row, column] + onward
        return float(GOAL_REWARD - min(to_go[1, 0], to_go[0, 1]))

    def render(self) -> Any:
        picture = np.where(self.wet[..., None], WET, DRY).astype(np.uint8)
        picture[*zip(*self.path, strict=True)] = PATH
        return picture.repeat(CELL_PIXELS, 0).repeat(CELL_PIXELS, 1) if self.render_mode else None
