"""The one place where gradients are taken, averaged over ranks and applied."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributed
from torch.utils._pytree import tree_map_only

Loss = Callable[..., tuple[Tensor, dict[str, Tensor]]]


def mean_over_ranks(*tensors: Tensor) -> tuple[Tensor, ...]:
    if not distributed.is_initialized():
        return tensors
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    pieces = (flat / distributed.get_world_size()).split([tensor.numel() for tensor in tensors])
    return tuple(piece.view_as(tensor) for piece, tensor in zip(pieces, tensors, strict=True))


class Descent:
    """Runs pure functions of tensors either eagerly or as one compiled graph each, and steps optimisers."""

    def __init__(self, compiles: bool) -> None:
        self.compiles, self.cuda = compiles, False
        self._graphs: dict[Callable[..., Any], Callable[..., Any]] = {}

    def run[**P, R](self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        if not self.compiles:
            return function(*args, **kwargs)
        if function not in self._graphs:
            torch._dynamo.config.trace_autograd_ops = True
            torch._dynamo.config.recompile_limit = 64  # Every loss passes through `_differentiate`.
            options: Any = {"size_asserts": False, "triton.cudagraphs" if self.cuda else "cpp_wrapper": True}
            self._graphs[function] = torch.compile(function, fullgraph=True, dynamic=False, options=options)
        result = self._graphs[function](*args, **kwargs)
        # The next CUDA graph to run may write over this one's outputs.
        return tree_map_only(Tensor, torch.clone, result) if self.cuda else result

    def step(self, optimizer: Any, loss: Loss, *inputs: Any) -> dict[str, Tensor]:
        """The optimiser steps outside the graph, so that Lightning counts it and its hooks see the gradients."""
        groups = optimizer.param_groups
        weights = [w for group in groups for w in group["params"] if w.requires_grad]
        if not weights:
            return {}
        limit, shared = groups[0].get("max_grad_norm"), distributed.is_initialized()
        gradients, values = self.run(_differentiate, loss, weights, inputs, None if shared else limit)
        if shared:
            gradients = _clipped([*mean_over_ranks(*gradients)], limit)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient
        optimizer.step()
        return values


def _differentiate(
    loss: Loss, weights: list[Tensor], inputs: Any, limit: float | None
) -> tuple[list[Tensor], dict[str, Tensor]]:
    value, logged = loss(*inputs)
    # Fused optimisers take a gradient's layout to be its weight's.
    gradients = [gradient.contiguous() for gradient in torch.autograd.grad(value, weights)]
    return _clipped(gradients, limit), {name: tensor.detach() for name, tensor in logged.items()}


def _clipped(gradients: list[Tensor], limit: float | None) -> list[Tensor]:
    if limit is None:
        return gradients
    norm = torch.linalg.vector_norm(torch.stack([torch.linalg.vector_norm(gradient) for gradient in gradients]))
    return [*torch._foreach_mul(gradients, (limit / (norm + 1e-6)).clamp(max=1))]
