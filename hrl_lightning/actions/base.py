"""What Wolpertinger needs of a set of discrete actions."""

import math

import numpy as np
import torch
from torch import Tensor


class ActionSet:
    """Actions, as the rows that `Spaces.decode` takes, each with a point within ±1.

    Args:
        levels: How many values each index of an action can take.
        radius: The half-range of each dimension of the points, in its own units.
    """

    def __init__(self, levels: list[int], radius: np.ndarray) -> None:
        self.levels, self.count, self.radius = levels, math.prod(levels), radius

    def prepare(self, k: int) -> None:
        """Get ready to find k neighbours at a time."""
        self.k = k

    def nearest(self, proto: Tensor) -> Tensor:
        """The k actions nearest to each point, the nearest first: [B, dims] to [B, k, size]."""
        raise NotImplementedError

    def embed(self, actions: Tensor) -> Tensor:
        """[..., size] to [..., dims]."""
        raise NotImplementedError

    def draw(self, count: int, rng: np.random.Generator) -> Tensor:
        """Actions drawn uniformly: [count, size]."""
        return torch.from_numpy(rng.integers(self.levels, size=(count, len(self.levels))))
