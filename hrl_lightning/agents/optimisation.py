"""The one place where gradients are taken, averaged over ranks and applied."""

import os
import shutil
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

import torch
from torch import Tensor, distributed

from hrl_lightning.options import NonNegative, Positive

Loss = Callable[..., tuple[Tensor, dict[str, Tensor]]]
P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class OptimizerOptions:
    """How gradients are applied.

    Args:
        name: The optimiser.
        lr: Its learning rate.
        eps: Added to the root of a gradient's running square.
        weight_decay: Adds this multiple of each weight to its gradient: an L2 penalty.
        max_grad_norm: Scale gradients down to this norm, after they are averaged over the ranks; null for no limit.
    """

    name: Literal["adam", "rmsprop"] = "adam"
    lr: Positive = 1e-3
    eps: Positive = 1e-8
    weight_decay: NonNegative = 0.0
    max_grad_norm: Positive | None = None

    def make(self, weights: Any) -> torch.optim.Optimizer:
        optimizer: torch.optim.Optimizer
        shared: dict[str, Any] = {"eps": self.eps, "weight_decay": self.weight_decay}
        if self.name == "adam":
            optimizer = torch.optim.Adam(weights, self.lr, fused=True, **shared)
        else:
            optimizer = torch.optim.RMSprop(weights, self.lr, alpha=0.95, foreach=True, **shared)
        optimizer.param_groups[0]["max_grad_norm"] = self.max_grad_norm  # `Descent.step` reads it.
        return optimizer


def can_compile() -> bool:
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return has_headers and shutil.which(os.environ.get("CXX", "g++")) is not None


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
        self.compiles = compiles
        self._graphs: dict[Callable[..., Any], Callable[..., Any]] = {}

    def run(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        if not self.compiles:
            return function(*args, **kwargs)
        if function not in self._graphs:
            torch._dynamo.config.trace_autograd_ops = True
            torch._dynamo.config.recompile_limit = 64  # Every loss passes through `_differentiate`.
            self._graphs[function] = torch.compile(function, fullgraph=True, dynamic=False)
        return self._graphs[function](*args, **kwargs)

    def step(self, optimizer: Any, loss: Loss, *inputs: Any) -> dict[str, Tensor]:
        """The optimiser steps outside the graph, so that Lightning counts it and its hooks see the gradients."""
        weights = [w for group in optimizer.param_groups for w in group["params"] if w.requires_grad]
        if not weights:
            return {}
        gradients, values = self.run(_differentiate, loss, weights, inputs)
        for weight, gradient in zip(weights, mean_over_ranks(*gradients), strict=True):
            weight.grad = gradient
        if limit := optimizer.param_groups[0].get("max_grad_norm"):
            torch.nn.utils.clip_grad_norm_(weights, limit, foreach=True)
        optimizer.step()
        return values


def _differentiate(loss: Loss, weights: list[Tensor], inputs: Any) -> tuple[list[Tensor], dict[str, Tensor]]:
    value, logged = loss(*inputs)
    # Fused optimisers take a gradient's layout to be its weight's.
    gradients = [gradient.contiguous() for gradient in torch.autograd.grad(value, weights)]
    return gradients, {name: tensor.detach() for name, tensor in logged.items()}
