"""REINFORCE (Williams 1992), with rewards-to-go and an optional baseline."""

from typing import Any

import torch

from hrl_lightning.agents.descent import mean_over_ranks
from hrl_lightning.agents.policy_agent import Outcomes, PolicyAgent
from hrl_lightning.data.rollout import Step
from hrl_lightning.errors import ConfigError
from hrl_lightning.losses import discounted_sums
from hrl_lightning.options import PositiveCount


class REINFORCE(PolicyAgent):
    """Policy gradients on the returns of whole episodes. Nothing bootstraps, so a time limit ends a return."""

    fixed_options = PolicyAgent.fixed_options | {"baseline"}

    def __init__(self, baseline: bool = True, update_every: PositiveCount = 1, **kwargs: Any) -> None:
        """
        Args:
            baseline: Subtract a learnt value of the state from each return.
            update_every: Steps between updates on the episodes that have ended meanwhile, if any have.
        """
        super().__init__(**kwargs)
        if self.clock.burst > 1 and self.clock.burst * self.num_envs > update_every:
            raise ConfigError("model.burst: it would merge updates. Keep burst × num_envs within model.update_every.")
        self.has_critic, self.update_every = baseline, update_every

    def sample(self) -> list[Outcomes]:
        if not self.clock.due(self.update_every, start=0):
            return []
        # Ranks update together, so one with no episode takes part with no weight.
        if not mean_over_ranks(torch.tensor(float(self.trajectories.has_episodes), device=self.device))[0]:
            return []
        arrays, chosen = self.trajectories.take_episodes()
        steps, mask = Step(*map(self.tensor, arrays)), self.tensor(chosen)
        returns = discounted_sums(steps.reward, self.gamma * ~(steps.ended | steps.terminated))
        weight = mask / steps.ended[mask].sum().clamp(min=1)
        return [Outcomes(*(padded(column[mask]) for column in (steps.obs, steps.action, returns, weight)))]

    def learn(self, batch: list[Outcomes]) -> None:
        for outcomes in batch:
            self.improve(outcomes)


def padded(rows: torch.Tensor) -> torch.Tensor:
    """With zeros, to a power of two, so that a compiled update meets few shapes."""
    length = max(1 << (len(rows) - 1).bit_length(), 64)
    return torch.cat([rows, rows.new_zeros(length - len(rows), *rows.shape[1:])])
