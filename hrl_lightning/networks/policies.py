"""Stochastic policies, as a last layer: softmax for discrete actions, and Gaussian for continuous ones.

A layer gives the parameters of `count` policies, [B, count, size], and its methods read them along the last axis.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from hrl_lightning.envs.spaces import Spaces


class _Policies(nn.Module):
    def __init__(self, features: int, count: int, size: int, temperature: float) -> None:
        super().__init__()
        self.linear, self.shape, self.temperature = nn.Linear(features, count * size), (count, size), temperature
        for weights in self.linear.parameters():
            weights.data *= 0.01  # So that no action is favoured at first.


class SoftmaxPolicies(_Policies):
    """The parameters are log-probabilities."""

    def forward(self, features: Tensor) -> Tensor:
        return (self.linear(features).unflatten(1, self.shape) / self.temperature).log_softmax(-1)

    def act(self, policy: Tensor, rng: np.random.Generator | None) -> Tensor:
        """A sample or, without `rng`, the likeliest action."""
        scores = policy if rng is None else policy + policy.new_tensor(rng.gumbel(size=policy.shape))
        return scores.argmax(-1, keepdim=True)

    def log_probability(self, policy: Tensor, action: Tensor) -> Tensor:
        return policy.gather(-1, action)[..., 0]

    def entropy(self, policy: Tensor) -> Tensor:
        return -(policy.exp() * policy).sum(-1)

    def overlap(self, one: Tensor, other: Tensor) -> Tensor:
        """The Bhattacharyya coefficient: 1 for equal policies, and 0 for ones with no action in common."""
        return ((one + other) / 2).exp().sum(-1)


class GaussianPolicies(_Policies):
    """The parameters are means within ±1, then log-deviations that do not depend on the state.

    A sample may lie outside ±1. It is clipped on its way to the environment, and learnt from as it was drawn.
    """

    FIRST_DEVIATION = 0.5

    def __init__(self, features: int, count: int, size: int, temperature: float) -> None:
        super().__init__(features, count, size, temperature)
        self.log_deviation = nn.Parameter(torch.full(self.shape, math.log(self.FIRST_DEVIATION)))

    def forward(self, features: Tensor) -> Tensor:
        mean = self.linear(features).unflatten(1, self.shape).tanh()
        return torch.cat([mean, (self.log_deviation + math.log(self.temperature) / 2).expand_as(mean)], -1)

    def act(self, policy: Tensor, rng: np.random.Generator | None) -> Tensor:
        mean, log_deviation = policy.chunk(2, -1)
        return mean if rng is None else mean + log_deviation.exp() * mean.new_tensor(rng.standard_normal(mean.shape))

    def log_probability(self, policy: Tensor, action: Tensor) -> Tensor:
        mean, log_deviation = policy.chunk(2, -1)
        return -(((action - mean) / log_deviation.exp()).square() / 2 + log_deviation + math.log(math.tau) / 2).sum(-1)

    def entropy(self, policy: Tensor) -> Tensor:
        return (policy.chunk(2, -1)[1] + math.log(math.tau * math.e) / 2).sum(-1)

    def overlap(self, one: Tensor, other: Tensor) -> Tensor:
        (mean, log_deviation), (other_mean, other_log_deviation) = one.chunk(2, -1), other.chunk(2, -1)
        variances = (2 * log_deviation).exp() + (2 * other_log_deviation).exp()
        widths = 2 * (log_deviation + other_log_deviation).exp() / variances
        return (widths.sqrt() * (-(mean - other_mean).square() / (4 * variances)).exp()).prod(-1)


def make_policies(
    features: int, spaces: Spaces, count: int = 1, temperature: float = 1.0
) -> SoftmaxPolicies | GaussianPolicies:
    if spaces.levels:
        spaces.require_discrete_actions()
        return SoftmaxPolicies(features, count, spaces.choices, temperature)
    return GaussianPolicies(features, count, spaces.action_size, temperature)
