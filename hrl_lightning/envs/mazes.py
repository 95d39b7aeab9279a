"""The layouts and goals of the navigation tasks (Nachum et al. 2018, appendix B)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

EPISODE_STEPS = 500
CELL = 8.0
HEIGHT = 4.0
SUCCESS_DISTANCE = 5.0
WALL, FREE, START, BLOCK, CHASM, GOAL = "#", ".", "S", "B", "~", "G"


@dataclass(frozen=True)
class Maze:
    """A grid of cells drawn with y pointing up, and the goals that are set in it."""

    layout: str
    evaluation_goal: tuple[float, ...]
    goal_range: tuple[float, float] | None = None
    """Training goals are uniform on this range in each dimension; None trains on the evaluation goal."""

    @classmethod
    def from_text(cls, text: str) -> Self:
        """A maze whose one goal is the centre of the cell marked G."""
        rows = text.split()
        if len({len(row) for row in rows}) != 1:
            raise ValueError(f"A layout's rows must be of one length, not {[len(row) for row in rows]}.")
        if unknown := set("".join(rows)) - {WALL, FREE, START, BLOCK, CHASM, GOAL}:
            raise ValueError(f"A layout is made of # . S G B and ~, not {' '.join(sorted(unknown))}.")
        if text.count(START) != 1 or text.count(GOAL) != 1:
            raise ValueError("A layout needs one start, S, and one goal, G.")
        if set(rows[0] + rows[-1] + "".join(row[0] + row[-1] for row in rows)) != {WALL}:
            raise ValueError("A layout needs a wall, #, all round.")
        [goal] = cls(text, ()).cells(GOAL).tolist()
        return cls(text.replace(GOAL, FREE), (*goal, HEIGHT + 0.5) if CHASM in text else (*goal,))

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
