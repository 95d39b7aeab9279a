"""What DQN and option-critic share: a critic and its target, ε-greedy choices among its values, and a replay."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.optimisation import OptimizerOptions
from hrl_lightning.data.clock import linear_schedule
from hrl_lightning.data.goals import GoalOptions
from hrl_lightning.data.replay import Segment
from hrl_lightning.data.rollout import Step
from hrl_lightning.networks.trunk import Critic, NetworkOptions
from hrl_lightning.options import Count, Fraction, Positive, PositiveCount, PositiveFraction


@dataclass(frozen=True, kw_only=True)
class ReplayOptions:
    """What is kept, and how it is drawn.

    Args:
        size: Steps kept, on each rank.
        batch_size: Rows in a minibatch, on each rank.
        warmup_steps: Steps before learning starts.
        half_life: Draw a step half as often for each so many steps that it ages; null draws all alike.
    """

    size: PositiveCount = 100_000
    batch_size: PositiveCount = 32
    warmup_steps: Count = 1_000
    half_life: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class TargetOptions:
    """How the target network follows the critic.

    Args:
        every: Steps between its moves.
        tau: How far it moves; 1 is a copy.
    """

    every: Positive = 1_000
    tau: PositiveFraction = 1.0


@dataclass(frozen=True, kw_only=True)
class Epsilon:
    """The share of choices that are drawn uniformly.

    Args:
        start: In training, at step 0.
        end: In training, from `steps` on. It changes linearly in between.
        steps: How long that takes.
        evaluation: In evaluation and a deterministic `predict`.
    """

    start: Fraction = 1.0
    end: Fraction = 0.05
    steps: PositiveCount = 10_000
    evaluation: Fraction = 0.0

    def at(self, steps: int) -> float:
        return linear_schedule(self.start, self.end, self.steps, steps)


class ValueAgent(Agent):
    """An agent that chooses by a critic, which it fits on a replay. Subclasses write the loss."""

    network_options = Agent.network_options | {"network"}
    fixed_options = Agent.fixed_options | {"size", "name"}

    def __init__(
        self,
        gamma: Fraction = 0.99,
        network: NetworkOptions = NetworkOptions(),
        optimizer: OptimizerOptions = OptimizerOptions(),
        replay: ReplayOptions = ReplayOptions(),
        target: TargetOptions = TargetOptions(),
        epsilon: Epsilon = Epsilon(),
        update_every: Positive = 4,
        huber: bool = True,
        clip_rewards: bool | None = None,
        reward_scale: Positive = 1.0,
        **kwargs: Any,
    ) -> None:
        """
        Args:
            gamma: The discount.
            network: The critic's trunk.
            optimizer: How gradients are applied.
            replay: What is kept, and how it is drawn.
            target: How the target network follows the critic.
            epsilon: The share of choices that are drawn uniformly.
            update_every: Steps between updates. For DQN it may be a fraction: 0.5 makes two a step.
            huber: Fit the critic by the Huber loss, not the squared error.
            clip_rewards: Learn from rewards clipped to ±1; by default, in Atari games only. Logs keep the raw score.
            reward_scale: Multiplies the rewards that are learnt from, after any clipping.
        """
        super().__init__(goals=GoalOptions(), **kwargs)
        self.gamma, self.update_every, self.huber, self.epsilon = gamma, update_every, huber, epsilon
        self.trunk_options, self.optimizer_options = network, optimizer
        self.replay_options, self.target_options = replay, target
        self.clip_rewards = self.factory.is_atari if clip_rewards is None else clip_rewards
        self.reward_scale = reward_scale

    def build_critic(self, count: int, dueling: bool = False) -> None:
        self.critic = Critic(self.spaces.parts, self.trunk_options, count, dueling)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if not self.trainer.ckpt_path:
            self.target_critic.load_state_dict(self.critic.state_dict())  # The critic may have come from `init_from`.

    def choose(self, values: Tensor, rng: np.random.Generator | None) -> Tensor:
        """The index of each row's best value or, with probability ε, of any. values: [B, count]; result: [B, 1]."""
        best = values.argmax(1, keepdim=True)
        epsilon = self.epsilon.at(self.clock.steps) if rng else self.epsilon.evaluation
        if not epsilon:
            return best
        rng = rng or self.chance
        others, straying = rng.integers(values.shape[1], size=best.shape), rng.random(best.shape) < epsilon
        if not (torch.compiler.is_exporting() or straying.any()):
            return best
        return self.tensor(others).where(self.tensor(straying), best)

    def prepare(self) -> None:
        self.replay = self.make_replay(self.replay_options.size, "replay.size")

    def record(self, step: Step[np.ndarray]) -> None:
        super().record(step)
        self.track("train/epsilon", self.epsilon.at(self.clock.steps - self.clock.stride))

    @property
    def first_update(self) -> int:
        """The step at which the warm-up ends."""
        return self.clock.round_up(max(self.replay_options.warmup_steps, 1))

    def due(self) -> range:
        """The numbers of the updates to make during the step under way."""
        return self.clock.due(self.update_every, self.first_update)

    def draw_rows(self) -> np.ndarray:
        half_life = self.replay_options.half_life
        rows_to_halve = half_life / self.trainer.world_size if half_life else None
        return self.replay.draw(self.replay_options.batch_size, self.rng, rows_to_halve)

    def steps_from(self, rows: np.ndarray, length: int = 1) -> Segment[Tensor]:
        steps = Segment(
            *map(self.tensor, self.replay.segments(rows, length, last_obs_only=True, device=self.replay_device))
        )
        reward = steps.reward.clamp(-1, 1) if self.clip_rewards else steps.reward
        return steps._replace(reward=reward if self.reward_scale == 1 else self.reward_scale * reward)

    def loss(self, steps: Segment[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        raise NotImplementedError

    def learn(self, batch: list[tuple[int, Segment[Tensor]]]) -> None:
        """The target's moves fall between the same updates for any number of environments."""
        for number, steps in batch:
            self.descend(self.optimizers(), self.loss, steps, prefix="train/")
            every, tau = self.target_options.every, self.target_options.tau
            before, after = (math.floor(updates * self.update_every / every) for updates in (number, number + 1))
            if after > before:
                targets, weights = [*self.target_critic.parameters()], [*self.critic.parameters()]
                with torch.no_grad():
                    torch._foreach_lerp_(targets, weights, 1 - (1 - tau) ** (after - before))  # type: ignore[arg-type]
