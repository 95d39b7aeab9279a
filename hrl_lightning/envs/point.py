"""A velocity-controlled point in a maze: a cheap stand-in for the ant."""

import numpy as np

from hrl_lightning.envs.mazes import CELL, WALL, Maze

RADIUS = 0.5


class Points:
    """`count` points. An action is a velocity in units a step; a point slides along the walls that it meets."""

    threaded = False
    action_limit = np.ones(2, np.float32)

    def __init__(self, maze: Maze, count: int) -> None:
        self.state = np.zeros((count, 4))
        self._position, self._velocity = self.state[:, :2], self.state[:, 2:]
        self._walls = maze.cells(WALL)

    def reset(self, index: int, rng: np.random.Generator) -> None:
        self._position[index] = rng.uniform(-0.1, 0.1, 2)
        self._velocity[index] = 0.0

    def step(self, actions: np.ndarray) -> None:
        self._velocity[:] = np.clip(actions, -self.action_limit, self.action_limit)
        for axis in range(2):
            moved = self._position.copy()
            moved[:, axis] += self._velocity[:, axis]
            blocked = (np.abs(moved[:, None] - self._walls) < CELL / 2 + RADIUS).all(2).any(1)
            self._velocity[blocked, axis] = 0.0
            self._position[:, axis] += self._velocity[:, axis]

    def observe(self) -> np.ndarray:
        return self.state

    def outline(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The blocks and limbs that `TopView.draw` takes."""
        return np.empty((0, 2)), np.array([[*self._position[index], *self._position[index], 2 * RADIUS]])
