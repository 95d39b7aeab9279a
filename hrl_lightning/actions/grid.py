"""Sets whose neighbours follow from arithmetic, with no table and no index."""

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.actions.base import ActionSet


class Grid(ActionSet):
    """Every combination of the indices, whose values are spread evenly over ±1."""

    def prepare(self, k: int) -> None:
        super().prepare(k)
        self._last = np.array(self.levels) - 1
        self._spacing = 2 / np.maximum(self._last, 1)
        self._widths = [min(k, levels) for levels in self.levels]
        # Joining two sorted lists, ranks i and j are among the best k only if (i + 1)(j + 1) ≤ k.
        self._pairs, kept = [], self._widths[0]
        for width in self._widths[1:]:
            counts = np.minimum(k // np.arange(1, width + 1), kept)
            self._pairs.append((np.concatenate([*map(np.arange, counts)]), np.arange(width).repeat(counts)))
            kept = min(k, kept * width)

    def nearest(self, proto: Tensor) -> Tensor:
        """Exact. Squared distances add over dimensions, so it keeps the best k as it takes in one at a time."""
        places = (proto.cpu().numpy().astype(float) + 1) / self._spacing
        rows = np.arange(len(places))[:, None]
        first = np.rint(places - (np.array(self._widths) - 1) / 2).clip(0, self._last + 1 - self._widths)
        values = first[..., None] + np.arange(max(self._widths))  # [B, dims, width], around each place.
        errors = np.square((values - places[..., None]) * self._spacing[:, None])
        errors[values > self._last[:, None]] = np.inf
        order = errors.argsort(2, stable=True)
        values, errors = np.take_along_axis(values, order, 2), np.take_along_axis(errors, order, 2)

        totals, choices = errors[:, 0, : self._widths[0]], []
        for dim, (earlier, own) in enumerate(self._pairs, 1):
            sums = totals[:, earlier] + errors[:, dim, own]
            best = sums.argsort(1, stable=True)[:, : self.k]
            totals = sums[rows, best]
            choices.append((dim, earlier[best], own[best]))

        ranks, indices = np.arange(self.k), np.empty((len(places), self.k, len(self.levels)), np.int64)
        for dim, earlier, own in reversed(choices):
            indices[..., dim], ranks = values[rows, dim, own[rows, ranks]], earlier[rows, ranks]
        indices[..., 0] = values[rows, 0, ranks]
        return torch.as_tensor(indices, device=proto.device)

    def embed(self, actions: Tensor) -> Tensor:
        return torch.as_tensor((actions.cpu().numpy() * self._spacing - 1).astype(np.float32), device=actions.device)


class CutBox(Grid):
    """A grid over continuous actions, which are their own points."""

    def nearest(self, proto: Tensor) -> Tensor:
        return super().embed(super().nearest(proto))

    def embed(self, actions: Tensor) -> Tensor:
        return actions

    def draw(self, count: int, rng: np.random.Generator) -> Tensor:
        return super().embed(super().draw(count, rng))


class OneHot(ActionSet):
    """An action's point is 1 in its own dimension, and -1 in the others."""

    def nearest(self, proto: Tensor) -> Tensor:
        return proto.topk(self.k).indices[..., None]

    def embed(self, actions: Tensor) -> Tensor:
        return torch.where(actions == torch.arange(self.count, device=actions.device), 1.0, -1.0)
