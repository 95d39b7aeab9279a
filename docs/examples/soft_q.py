"""A new algorithm in one file: soft Q-learning (Haarnoja et al. 2017, arXiv 1702.08165), for discrete actions."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.agents import Agent
from hrl_lightning.agents.optimisation import OptimizerOptions
from hrl_lightning.data.replay import Segment
from hrl_lightning.networks.trunk import Critic, NetworkOptions
from hrl_lightning.options import Fraction, Positive, PositiveCount


class SoftQ(Agent):
    """Acts by a softmax over Q, and bootstraps from its soft maximum."""

    def __init__(
        self,
        temperature: Positive = 0.1,
        gamma: Fraction = 0.99,
        tau: Fraction = 0.05,
        lr: Positive = 2e-3,
        batch_size: PositiveCount = 128,
        replay_size: PositiveCount = 100_000,
        update_every: Positive = 4,
        warmup_steps: PositiveCount = 500,
        **kwargs: Any,
    ) -> None:
        """
        Args:
            temperature: Weighs the policy's entropy against the reward.
            gamma: The discount.
            tau: How far the target moves at each update.
            lr: Adam's learning rate.
            batch_size: Rows in a minibatch.
            replay_size: Steps kept.
            update_every: Steps between updates.
            warmup_steps: Steps before the first.
        """
        super().__init__(**kwargs)
        self.temperature, self.gamma, self.tau, self.lr = temperature, gamma, tau, lr
        self.batch_size, self.replay_size = batch_size, replay_size
        self.update_every, self.warmup_steps = update_every, warmup_steps

    def build(self) -> None:
        self.spaces.require_discrete_actions()
        self.critic = Critic(self.spaces.parts, NetworkOptions(), self.spaces.choices)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return OptimizerOptions(lr=self.lr).make(self.critic.parameters())

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        logits = self.critic(obs) / self.temperature
        if rng:
            logits = logits + self.tensor(rng.gumbel(size=logits.shape))
        return logits.argmax(1, keepdim=True), state

    def prepare(self) -> None:
        self.replay = self.make_replay(self.replay_size)

    def sample(self) -> list[Segment[Tensor]]:
        due = self.clock.due(self.update_every, self.clock.round_up(self.warmup_steps))
        drawn = [self.replay.segments(self.replay.draw(self.batch_size, self.rng), 1) for _ in due]
        return [Segment(*map(self.tensor, steps)) for steps in drawn]

    def learn(self, batch: list[Segment[Tensor]]) -> None:
        for steps in batch:
            self.descend(self.optimizers(), self.loss, steps, prefix="train/")
            for target, weights in zip(self.target_critic.parameters(), self.critic.parameters(), strict=True):
                target.lerp_(weights.detach(), self.tau)

    def loss(self, steps: Segment[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        soft_value = self.temperature * (self.target_critic(steps.next_obs[:, 0]) / self.temperature).logsumexp(1)
        target = steps.reward[:, 0] + self.gamma * ~steps.terminated * soft_value
        value = self.critic(steps.obs).gather(1, steps.action[:, 0])[:, 0]
        loss = (value - target).square().mean()
        return loss, {"critic_loss": loss, "q": value.mean()}
