"""A maze seen from above, drawn without OpenGL."""

from typing import Any

import cv2
import numpy as np

from hrl_lightning.envs.mazes import CELL, CHASM, SUCCESS_DISTANCE, WALL, Maze

LONGER_SIDE = 480
FLOOR, BODY, GOAL, BLOCK = (245, 243, 238), (150, 85, 20), (40, 160, 80), (215, 80, 70)
COLOURS = {WALL: (85, 90, 100), CHASM: (30, 40, 70)}


class TopView:
    """`extent` is the left, right, bottom and top of the picture, which shows only a rim of the outer walls."""

    def __init__(self, maze: Maze) -> None:
        walls = maze.cells(WALL)
        (left, bottom), (right, top) = walls.min(0) + CELL / 4, walls.max(0) - CELL / 4
        self.extent, self.scale = (left, right, bottom, top), LONGER_SIDE / max(right - left, top - bottom)
        width, height = self.pixel((right, bottom))
        self.background = np.full((height, width, 3), FLOOR, np.uint8)
        for kind, colour in COLOURS.items():
            for centre in maze.cells(kind):
                self.square(self.background, centre, colour)

    def pixel(self, point: Any) -> tuple[int, int]:
        return round((point[0] - self.extent[0]) * self.scale), round((self.extent[3] - point[1]) * self.scale)

    def square(self, picture: np.ndarray, centre: np.ndarray, colour: tuple[int, int, int]) -> None:
        cv2.rectangle(picture, self.pixel(centre - CELL / 2), self.pixel(centre + CELL / 2), colour, cv2.FILLED)

    def draw(self, goal: np.ndarray, blocks: np.ndarray, limbs: np.ndarray) -> np.ndarray:
        """blocks: [count, 2], their centres. limbs: [count, 5], each one's two ends and its width."""
        picture = self.background.copy()
        for centre in blocks:
            self.square(picture, centre, BLOCK)
        cv2.circle(picture, self.pixel(goal), round(SUCCESS_DISTANCE * self.scale), GOAL, 1, cv2.LINE_AA)
        cv2.drawMarker(picture, self.pixel(goal), GOAL, cv2.MARKER_STAR, 16, 2, cv2.LINE_AA)
        for limb in limbs:
            width = max(round(limb[4] * self.scale), 1)
            cv2.line(picture, self.pixel(limb[:2]), self.pixel(limb[2:4]), BODY, width, cv2.LINE_AA)
        return picture
