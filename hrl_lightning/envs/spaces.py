"""The view that agents have of an environment: flat float32 observations, and actions within ±1."""

from typing import Any, Self

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, flatdim

from hrl_lightning.errors import ConfigError

GOAL_KEYS = ("achieved_goal", "desired_goal")


class Spaces:
    """Converts between an environment's values and rows of [state, achieved goal, desired goal].

    Without goals, the last two parts are empty.
    """

    def __init__(self, observation: Space[Any], action: Space[Any]) -> None:
        if not (isinstance(action, Box) and action.is_bounded() and np.issubdtype(action.dtype, np.floating)):
            raise ConfigError(
                f"model.env_id: this algorithm needs continuous actions with finite bounds, not {action}. "
                "Choose an environment with such a Box, or convert the actions in model.env_wrappers."
            )
        self.observation, self.action = observation, action
        self._parts: dict[Any, Any] = dict(observation) if isinstance(observation, Dict) else {None: observation}
        for part in self._parts.values():
            if not isinstance(part, Box | Discrete) or len(part.shape or ()) > 2:
                raise ConfigError(
                    f"model.env_id: this algorithm takes vectors, Discrete values or a Dict of them, not {part}. "
                    "Convert the observations in model.env_wrappers, e.g. gymnasium.wrappers.FlattenObservation."
                )
        self.goal_size = 0
        if set(GOAL_KEYS) <= self._parts.keys():
            self._parts |= {key: self._parts.pop(key) for key in GOAL_KEYS}
            self.goal_size = flatdim(self._parts["desired_goal"])
        self.size = flatdim(observation)
        self.state_size = self.size - 2 * self.goal_size
        self.achieved = slice(self.state_size, self.state_size + self.goal_size)
        self.desired = slice(self.state_size + self.goal_size, self.size)
        self.action_size = flatdim(action)
        self.action_radius = (action.high - action.low) / 2
        self._action_centre = (action.high + action.low) / 2

    def is_batch(self, observation: Any) -> bool:
        """Whether this is a batch of observations or a single one; anything else is an error."""
        leading = set()
        for key, part in self._parts.items():
            if key is not None and not (isinstance(observation, dict) and key in observation):
                raise ValueError(f"Expected an observation dictionary with the keys {list(self._parts)}.")
            shape = np.shape(observation if key is None else observation[key])
            if part.shape not in (shape, shape[1:]):
                raise ValueError(f"Expected {key or 'an observation'} of shape {part.shape} or a batch, got {shape}.")
            leading.add(shape[: len(shape) - len(part.shape)])
        if len(leading) > 1:
            raise ValueError(f"The parts of this observation have different batch sizes: {sorted(leading)}.")
        return leading != {()}

    def encode(self, observation: Any) -> np.ndarray:
        """One observation or a batch, as new rows."""
        columns = []
        for key, part in self._parts.items():
            values = np.asarray(observation if key is None else observation[key])
            if isinstance(part, Discrete):
                columns.append(values.reshape(-1, 1) - part.start == np.arange(part.n))
            else:
                columns.append(values.reshape(-1, np.prod(part.shape, dtype=int)))
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def decode(self, actions: np.ndarray) -> np.ndarray:
        """Rows within ±1, as a batch of actions that the environment accepts."""
        scaled = self._action_centre + self.action_radius * actions.reshape(-1, *self.action.shape)
        return scaled.clip(self.action.low, self.action.high).astype(self.action.dtype, copy=False)

    def goal_distance(self, rows: np.ndarray) -> np.ndarray:
        offset = rows[..., self.achieved] - rows[..., self.desired]
        return np.sqrt(np.einsum("...i,...i", offset, offset))

    def describe(self) -> dict[str, Any]:
        return {"observation": _describe(self.observation), "action": _describe(self.action)}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls(_rebuild(description["observation"]), _rebuild(description["action"]))


def _describe(space: Any) -> dict[str, Any]:
    if isinstance(space, Dict):
        return {"parts": [(key, _describe(part)) for key, part in space.items()]}
    if isinstance(space, Discrete):
        return {"n": int(space.n), "start": int(space.start)}
    return {"low": space.low, "high": space.high}


def _rebuild(description: dict[str, Any]) -> Space[Any]:
    if "parts" in description:
        return Dict([(key, _rebuild(part)) for key, part in description["parts"]])
    if "n" in description:
        return Discrete(**description)
    return Box(**description, dtype=description["low"].dtype)
