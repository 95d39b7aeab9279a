"""What it costs to leave a posture, stated in the config so that no algorithm knows about bodies."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from hrl_lightning.data.replay import Segment
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import Count, NonNegative, Positive, check_dims


@dataclass(frozen=True, kw_only=True)
class Height:
    """Charges a step for ending low: nothing at `wanted`, and the whole penalty from `span` below it.

    Args:
        dim: The state dimension of the body's height.
        wanted: The height from which a step is free.
        span: The distance over which the cost rises.
        penalty: The most that a step costs, before `reward_scale`.
    """

    dim: Count = 0
    wanted: float = 0.0
    span: Positive = 1.0
    penalty: NonNegative = 0.0


@dataclass(frozen=True, kw_only=True)
class Posture:
    """Charges a step penalty × min(tilt / limit, 1)², where the tilt is the sum of squares over `dims` at its end.

    The square leaves a gait's usual sway all but free, yet warns well before a fall.

    Args:
        dims: State dimensions, such as a quaternion's x and y.
        limit: The tilt at which the whole penalty is due.
        penalty: The most that a step's tilt costs, before `reward_scale`.
        height: A cost for walking low.
        fallen: The tilt past which a training episode is given up as terminated; null for never.
        fall_penalty: What that costs. It must outweigh the costs that the end of an episode saves.
    """

    dims: list[Count] = field(default_factory=list)
    limit: Positive = 1.0
    penalty: NonNegative = 0.0
    height: Height = Height()
    fallen: Positive | None = None
    fall_penalty: NonNegative = 0.0

    def check(self, state_size: int) -> None:
        check_dims(self.dims, state_size, "posture.dims")
        if self.height.penalty:
            check_dims([self.height.dim], state_size, "posture.height.dim")
        if (self.penalty or self.fallen) and not self.dims:
            raise ConfigError("model.posture.dims: name the dimensions whose tilt `penalty` and `fallen` are about.")
        if self.fall_penalty and not self.fallen:
            raise ConfigError("model.posture.fall_penalty: nothing counts as a fall. Set posture.fallen, or this to 0.")

    def _tilt(self, obs: Any) -> Any:
        return (obs[..., self.dims] ** 2).sum(-1)

    def has_fallen(self, obs: np.ndarray) -> np.ndarray:
        return self._tilt(obs) > self.fallen if self.fallen else np.zeros(len(obs), bool)

    def charge(self, rewards: Tensor, steps: Segment[Tensor]) -> Tensor:
        return rewards - self.cost(steps) if self.dims or self.height.penalty else rewards

    def cost(self, steps: Segment[Tensor]) -> Tensor:
        """[B, n]."""
        tilt, height = self._tilt(steps.next_obs), self.height
        cost = self.penalty * (tilt / self.limit).clamp(max=1).square()
        if height.penalty:
            cost = cost + height.penalty * ((height.wanted - steps.next_obs[..., height.dim]) / height.span).clamp(0, 1)
        if self.fallen:
            last = steps.valid.cumsum(1) == steps.valid.sum(1, keepdim=True)
            cost = cost + self.fall_penalty * (last & steps.terminated[:, None] & (tilt > self.fallen))
        return cost
