"""Synchronous advantage actor-critic (after Mnih et al. 2016, arXiv 1602.01783), with λ-returns."""

from typing import Any

import torch
from torch import Tensor

from hrl_lightning.agents.policy_agent import Outcomes, PolicyAgent
from hrl_lightning.data.rollout import Step
from hrl_lightning.errors import ConfigError
from hrl_lightning.losses import lambda_returns
from hrl_lightning.options import Fraction, PositiveCount


class ActorCritic(PolicyAgent):
    """Policy gradients on returns that bootstrap from a value network."""

    def __init__(self, n_step: PositiveCount = 5, decay: Fraction = 1.0, **kwargs: Any) -> None:
        """
        Args:
            n_step: The steps that each environment takes between updates, and so the most rewards in a return.
            decay: λ. At 1 a return bootstraps only from its last state, and at 0 from the next.
        """
        super().__init__(**kwargs)
        if n_step % self.clock.burst:
            raise ConfigError(f"model.burst: an update comes every n_step steps, so give a divisor of {n_step}.")
        self.n_step, self.decay = n_step, decay

    def sample(self) -> list[Step[Tensor]]:
        if len(self.trajectories) < self.n_step:
            return []
        return [Step(*map(self.tensor, self.trajectories.take_all()))]

    def learn(self, batch: list[Step[Tensor]]) -> None:
        for steps in batch:
            self.improve(self.descent.run(self.outcomes, steps))

    @torch.no_grad()
    def outcomes(self, steps: Step[Tensor]) -> Outcomes:
        next_values = self.critic(steps.next_obs.flatten(0, 1)).view_as(steps.reward)
        returns = lambda_returns(steps.reward, next_values, steps.terminated, steps.ended, self.gamma, self.decay)
        obs, action, returns = (column.flatten(0, 1) for column in (steps.obs, steps.action, returns))
        return Outcomes(obs, action, returns, torch.full_like(returns, 1 / len(returns)))
