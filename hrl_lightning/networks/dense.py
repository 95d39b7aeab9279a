"""The networks of a TD3 learner: dense layers, and the encoder of their inputs."""

import math
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class MLPs(nn.Module):
    """`count` independent ReLU networks, run as one batched product: [B, in] to [count, B, out].

    `normalised` says how many leading inputs of each layer are batch-normalised; of hidden layers, only if count is 1.
    """

    ROWS_AT_ONCE = 2048  # So that a layer's outputs stay in the cache, however many endings there are.

    def __init__(self, count: int, sizes: Sequence[int], normalised: Sequence[int] = ()) -> None:
        super().__init__()
        self.count = count
        self.layers = nn.ModuleList(_Linears(count, *pair) for pair in pairwise(sizes))
        self.norms = nn.ModuleList(map(_BatchNorm, normalised))
        self._normalised = len(normalised)

    def forward(self, x: Tensor, count: int | None = None, by_batch: bool = False) -> Tensor:
        """Run the first `count` networks, or all. `by_batch` normalises by this batch, and tracks its moments."""
        for depth, layer in enumerate(self.layers):
            if depth < self._normalised:
                x = self.norms[depth](x, by_batch)
            x = layer(x.relu_() if depth else x.expand(count or self.count, -1, -1))
        return x

    def with_endings(self, x: Tensor, endings: Tensor) -> Tensor:
        """Run each row of x [B, n] with each of its endings [B, k, in - n], to [count, B, k, out]."""
        first: Any = self.layers[0]
        x = self.norms[0](x, False) if self._normalised else x
        start_weight, ending_weight = first.weight.split([x.shape[1], endings.shape[2]], 1)
        starts, rows = first.bias + x @ start_weight, max(self.ROWS_AT_ONCE // endings.shape[1], 1)
        outputs = []
        for start, ending in zip(starts.split(rows, 1), endings.split(rows), strict=True):
            y = (ending.flatten(0, 1) @ ending_weight).unflatten(1, ending.shape[:2]).add_(start[:, :, None])
            y = y.flatten(1, 2)
            for layer in islice(self.layers, 1, None):
                y = layer(y.relu_())
            outputs.append(y)
        return torch.cat(outputs, 1).unflatten(1, endings.shape[:2])


class _BatchNorm(nn.Module):
    """Normalises the first `size` columns (Ioffe and Szegedy 2015). Its caller picks the moments, not `train()`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(size)), nn.Parameter(torch.zeros(size))
        # Parameters, not buffers, so that a network's targets follow them as they do its weights.
        self.mean = nn.Parameter(torch.zeros(size), requires_grad=False)
        self.variance = nn.Parameter(torch.ones(size), requires_grad=False)

    def forward(self, x: Tensor, by_batch: bool) -> Tensor:
        head, rest = x.flatten(0, -2).tensor_split([len(self.mean)], 1)
        head = functional.batch_norm(head, self.mean, self.variance, self.weight, self.bias, by_batch, momentum=0.01)
        return torch.cat([head, rest], 1).view_as(x)


class _Linears(nn.Module):
    def __init__(self, count: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # As `nn.Linear` does.
        self.weight = nn.Parameter(torch.empty(count, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(count, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        weight, bias, count = self.weight, self.bias, x.shape[0]
        if count < weight.shape[0]:
            return torch.baddbmm(bias[:count], x, weight[:count])
        return torch.baddbmm(bias, x, weight)


class Encoder(nn.Module):
    """Turns rows of [state, achieved goal, goal, extra] into a network's inputs.

    It keeps the state's `visible` dimensions, divides both goals by `goal_scale`, and appends random Fourier
    features (Rahimi and Recht 2007) of the achieved goal, which let a small network tell the sides of a wall apart.
    """

    MIN_DEVIATION, CLIP = 0.1, 5.0
    columns: Tensor
    mean: Tensor
    deviation: Tensor
    limit: Tensor
    frequencies: Tensor

    def __init__(
        self,
        sizes: tuple[int, int, int],
        visible: Sequence[int],
        goal_scale: float,
        fourier_pairs: int,
        fourier_frequency: float,
        extra: int = 0,
        standardises: bool = True,
    ) -> None:
        super().__init__()
        state, achieved, goal = sizes
        columns = [*visible, *range(state, sum(sizes) + extra)]
        self.visible, self.achieved = len(visible), slice(state, state + achieved)
        self.goal = slice(state + achieved, sum(sizes))
        self.size, self._has_features = len(columns) + 2 * fourier_pairs, fourier_pairs > 0
        self.register_buffer("columns", torch.tensor(columns, dtype=torch.long))
        self.register_buffer("mean", torch.zeros(len(columns)))
        scales = [1.0] * len(visible) + [goal_scale] * (achieved + goal) + [1.0] * extra
        self._changes_nothing = not standardises and set(scales) == {1.0} and columns == [*range(sum(sizes) + extra)]
        self.register_buffer("deviation", torch.tensor(scales))
        self.register_buffer("limit", torch.full((len(columns),), math.inf))
        self.register_buffer("frequencies", fourier_frequency * torch.randn(achieved, fourier_pairs))

    def standardise(self, mean: Tensor, variance: Tensor) -> None:
        """From now on, standardise and clip the state, given the moments of all its dimensions."""
        visible = self.columns[: self.visible]
        self.mean[: self.visible] = mean[visible]
        self.deviation[: self.visible] = variance[visible].clamp(min=self.MIN_DEVIATION**2).sqrt()
        self.limit[: self.visible] = self.CLIP

    def forward(self, rows: Tensor) -> Tensor:
        inputs = rows
        if not self._changes_nothing:
            inputs = ((rows.index_select(1, self.columns) - self.mean) / self.deviation).clamp(-self.limit, self.limit)
        if not self._has_features:
            return inputs
        phases = rows[:, self.achieved] @ self.frequencies
        return torch.cat([inputs, phases.sin(), phases.cos()], 1)
