"""The layouts and goals of the navigation tasks (Nachum et al. 2018, appendix B)."""

from dataclasses import dataclass

import numpy as np

EPISODE_STEPS = 500
CELL = 8.0
HEIGHT = 4.0
WALL, FREE, START, BLOCK, CHASM = "#", ".", "S", "B", "~"


@dataclass(frozen=True)
class Maze:
    """A grid of cells drawn with y pointing up, and the goals that are set in it."""

    layout: str
    evaluation_goal: tuple[float, ...]
    goal_range: tuple[float, float] | None = None
    """Training goals are uniform on this range in each dimension; None trains on the evaluation goal."""

    def cells(self, kinds: str) -> np.ndarray:
        """Centres (x, y) of the cells of these kinds, with the start cell at the origin."""
        grid = np.array([list(row) for row in reversed(self.layout.split())]).T
        return CELL * (np.argwhere(np.isin(grid, list(kinds))) - np.argwhere(grid == START))

    @property
    def elevated(self) -> bool:
        """A maze with a chasm stands on platforms."""
        return CHASM in self.layout

    def draw_goal(self, rng: np.random.Generator) -> np.ndarray:
        if self.goal_range is None:
            return np.array(self.evaluation_goal)
        return rng.uniform(*self.goal_range, size=len(self.evaluation_goal))


MAZES = {
    "maze": Maze(
        """
        #####
        #...#
        ###.#
        #S..#
        #####
        """,
        evaluation_goal=(0.0, 16.0),
        goal_range=(-4.0, 20.0),
    ),
    "push": Maze(
        """
        #####
        ##.##
        #.B.#
        #.S##
        #####
        """,
        evaluation_goal=(0.0, 19.0),
    ),
    "fall": Maze(
        """
        ####
        #..#
        #~~#
        #.B#
        #S.#
        ####
        """,
        evaluation_goal=(0.0, 27.0, 4.5),
    ),
}
