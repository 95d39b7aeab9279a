"""A high level's short memory of where it has been."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Trail:
    """Keeps a running mean of the position over about `steps` steps. The *trail* is the position less that mean.

    It shows where the agent has come from, and whether it is moving. That tells apart states which differ only in
    what is unobserved, such as a block that has jammed. With 0 steps, the mean and the trail have no columns.
    """

    steps: int

    def follow(self, mean: Tensor, position: Tensor, may_start: Tensor) -> Tensor:
        """The mean after one more position. It starts afresh where it is all zeros and an episode `may_start`."""
        if not self.steps:
            return mean
        return position.where(may_start & ~mean.any(1, keepdim=True), mean.lerp(position, 1 / self.steps))

    def follow_all(self, mean: Tensor, positions: Tensor, valid: Tensor) -> Tensor:
        """The mean after a segment's valid positions. positions: [B, n, dims]; valid: [B, n]."""
        if not self.steps:
            return mean
        ages = valid.sum(1, keepdim=True) - valid.cumsum(1)
        weights = valid * (1 - 1 / self.steps) ** ages / self.steps
        return mean + (weights[..., None] * (positions - mean[:, None])).sum(1)

    def append(self, obs: Tensor, position: Tensor, mean: Tensor, unit: Tensor) -> Tensor:
        return torch.cat([obs, (position - mean) / unit], 1) if self.steps else obs
