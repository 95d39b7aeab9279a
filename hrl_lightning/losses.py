"""Returns, targets and losses, as pure functions of tensors."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def n_step_return(rewards: Tensor, valid: Tensor, terminated: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
    """The discounted sum of the valid rewards, and the weight of the value that follows them.

    rewards, valid: [B, n]. terminated and both results: [B]. A time limit is no termination.
    """
    if rewards.shape[1] == 1:
        return rewards[:, 0], gamma * ~terminated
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


class InvertGradients(torch.autograd.Function):
    """Passes actions on, and scales a loss's gradient by the room that is left in the direction of its push.

    Beyond a bound of ±1 the room is negative, which turns the push round (Hausknecht and Stone 2016, eq. 11).
    """

    @staticmethod
    def forward(ctx: Any, action: Tensor) -> Tensor:
        ctx.save_for_backward(action)
        return action.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (action,) = ctx.saved_tensors
        return gradient * torch.where(gradient < 0, 1 - action, 1 + action) / 2


def td_loss(values: Tensor, target: Tensor, huber: bool) -> Tensor:
    """Each critic's mean squared or Huber error, summed over the critics. values: [critics, B]; target: [B]."""
    loss = functional.huber_loss if huber else functional.mse_loss
    return len(values) * loss(values, target.expand_as(values))


def critic_fit(values: Tensor, target: Tensor, huber: bool) -> tuple[Tensor, dict[str, Tensor]]:
    """`td_loss`, and the values that are logged with it."""
    loss, values = td_loss(values, target, huber), values.detach()
    return loss, {"critic_loss": loss, "td_error": (values - target).abs().mean(), "q": values.mean()}


def discounted_sums(rewards: Tensor, discounts: Tensor) -> Tensor:
    """G_t = r_t + d_t G_{t+1}, with nothing after the last step. All: [T, B]."""
    sums = [rewards[-1]]
    for time in reversed(range(len(rewards) - 1)):
        sums.append(torch.addcmul(rewards[time], discounts[time], sums[-1]))
    return torch.stack(sums[::-1])


def lambda_returns(
    rewards: Tensor, next_values: Tensor, terminated: Tensor, ended: Tensor, gamma: float, decay: float
) -> Tensor:
    """G_t = r_t + γ[(1 - λ) V(s') + λ G_{t+1}], with V(s') alone at a time limit and at the last step. All: [T, B]."""
    discounts, follows = gamma * ~terminated, decay * ~ended
    follows[-1] = 0
    return discounted_sums(rewards + discounts * (1 - follows) * next_values, discounts * follows)


def policy_gradient_loss(log_probability: Tensor, advantage: Tensor, entropy: Tensor, bonus: float) -> Tensor:
    """Its gradient is minus that of the return (Williams 1992), and of `bonus` × the entropy. All: [B]."""
    return -log_probability * advantage.detach() - bonus * entropy


def value_on_arrival(staying: Tensor, leaving: Tensor, termination: Tensor) -> Tensor:
    """U(ω, s') = (1 - β) Q(s', ω) + β V(s') (Bacon et al. 2017, eq. 3). All: [B]."""
    return torch.lerp(staying, leaving, termination)


def termination_loss(termination: Tensor, staying: Tensor, leaving: Tensor, margin: float) -> Tensor:
    """β(s', ω) × (Q(s', ω) - V(s') + ξ), whose gradient is that of Bacon et al. 2017, theorem 2. All: [B]."""
    return termination * (staying - leaving + margin).detach()
