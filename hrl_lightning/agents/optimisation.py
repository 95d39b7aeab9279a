"""The optimisers, and their settings."""

from dataclasses import dataclass
from typing import Any, Literal

import torch

from hrl_lightning.options import NonNegative, Positive

_ONE = torch.tensor(1.0)  # A Python number would be wrapped anew for each tensor.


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
            optimizer = Adam(weights, self.lr, fused=True, **shared)
        else:
            optimizer = torch.optim.RMSprop(weights, self.lr, alpha=0.95, foreach=True, **shared)
        optimizer.param_groups[0]["max_grad_norm"] = self.max_grad_norm  # `Descent.step` reads it.
        return optimizer


class Adam(torch.optim.Adam):
    """torch's fused Adam, less the sorting and checking of tensors, which outlasts a small network's arithmetic."""

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            weights, gradients, means, squares, steps = [], [], [], [], []  # type: ignore[var-annotated]
            self._init_group(group, weights, gradients, means, squares, [], steps)
            if weights:
                settings = {name: group[name] for name in ("lr", "eps", "weight_decay", "amsgrad", "maximize")}
                settings["beta1"], settings["beta2"] = group["betas"]
                with torch.no_grad():
                    torch._foreach_add_(steps, _ONE, alpha=1.0) if steps[0].is_cpu else torch._foreach_add_(steps, 1)
                    torch._fused_adam_(weights, gradients, means, squares, [], steps, **settings)
        return loss
