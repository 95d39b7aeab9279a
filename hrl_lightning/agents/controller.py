"""The one TD3 learner (Fujimoto et al. 2018, arXiv 1802.09477): a flat agent, or one level of a hierarchy."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hrl_lightning import losses
from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.controller_options import ControllerOptions
from hrl_lightning.agents.descent import mean_over_ranks
from hrl_lightning.agents.optimisation import OptimizerOptions
from hrl_lightning.data.replay import Segment
from hrl_lightning.errors import ConfigError
from hrl_lightning.networks.dense import Encoder, MLPs
from hrl_lightning.options import check_dims


class Transition(NamedTuple):
    """What a controller learns from. Actions lie within ±1."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor  # The weight of the next state's value.
    next_obs: Tensor
    next_actions: Tensor | None = None  # [B, k, size]. If given, the target takes the best of these.


class Minibatch(NamedTuple):
    """One update's share of a batch, with every random number that it needs."""

    number: int
    segment: Segment[Tensor]
    noise: Tensor  # Standard normal, for the target's action.


class Controller(nn.Module):
    """An actor, critics and their targets, on rows of [state, achieved goal, goal] of the given sizes.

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
            sizes,
            visible,
            options.goal_scale,
            options.fourier_pairs,
            options.fourier_frequency,
            extra,
            options.standardise,
        )
        if not self.encoder.size:
            raise ConfigError(f"model.{name}.observe: the networks would see nothing. Name some state dimensions.")
        if options.batch_norm and options.batch_size == 1:
            raise ConfigError(f"model.{name}.batch_size: batch normalisation needs at least 2.")
        normalised = [self.encoder.size, *options.hidden] if options.batch_norm else []
        self.actor = MLPs(1, [self.encoder.size, *options.hidden, self.action_size], normalised)
        self.critics = MLPs(options.critics, [self.encoder.size + self.action_size, *options.hidden, 1], normalised[:1])
        self.average_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self._online: list[Tensor] = [*self.actor.parameters(), *self.critics.parameters()]
        self._targets: list[Tensor] = [*self.target_actor.parameters(), *self.target_critics.parameters()]
        self._averages: list[Tensor] = [*self.average_actor.parameters()]
        self._moments = [weights for weights in self._online if not weights.requires_grad]
        radius = torch.tensor(action_radius, dtype=torch.float32).flatten()
        unit = 1 / radius.clamp(min=1e-12) if options.raw_noise else torch.ones_like(radius)
        self.register_buffer("noise_unit", unit, persistent=False)
        self.register_buffer("warm", torch.tensor(False))

    def squash(self, output: Tensor) -> Tensor:
        """An actor's output as actions within ±1."""
        return output[0].clamp(-1, 1) if self.options.invert_gradients else output[0].tanh()

    def policy(self, obs: Tensor) -> Tensor:
        """The actions of the actor that is learning."""
        return self.squash(self.actor(self.encoder(obs)))

    def forward(self, obs: Tensor, rng: np.random.Generator | None = None) -> Tensor:
        """Actions within ±1. Given `rng` they explore: uniformly during the warm-up, then with Gaussian noise."""
        if rng is None:
            return self.squash(self.average_actor(self.encoder(obs)))
        return self.stray(self.perturbed(obs, self.draw_noise(obs, rng)), rng)

    def draw_noise(self, obs: Tensor, rng: np.random.Generator) -> Tensor:
        return torch.as_tensor(rng.standard_normal((obs.shape[0], self.action_size), np.float32), device=obs.device)

    def perturbed(self, obs: Tensor, noise: Tensor) -> Tensor:
        return self.policy(obs).addcmul(noise, self.noise_unit, value=self.options.exploration_noise).clamp(-1, 1)

    def stray(self, action: Tensor, rng: np.random.Generator, draw: Callable[[], Tensor] | None = None) -> Tensor:
        """Swap a share of the rows, and all during the warm-up, for those of `draw`: by default, uniform within ±1."""
        if share := self.options.random_actions if self.warm else 1.0:
            chosen = torch.as_tensor(rng.random((len(action), 1)) < share, device=action.device)
            action = (draw() if draw else action.new_tensor(rng.uniform(-1, 1, action.shape))).where(chosen, action)
        return action

    def target_action(self, inputs: Tensor, noise: Tensor) -> Tensor:
        return losses.smoothed_action(
            self.squash(self.target_actor(inputs)),
            noise * (self.options.target_noise * self.noise_unit),
            self.options.target_noise_clip * self.noise_unit,
        )

    @torch.no_grad()
    def target(self, batch: Transition, noise: Tensor) -> Tensor:
        options, next_inputs = self.options, self.encoder(batch.next_obs)
        if batch.next_actions is None:
            next_action = self.target_action(next_inputs, noise)
            next_values = self.target_critics(torch.cat([next_inputs, next_action], 1))[..., 0]
        else:
            next_values = self.target_critics.with_endings(next_inputs, batch.next_actions).amin(0).amax(1).T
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
        values = self.critics(torch.cat([self.encoder(batch.obs), batch.action], 1), by_batch=True)[..., 0]
        return losses.critic_fit(values, target, self.options.huber)

    def actor_loss(self, obs: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        inputs = self.encoder(obs)
        unsquashed = self.actor(inputs, by_batch=True)[0]
        action = losses.InvertGradients.apply(unsquashed) if self.options.invert_gradients else unsquashed.tanh()
        loss = -self.critics(torch.cat([inputs, action], 1), count=1).mean()
        if self.options.saturation_penalty:
            loss = loss + self.options.saturation_penalty * unsquashed.square().mean()
        return loss, {"actor_loss": loss}

    def update(self, agent: Agent, optimizers: list[Any], transition: Transition, minibatch: Minibatch) -> None:
        """Fit the critics; every `policy_delay` updates, improve the actor and move the targets too."""
        critic_optimizer, actor_optimizer = optimizers
        agent.descend(critic_optimizer, self.critic_loss, transition, minibatch.noise, prefix=f"{self.name}/")
        if improves := (minibatch.number + 1) % self.options.policy_delay == 0:
            agent.descend(actor_optimizer, self.actor_loss, transition.obs, prefix=f"{self.name}/")
        if self._moments:
            torch._foreach_copy_(self._moments, mean_over_ranks(*self._moments))
        if improves:
            with torch.no_grad():
                torch._foreach_lerp_(self._targets, self._online, self.options.tau_at(agent.clock.steps))
                torch._foreach_lerp_(self._averages, self._online[: len(self._averages)], self.options.averaging)

    @torch.no_grad()
    def adopt_average(self) -> None:
        torch._foreach_copy_(self._online[: len(self._averages)], self._averages)

    def make_optimizers(self) -> list[torch.optim.Optimizer]:
        critic = OptimizerOptions(lr=self.options.critic_lr, weight_decay=self.options.critic_weight_decay)
        actor = OptimizerOptions(lr=self.options.actor_lr)
        return [critic.make(self.critics.parameters()), actor.make(self.actor.parameters())]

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
