"""DQN (Mnih et al. 2015), with double Q-learning, a dueling head and multi-step returns as options."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hrl_lightning import losses
from hrl_lightning.agents.value_agent import ValueAgent
from hrl_lightning.data.replay import Segment
from hrl_lightning.options import PositiveCount


class DQN(ValueAgent):
    """Deep Q-learning."""

    network_options = ValueAgent.network_options | {"dueling"}

    def __init__(self, double: bool = False, dueling: bool = False, n_step: PositiveCount = 1, **kwargs: Any) -> None:
        """
        Args:
            double: The critic chooses the next action, and its target values it (van Hasselt et al. 2016).
            dueling: Q is a state's value plus its actions' advantages (Wang et al. 2016).
            n_step: How many rewards a target sums before it bootstraps.
        """
        super().__init__(**kwargs)
        self.double_q, self.dueling, self.n_step = double, dueling, n_step

    def build(self) -> None:
        self.spaces.require_discrete_actions()
        self.build_critic(self.spaces.choices, self.dueling)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimizer_options.make(self.critic.parameters())

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self.choose(self.critic(obs), rng), state

    def sample(self) -> list[tuple[int, Segment[Tensor]]]:
        return [(number, self.steps_from(self.draw_rows(), self.n_step)) for number in self.due()]

    @torch.no_grad()
    def target(self, steps: Segment[Tensor]) -> Tensor:
        reward, discount = losses.n_step_return(steps.reward, steps.valid, steps.terminated, self.gamma)
        next_obs = steps.next_obs[:, -1]
        next_values = self.target_critic(next_obs)
        best = (self.critic(next_obs) if self.double_q else next_values).argmax(1, keepdim=True)
        return reward + discount * next_values.gather(1, best)[:, 0]

    def loss(self, steps: Segment[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        values = self.critic(steps.obs).gather(1, steps.action[:, 0])
        return losses.critic_fit(values.T, self.target(steps), self.huber)
