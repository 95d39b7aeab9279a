"""The one TD3 learner (Fujimoto et al. 2018, arXiv 1802.09477): a flat agent, or one level of a hierarchy."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hrl_lightning import losses
from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.optimisation import OptimizerOptions, mean_over_ranks
from hrl_lightning.data.replay import Segment
from hrl_lightning.errors import ConfigError
from hrl_lightning.networks.dense import Encoder, MLPs
from hrl_lightning.options import Count, Fraction, NonNegative, Positive, PositiveCount, PositiveFraction, check_dims


@dataclass(frozen=True, kw_only=True)
class ControllerOptions:
    """The settings of one TD3 learner.

    Args:
        hidden: The widths of the actor's and the critics' hidden layers.
        actor_lr: Adam's learning rate for the actor.
        critic_lr: Adam's learning rate for the critics.
        gamma: The discount.
        tau: How far the targets move towards the networks at each actor update.
        averaging: How far evaluation's copy of the actor moves towards it at each update; 1 is all the way.
        batch_size: Rows in a minibatch, on each rank.
        replay_size: Transitions kept, on each rank.
        warmup_steps: Steps of uniformly random actions before learning starts.
        update_every: Steps between critic updates; 0.5 makes two a step.
        policy_delay: Critic updates for each actor update.
        exploration_noise: The deviation of the Gaussian noise on training actions.
        random_actions: The share of training actions that are drawn uniformly instead.
        target_noise: The deviation of the noise on the target's action.
        target_noise_clip: The limit of that noise.
        raw_noise: Give those three in the action's own units, not as shares of its half-range.
        huber: Fit the critics by the Huber loss, not the squared error.
        reward_scale: Multiplies the rewards that are learnt from.
        saturation_penalty: Weighs the actor's squared output before tanh in its loss.
        observe: The state dimensions that the networks see; all by default.
        ignore: State dimensions that they do not see.
        standardise: Standardise the state by its mean and deviation over the warm-up.
        goal_scale: Divides the goals, or the subgoal, that the networks see.
        fourier_pairs: How many random Fourier features of the achieved goal they see.
        fourier_frequency: The deviation of those features' frequencies.
    """

    hidden: list[PositiveCount] = field(default_factory=lambda: [256, 256])
    actor_lr: Positive = 1e-3
    critic_lr: Positive = 1e-3
    gamma: Fraction = 0.99
    tau: Fraction = 0.005
    averaging: PositiveFraction = 1.0
    batch_size: PositiveCount = 256
    replay_size: PositiveCount = 1_000_000
    warmup_steps: Count = 10_000
    update_every: Positive = 1.0
    policy_delay: PositiveCount = 2
    exploration_noise: NonNegative = 0.1
    random_actions: Fraction = 0.0
    target_noise: NonNegative = 0.2
    target_noise_clip: NonNegative = 0.5
    raw_noise: bool = False
    huber: bool = False
    reward_scale: Positive = 1.0
    saturation_penalty: NonNegative = 0.0
    observe: list[Count] | None = None
    ignore: list[Count] = field(default_factory=list)
    standardise: bool = False
    goal_scale: Positive = 1.0
    fourier_pairs: Count = 0
    fourier_frequency: Positive = 0.2


NETWORK_OPTIONS = {"hidden", "observe", "ignore", "standardise", "goal_scale", "fourier_pairs", "fourier_frequency"}


class Transition(NamedTuple):
    """What a controller learns from. Actions lie within ±1."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor  # The weight of the next state's value.
    next_obs: Tensor


class Minibatch(NamedTuple):
    """One update's share of a batch, with every random number that it needs."""

    number: int
    segment: Segment[Tensor]
    noise: Tensor  # Standard normal, for the target's action.


class Controller(nn.Module):
    """An actor, twin critics and their targets, on rows of [state, achieved goal, goal] of the given sizes.

    Args:
        name: The option that holds its settings, and the prefix of its metrics.
        action_radius: The half-range of each action dimension, in its own units.
        extra: How many further inputs end each row.
        bounded: Bootstrap only from values between 0 and the distance to the goal.
    """

    warm: Tensor
    noise_unit: Tensor

    def __init__(
        self,
        name: str,
        options: ControllerOptions,
        sizes: tuple[int, int, int],
        action_radius: np.ndarray,
        *,
        extra: int = 0,
        bounded: bool = False,
    ) -> None:
        super().__init__()
        self.name, self.options, self.action_size, self.bounded = name, options, action_radius.size, bounded
        observed = list(range(sizes[0])) if options.observe is None else options.observe
        check_dims(observed, sizes[0], f"{name}.observe")
        check_dims(options.ignore, sizes[0], f"{name}.ignore")
        if options.fourier_pairs and not sizes[1]:
            raise ConfigError(f"model.{name}.fourier_pairs: this controller sees no achieved goal. Set it to 0.")
        visible = [dim for dim in observed if dim not in options.ignore]
        self.encoder = Encoder(
            sizes, visible, options.goal_scale, options.fourier_pairs, options.fourier_frequency, extra
        )
        if not self.encoder.size:
            raise ConfigError(f"model.{name}.observe: the networks would see nothing. Name some state dimensions.")
        self.actor = MLPs(1, [self.encoder.size, *options.hidden, self.action_size])
        self.critics = MLPs(2, [self.encoder.size + self.action_size, *options.hidden, 1])
        self.average_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self._online: list[Tensor] = [*self.actor.parameters(), *self.critics.parameters()]
        self._targets: list[Tensor] = [*self.target_actor.parameters(), *self.target_critics.parameters()]
        self._averages: list[Tensor] = [*self.average_actor.parameters()]
        radius = torch.tensor(action_radius, dtype=torch.float32).flatten()
        unit = 1 / radius.clamp(min=1e-12) if options.raw_noise else torch.ones_like(radius)
        self.register_buffer("noise_unit", unit, persistent=False)
        self.register_buffer("warm", torch.tensor(False))

    def policy(self, obs: Tensor) -> Tensor:
        """The actions of the actor that is learning."""
        return self.actor(self.encoder(obs))[0].tanh()

    def forward(self, obs: Tensor, rng: np.random.Generator | None = None) -> Tensor:
        """Actions within ±1. Given `rng` they explore: uniformly during the warm-up, then with Gaussian noise."""
        if rng is None:
            return self.average_actor(self.encoder(obs))[0].tanh()
        action = self.policy(obs)
        noise = action.new_tensor(rng.standard_normal(action.shape, np.float32))
        action = action.addcmul(noise, self.noise_unit, value=self.options.exploration_noise).clamp(-1, 1)
        if share := self.options.random_actions if self.warm else 1.0:
            chosen = torch.as_tensor(rng.random((len(action), 1)) < share, device=action.device)
            action = action.new_tensor(rng.uniform(-1, 1, action.shape)).where(chosen, action)
        return action

    @torch.no_grad()
    def target(self, batch: Transition, noise: Tensor) -> Tensor:
        options, next_inputs = self.options, self.encoder(batch.next_obs)
        next_action = losses.smoothed_action(
            self.target_actor(next_inputs)[0].tanh(),
            noise * (options.target_noise * self.noise_unit),
            options.target_noise_clip * self.noise_unit,
        )
        next_values = self.target_critics(torch.cat([next_inputs, next_action], 1))[..., 0]
        if self.bounded:
            distance = (batch.next_obs[:, self.encoder.achieved] - batch.next_obs[:, self.encoder.goal]).norm(dim=1)
            next_values = next_values.clamp(min=0).minimum(options.reward_scale * distance)
        return losses.clipped_double_q_target(options.reward_scale * batch.reward, batch.discount, next_values)

    def td_errors(self, batch: Transition) -> Tensor:
        """How much better each step went than the target critics expect, in the reward's own units."""
        expected = self.target_critics(torch.cat([self.encoder(batch.obs), batch.action], 1))[..., 0].mean(0)
        return (self.target(batch, torch.zeros_like(batch.action)) - expected) / self.options.reward_scale

    def critic_loss(self, batch: Transition, noise: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        target = self.target(batch, noise)
        values = self.critics(torch.cat([self.encoder(batch.obs), batch.action], 1))[..., 0]
        return losses.critic_fit(values, target, self.options.huber)

    def actor_loss(self, obs: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        inputs = self.encoder(obs)
        unsquashed = self.actor(inputs)[0]
        loss = -self.critics(torch.cat([inputs, unsquashed.tanh()], 1), count=1).mean()
        if self.options.saturation_penalty:
            loss = loss + self.options.saturation_penalty * unsquashed.square().mean()
        return loss, {"actor_loss": loss}

    def update(self, agent: Agent, optimizers: list[Any], transition: Transition, minibatch: Minibatch) -> None:
        """Fit the critics; every `policy_delay` updates, improve the actor and move the targets too."""
        critic_optimizer, actor_optimizer = optimizers
        agent.descend(critic_optimizer, self.critic_loss, transition, minibatch.noise, prefix=f"{self.name}/")
        if (minibatch.number + 1) % self.options.policy_delay == 0:
            agent.descend(actor_optimizer, self.actor_loss, transition.obs, prefix=f"{self.name}/")
            with torch.no_grad():
                torch._foreach_lerp_(self._targets, self._online, self.options.tau)
                torch._foreach_lerp_(self._averages, self._online[: len(self._averages)], self.options.averaging)

    @torch.no_grad()
    def adopt_average(self) -> None:
        torch._foreach_copy_(self._online[: len(self._averages)], self._averages)

    def make_optimizers(self) -> list[torch.optim.Optimizer]:
        rates = {self.critics: self.options.critic_lr, self.actor: self.options.actor_lr}
        return [OptimizerOptions(lr=rate).make(network.parameters()) for network, rate in rates.items()]

    def due(self, agent: Agent, vector_steps: int = 1, view: Callable[[Tensor], Tensor] = torch.clone) -> range:
        """The numbers of the updates to make during the step under way. Ends the warm-up when its time has come.

        Args:
            vector_steps: The shortest warm-up that leaves something to sample.
            view: Turns stored observations into this controller's.
        """
        start = agent.clock.round_up(max(self.options.warmup_steps, vector_steps * agent.clock.stride))
        if agent.clock.steps >= start and not self.warm:
            self.warm.fill_(True)
            if self.options.standardise:
                obs = view(agent.tensor(agent.replay.columns["obs"][: len(agent.replay)])).double()
                mean, square = mean_over_ranks(obs.mean(0), obs.square().mean(0))
                self.encoder.standardise(mean, square - mean.square())
        learns = self._online[0].requires_grad
        return agent.clock.due(self.options.update_every, start) if learns else range(0)

    def minibatch(self, agent: Agent, number: int, segment: Segment[np.ndarray]) -> Minibatch:
        noise = agent.rng.standard_normal((self.options.batch_size, self.action_size), np.float32)
        return Minibatch(number, Segment(*map(agent.tensor, segment)), agent.tensor(noise))
