"""What REINFORCE and actor-critic share: a stochastic policy, a state's value as its baseline, and their updates."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hrl_lightning import losses
from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.optimisation import OptimizerOptions
from hrl_lightning.data.goals import GoalOptions
from hrl_lightning.data.rollout import Step
from hrl_lightning.data.trajectories import Trajectories
from hrl_lightning.networks.policies import make_policies
from hrl_lightning.networks.trunk import Critic, NetworkOptions, Trunk
from hrl_lightning.options import Fraction, NonNegative


class Outcomes(NamedTuple):
    """Steps, each with the return that followed it and its weight in the losses."""

    obs: Tensor
    action: Tensor
    returns: Tensor
    weight: Tensor


class PolicyAgent(Agent):
    """An agent that follows the policy gradient on fresh steps. Subclasses estimate the returns."""

    network_options = Agent.network_options | {"network"}
    fixed_options = Agent.fixed_options | {"name"}
    has_critic = True

    def __init__(
        self,
        gamma: Fraction = 0.99,
        network: NetworkOptions = NetworkOptions(),
        actor_optimizer: OptimizerOptions = OptimizerOptions(),
        critic_optimizer: OptimizerOptions = OptimizerOptions(),
        entropy_bonus: NonNegative = 0.0,
        **kwargs: Any,
    ) -> None:
        """
        Args:
            gamma: The discount.
            network: The actor's trunk, and the critic's own.
            actor_optimizer: How the policy's gradients are applied.
            critic_optimizer: How the value network's are, if there is one.
            entropy_bonus: Weighs the policy's entropy.
        """
        super().__init__(goals=GoalOptions(), **kwargs)
        self.gamma, self.trunk_options, self.entropy_bonus = gamma, network, entropy_bonus
        self.actor_optimizer, self.critic_optimizer = actor_optimizer, critic_optimizer

    def build(self) -> None:
        trunk = Trunk(self.spaces.parts, self.trunk_options)
        self.actor = nn.Sequential(trunk, make_policies(trunk.size, self.spaces))
        if self.has_critic:
            self.critic = Critic(self.spaces.parts, self.trunk_options, 1)

    @property
    def head(self) -> Any:
        return self.actor[1]

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        actor = self.actor_optimizer.make(self.actor.parameters())
        return [actor, self.critic_optimizer.make(self.critic.parameters())] if self.has_critic else [actor]

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self.head.act(self.actor(obs)[:, 0], rng), state

    def prepare(self) -> None:
        self.trajectories = Trajectories(self.num_envs)

    def record(self, step: Step[np.ndarray]) -> None:
        self.trajectories.add(step)

    def improve(self, outcomes: Outcomes) -> None:
        """The actor steps first, since a baseline that had been fitted to these returns would bias its gradient."""
        optimizers: Any = self.optimizers()
        self.descend(optimizers[0] if self.has_critic else optimizers, self.actor_loss, outcomes, prefix="train/")
        if self.has_critic:
            self.descend(optimizers[1], self.critic_loss, outcomes, prefix="train/")

    def actor_loss(self, outcomes: Outcomes) -> tuple[Tensor, dict[str, Tensor]]:
        with torch.no_grad():
            advantage = outcomes.returns - (self.critic(outcomes.obs)[:, 0] if self.has_critic else 0)
        policy = self.actor(outcomes.obs)[:, 0]
        log_probability, entropy = self.head.log_probability(policy, outcomes.action), self.head.entropy(policy)
        loss = outcomes.weight @ losses.policy_gradient_loss(log_probability, advantage, entropy, self.entropy_bonus)
        return loss, {"actor_loss": loss, "entropy": shares(outcomes.weight) @ entropy}

    def critic_loss(self, outcomes: Outcomes) -> tuple[Tensor, dict[str, Tensor]]:
        values, share = self.critic(outcomes.obs)[:, 0], shares(outcomes.weight)
        loss = share @ (values - outcomes.returns).square()
        return loss, {"critic_loss": loss, "value": share @ values}


def shares(weight: Tensor) -> Tensor:
    return weight / weight.sum().clamp(min=1e-12)
