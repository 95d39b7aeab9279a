"""Learning from an environment's pictures."""

from typing import Any

import cv2
import gymnasium
import numpy as np


class FrameDifference(gymnasium.ObservationWrapper[np.ndarray, Any, Any]):
    """Observes half the difference of two successive rendered frames, in grey. It is zero as an episode starts.

    Args:
        env: An environment whose `render_mode` is "rgb_array".
        shape: The height and width that frames are shrunk to.
        rows: The first and the end of the rendered rows that are kept; all by default.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], shape: tuple[int, int], rows: tuple[int, int] | None = None):
        super().__init__(env)
        if env.render_mode != "rgb_array":
            raise ValueError("it needs frames. Set model.env_kwargs.render_mode to rgb_array.")
        if len(shape) != 2 or min(shape) < 1:
            raise ValueError(f"shape is a height and a width, got {shape}.")
        self.observation_space = gymnasium.spaces.Box(-127, 127, tuple(shape), np.int8)
        self._size, self._rows = (shape[1], shape[0]), slice(*rows or [None])
        self._previous: np.ndarray | None = None

    def reset(self, **kwargs: Any) -> Any:
        self._previous = None
        return super().reset(**kwargs)

    def observation(self, observation: Any) -> np.ndarray:
        grey = cv2.cvtColor(np.asarray(self.env.render())[self._rows], cv2.COLOR_RGB2GRAY)
        frame = (cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA) // 2).astype(np.int8)
        difference, self._previous = frame - (frame if self._previous is None else self._previous), frame
        return difference
