"""The view that agents have of an environment: observations as flat rows, and actions within ±1 or as indices."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatdim

from hrl_lightning.errors import ConfigError

GOAL_PATHS = (("achieved_goal",), ("desired_goal",))
MIN_IMAGE_SIDE = 16

Path = tuple[str | int, ...]
Constant = Callable[[Any], Any]
"""Turns an array into the kind that the other arguments are, so that an export converts tensors by the same code."""


class Part(NamedTuple):
    """Where one array of an observation lies in a row."""

    columns: slice
    image: tuple[int, int, int, int] | None  # Its frames, height, width and colours, if it is one.
    peak: float  # The bound of a part made of bytes, which networks divide it by; else 1.


class Spaces:
    """Converts between an environment's values and rows of [state, achieved goal, desired goal].

    Without goals, the last two are empty. Rows are float32, but those of a lone image of bytes stay bytes.
    """

    def __init__(self, observation: Space[Any], action: Space[Any]) -> None:
        self.observation, self.action = observation, action
        self._leaves = _leaves(observation)
        self.goal_size = 0
        if set(GOAL_PATHS) <= self._leaves.keys():
            self._leaves |= {path: self._leaves.pop(path) for path in GOAL_PATHS}
            self.goal_size = flatdim(self._leaves[GOAL_PATHS[1]])
        self._flatteners = [*map(_flattener, self._leaves.values())]
        self.size, self.parts = 0, []
        for leaf in self._leaves.values():
            self.parts.append(Part(slice(self.size, self.size + flatdim(leaf)), _image(leaf), _peak(leaf)))
            self.size += flatdim(leaf)
        self.has_images = any(part.image for part in self.parts)
        self.is_image = self.has_images and len(self.parts) == 1
        self.dtype = leaf.dtype if self.is_image and leaf.dtype.itemsize == 1 else np.dtype(np.float32)
        self.state_size = self.size - 2 * self.goal_size
        self.achieved = slice(self.state_size, self.state_size + self.goal_size)
        self.desired = slice(self.state_size + self.goal_size, self.size)

        self.choices = 0
        """How many actions a `Discrete` space has; 0 for any other."""
        self.levels: list[int] = []
        """How many values each index of an action can take; empty if actions are continuous."""
        if isinstance(action, Discrete | MultiDiscrete):
            self.levels = np.ravel(action.n if isinstance(action, Discrete) else action.nvec).tolist()
            self.choices, self.action_size = self.levels[0] if isinstance(action, Discrete) else 0, len(self.levels)
        elif isinstance(action, Box) and action.is_bounded() and np.issubdtype(action.dtype, np.floating):
            self.action_size = flatdim(action)
            self.action_radius = (action.high - action.low) / 2
            self._action_centre = (action.high + action.low) / 2
        else:
            raise ConfigError(
                "model.env_id: actions must be Discrete, MultiDiscrete, or continuous with finite bounds, not "
                f"{action}. Convert them in model.env_wrappers."
            )

    def require_discrete_actions(self) -> None:
        if not self.choices:
            raise ConfigError(
                f"model.env_id: this algorithm needs Discrete actions, not {self.action}. "
                "Choose another algorithm, or convert the actions in model.env_wrappers."
            )

    def require_continuous_actions(self) -> None:
        if self.levels:
            raise ConfigError(
                f"model.env_id: this algorithm needs continuous actions, not {self.action}. "
                "Choose another algorithm, or convert the actions in model.env_wrappers."
            )

    def require_vectors(self) -> None:
        if self.has_images:
            raise ConfigError(
                "model.env_id: this algorithm takes no images. Choose another algorithm, or convert the "
                "observations in model.env_wrappers, e.g. gymnasium.wrappers.FlattenObservation."
            )

    def is_batch(self, observation: Any) -> bool:
        """Whether this is a batch of observations or a single one; anything else is an error."""
        leading = set()
        for path, leaf in self._leaves.items():
            name = "observation" + "".join(f"[{key!r}]" for key in path)
            try:
                shape = np.shape(_pick(observation, path))
            except LookupError, TypeError:
                raise ValueError(f"There is no {name}. Expected a member of {self.observation}.") from None
            if leaf.shape not in (shape, shape[1:]):
                raise ValueError(f"Expected {name} of shape {leaf.shape} or a batch, got {shape}.")
            leading.add(shape[: len(shape) - len(leaf.shape)])
        if len(leading) > 1:
            raise ValueError(f"The parts of this observation have different batch sizes: {sorted(leading)}.")
        return leading != {()}

    def encode(self, observation: Any) -> np.ndarray:
        """One observation or a batch, as new rows."""
        columns = self.flatten([np.asarray(_pick(observation, path)) for path in self._leaves])
        return np.concatenate(columns, axis=1, dtype=self.dtype, casting="unsafe")

    def flatten(self, leaves: list[Any], constant: Constant = np.asarray) -> list[Any]:
        """Each of an observation's arrays as its columns of the rows."""
        return [flatten(leaf, constant) for leaf, flatten in zip(leaves, self._flatteners, strict=True)]

    def named_leaves(self) -> dict[str, Any]:
        """The space of each of those arrays, as `observation` or, in a Dict or Tuple, `observation.KEY`."""
        return {".".join(map(str, ("observation", *path))): leaf for path, leaf in self._leaves.items()}

    def separate(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Rows as observations, in their own shape if they are one Box, and any goals."""
        state = rows[:, : self.state_size]
        named = {
            "observations": state.reshape(-1, *self.observation.shape) if isinstance(self.observation, Box) else state
        }
        goals = {"achieved_goals": rows[:, self.achieved], "desired_goals": rows[:, self.desired]}
        return named | goals if self.goal_size else named

    def decode(self, actions: np.ndarray) -> np.ndarray:
        """Rows within ±1, or of indices, as a batch of actions that the environment accepts."""
        return self.scale(actions).astype(self.action.dtype, copy=False)

    def scale(self, actions: Any, constant: Constant = np.asarray) -> Any:
        space: Any = self.action
        actions = actions.reshape(-1, *space.shape)
        if self.levels:
            return actions + constant(space.start)
        scaled = constant(self._action_centre) + constant(self.action_radius) * actions
        return scaled.clip(constant(space.low), constant(space.high))

    def goal_distance(self, rows: np.ndarray) -> np.ndarray:
        offset = rows[..., self.achieved] - rows[..., self.desired]
        return np.sqrt(np.einsum("...i,...i", offset, offset))

    def describe(self) -> dict[str, Any]:
        return {"observation": _describe(self.observation), "action": _describe(self.action)}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls(_rebuild(description["observation"]), _rebuild(description["action"]))


def _leaves(space: Space[Any], path: Path = ()) -> dict[Path, Any]:
    """The arrays that an observation is made of, by the keys that lead to each."""
    if isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        return {path: space}
    if not isinstance(space, Dict | Tuple):
        raise ConfigError(
            f"model.env_id: observations must be made of arrays of a fixed shape, not {space}. "
            "Convert or drop it in model.env_wrappers, e.g. gymnasium.wrappers.FilterObservation."
        )
    children = space.items() if isinstance(space, Dict) else enumerate(space)
    return {full: leaf for key, child in children for full, leaf in _leaves(child, (*path, key)).items()}


def _pick(observation: Any, path: Path) -> Any:
    return functools.reduce(operator.getitem, path, observation)


def _flattener(leaf: Any) -> Callable[[Any, Constant], Any]:
    """Turns one value or a batch into rows; discrete values become one-hot."""
    width = int(np.prod(leaf.shape))
    if isinstance(leaf, Box | MultiBinary):
        return functools.partial(_as_rows, width)
    counts = np.ravel(leaf.n if isinstance(leaf, Discrete) else leaf.nvec)
    levels = np.concatenate([np.arange(count) + start for count, start in zip(counts, leaf.start.flat, strict=True)])
    return functools.partial(_one_hot, width, np.arange(width).repeat(counts), levels)


def _as_rows(width: int, values: Any, constant: Constant) -> Any:
    return values.reshape(-1, width)


def _one_hot(width: int, owners: np.ndarray, levels: np.ndarray, values: Any, constant: Constant) -> Any:
    return values.reshape(-1, width)[:, constant(owners)] == constant(levels)


def _image(leaf: Any) -> tuple[int, int, int, int] | None:
    """Reads a shape as [frames or channels,] height, width[, colours]. Small grids count as vectors."""
    shape = leaf.shape if len(leaf.shape) > 2 and leaf.shape[-1] < min(leaf.shape[-3:-1]) else (*leaf.shape, 1)
    if len(shape) < 3 or min(shape[-3:-1]) < MIN_IMAGE_SIDE:
        return None
    *leading, height, width, colours = shape
    return int(np.prod(leading)), height, width, colours


def _peak(leaf: Any) -> float:
    return max(float(leaf.high.max()), 1.0) if isinstance(leaf, Box) and leaf.dtype.itemsize == 1 else 1.0


def _describe(space: Any) -> dict[str, Any]:
    if isinstance(space, Dict):
        return {"parts": [(key, _describe(part)) for key, part in space.items()]}
    if isinstance(space, Tuple):
        return {"items": [*map(_describe, space)]}
    if isinstance(space, Discrete):
        return {"n": int(space.n), "start": int(space.start)}
    if isinstance(space, MultiDiscrete):
        return {"nvec": space.nvec, "start": space.start}
    if isinstance(space, MultiBinary):
        return {"bits": space.n}
    return {"low": space.low, "high": space.high}


def _rebuild(description: dict[str, Any]) -> Space[Any]:
    if "parts" in description:
        return Dict([(key, _rebuild(part)) for key, part in description["parts"]])
    if "items" in description:
        return Tuple(map(_rebuild, description["items"]))
    if "n" in description:
        return Discrete(**description)
    if "nvec" in description:
        return MultiDiscrete(**description)
    if "bits" in description:
        return MultiBinary(description["bits"])
    return Box(**description, dtype=description["low"].dtype)
