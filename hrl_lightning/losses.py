"""Returns, targets and losses, as pure functions of tensors."""

import torch
from torch import Tensor
from torch.nn import functional


def n_step_return(rewards: Tensor, valid: Tensor, terminated: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
    """The discounted sum of the valid rewards, and the weight of the value that follows them.

    rewards, valid: [B, n]. terminated and both results: [B]. A time limit is no termination.
    """
    discounts = gamma ** torch.arange(rewards.shape[1], device=rewards.device)
    return (rewards * valid * discounts).sum(1), gamma ** valid.sum(1) * ~terminated


def traced_errors(errors: Tensor, decay: float) -> Tensor:
    """Σ_k (γλ)^k δ_k over the TD errors that follow a step, k from 1. errors: [B, n]; decay is γλ."""
    return (errors * decay ** torch.arange(1, errors.shape[1] + 1, device=errors.device)).sum(1)


def clipped_double_q_target(reward: Tensor, discount: Tensor, next_values: Tensor) -> Tensor:
    """y = r + γ min_i Q'_i(s', a') (Fujimoto et al. 2018, eq. 10). reward, discount: [B]; next_values: [critics, B]."""
    return reward + discount * next_values.amin(0)


def smoothed_action(action: Tensor, noise: Tensor, clip: Tensor) -> Tensor:
    """a' = π'(s') + clip(ε, -c, c) (Fujimoto et al. 2018, eq. 14), kept within ±1. action, noise: [B, A]; clip: [A]."""
    return (action + noise.clamp(-clip, clip)).clamp(-1, 1)


def td_loss(values: Tensor, target: Tensor, huber: bool) -> Tensor:
    """Each critic's mean squared or Huber error, summed over the critics. values: [critics, B]; target: [B]."""
    loss = functional.huber_loss if huber else functional.mse_loss
    return len(values) * loss(values, target.expand_as(values))
