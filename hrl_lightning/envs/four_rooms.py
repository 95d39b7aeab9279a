"""The four rooms of the option-critic paper (Bacon et al. 2017, section 5.1)."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

LAYOUT = """
    #############
    #.....#.....#
    #.....#.....#
    #...........#
    #.....#.....#
    #.....#.....#
    ##.####.....#
    #.....###.###
    #.....#.....#
    #.....#.....#
    #...........#
    #.....#.....#
    #############
"""
GRID = np.array([list(row) for row in LAYOUT.split()])
CELLS = [(row, column) for row, column in np.argwhere(GRID == ".").tolist()]
"""The row and column of each free cell, numbered row by row."""
EAST_DOORWAY = 62
SLIP = 1 / 3
COLOURS = {"#": (64, 64, 64), ".": (240, 240, 240), "G": (40, 170, 80), "A": (40, 90, 220)}
CELL_PIXELS = 24


def _move(cell: int, down: int, right: int) -> int:
    place = (CELLS[cell][0] + down, CELLS[cell][1] + right)
    return CELLS.index(place) if place in CELLS else cell


WAYS = [(-1, 0), (1, 0), (0, -1), (0, 1)]
MOVES = [[_move(cell, *way) for way in WAYS] for cell in range(len(CELLS))]
"""Where up, down, left and right lead from each cell."""
NEIGHBOURS = [[other for other in moves if other != cell] for cell, moves in enumerate(MOVES)]


def best_mean_length(goal: int) -> float:
    """The mean episode length of the best policy, by value iteration."""
    steps, previous = np.zeros(len(CELLS)), np.ones(len(CELLS))
    while np.abs(steps - previous).max() > 1e-9:
        slipped = np.array([steps[cells].mean() for cells in NEIGHBOURS])
        steps, previous = 1 + (1 - SLIP) * steps[MOVES].min(1) + SLIP * slipped, steps
        steps[goal] = 0
    return float(steps.sum() / (len(CELLS) - 1))


class FourRoomsEnv(gymnasium.Env[np.ndarray, Any]):
    """A slippery grid that pays 1 at the goal cell. `reset(options={"goal": cell})` sets it for one episode."""

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, goal: int = EAST_DOORWAY, render_mode: str | None = None) -> None:
        self.observation_space = spaces.Box(0, 1, (len(CELLS),), np.float32)
        self.action_space = spaces.Discrete(4)
        self.render_mode = render_mode
        self.goal = self._usual_goal = _checked(goal)
        self.cell = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self.goal = _checked((options or {}).get("goal", self._usual_goal))
        start = int(self.np_random.integers(len(CELLS) - 1))
        self.cell = start + (start >= self.goal)
        return self._observe(), {}

    def step(self, action: int) -> Any:
        if not 0 <= action < 4:
            raise ValueError(f"An action is 0 to 3, for up, down, left and right; got {action}.")
        draw, neighbours = self.np_random.random() / SLIP, NEIGHBOURS[self.cell]
        self.cell = neighbours[int(draw * len(neighbours))] if draw < 1 else MOVES[self.cell][action]
        arrived = self.cell == self.goal
        return self._observe(), float(arrived), arrived, False, {"is_success": arrived}

    def _observe(self) -> np.ndarray:
        observation = np.zeros(len(CELLS), np.float32)
        observation[self.cell] = 1
        return observation

    def render(self) -> Any:
        grid = GRID.copy()
        grid[CELLS[self.goal]], grid[CELLS[self.cell]] = "G", "A"
        if self.render_mode == "ansi":
            return "\n".join(map("".join, grid))
        picture = np.array([[COLOURS[mark] for mark in row] for row in grid], np.uint8)
        return picture.repeat(CELL_PIXELS, 0).repeat(CELL_PIXELS, 1) if self.render_mode else None


def _checked(goal: Any) -> int:
    if np.ndim(goal) or goal not in range(len(CELLS)):
        raise ValueError(f"The goal is a cell from 0 to {len(CELLS) - 1}, got {goal!r}.")
    return int(goal)
