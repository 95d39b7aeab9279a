"""HIRO (Nachum et al. 2018, arXiv 1805.08296): two TD3 controllers and the off-policy correction.

The paper carries a subgoal g from step to step by h(s, g, s') = s + g - s', which leaves s + g unchanged.
So we keep that sum, the *target*, and the subgoal at any state s is target - s.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.controller import (
    NETWORK_OPTIONS,
    Controller,
    ControllerOptions,
    Minibatch,
    Transition,
    check_dims,
)
from hrl_lightning.agents.heading import Heading
from hrl_lightning.agents.posture import Posture
from hrl_lightning.agents.wander import Wander, WanderOptions
from hrl_lightning.data.replay import Replay, Segment
from hrl_lightning.data.rollout import Step
from hrl_lightning.errors import ConfigError
from hrl_lightning.losses import n_step_return
from hrl_lightning.options import Count, NonNegative, Positive, PositiveCount


@dataclass(frozen=True, kw_only=True)
class Correction:
    """The off-policy correction (section 3.3).

    Args:
        enabled: Whether to relabel stored subgoals at all.
        samples: Gaussian candidates, beside the stored subgoal and the change of state that took place.
        stride: Compare the actions of every `stride`-th step only.
    """

    enabled: bool = True
    samples: Count = 8
    stride: PositiveCount = 1


class Batch(NamedTuple):
    low: list[Minibatch]
    high: list[tuple[Minibatch, Tensor]]  # With standard normal draws for the correction's candidates.


class HIRO(Agent):
    """Hierarchical reinforcement learning with off-policy correction. The policy's state is [target, steps left]."""

    network_options = NETWORK_OPTIONS | {"subgoal_dims", "heading", "direction_only"}
    fixed_options = Agent.fixed_options | {"subgoal_limits", "window"}
    dims: Tensor
    limits: Tensor

    def __init__(
        self,
        subgoal_dims: list[Count],
        subgoal_limits: list[Positive],
        window: PositiveCount = 10,
        low: ControllerOptions = ControllerOptions(),
        high: ControllerOptions = ControllerOptions(),
        correction: Correction = Correction(),
        n_step: PositiveCount = 1,
        intrinsic_progress: bool = False,
        subgoal_jitter: NonNegative = 0.0,
        direction_only: NonNegative = 0.0,
        posture: Posture = Posture(),
        heading: Heading = Heading(),
        wander: WanderOptions = WanderOptions(),
        **kwargs: Any,
    ) -> None:
        """
        Args:
            subgoal_dims: The state dimensions in which subgoals are set; the achieved goal's follow the state's.
            subgoal_limits: The largest change that a subgoal may ask for, in each of them.
            window: Steps between subgoals, the paper's c.
            low: The controller that acts, to reach subgoals.
            high: The controller that sets subgoals, to earn the task's reward. Its replay holds windows.
            correction: The off-policy correction.
            n_step: How many rewards a low-level target sums before it bootstraps.
            intrinsic_progress: Pay the low level for the distance that it closes, not minus the distance left.
            subgoal_jitter: The deviation of the noise on the subgoals in half of each low-level minibatch.
            direction_only: Unless 0, the low level sees g / (‖g‖ + this): a direction, which fades near the target.
            posture: A penalty on the low level for leaving a posture.
            heading: Shows the low level its state, and the subgoal's first two dimensions, in the body's own frame.
            wander: When the high level holds a random direction in training.
        """
        super().__init__(**kwargs)
        if not subgoal_dims or len(subgoal_limits) != len(subgoal_dims):
            raise ConfigError("model.subgoal_limits: give one limit for each of at least one model.subgoal_dims.")
        if low.replay_size < window * self.num_envs:
            raise ConfigError(f"model.low.replay_size: raise it to window × num_envs = {window * self.num_envs}.")
        self.subgoal_dims, self.subgoal_limits, self.window = subgoal_dims, np.array(subgoal_limits, np.float32), window
        self.low_options, self.high_options, self.correction = low, high, correction
        self.n_step, self.intrinsic_progress, self.subgoal_jitter = n_step, intrinsic_progress, subgoal_jitter
        self.posture, self.heading, self.wander_options = posture, heading, wander
        self.direction_only = direction_only
        self.state_size = len(subgoal_dims) + 1

    def build(self) -> None:
        state, goal = self.spaces.state_size, self.spaces.goal_size
        check_dims(self.subgoal_dims, state + goal, "subgoal_dims")
        check_dims(self.posture.dims, state, "posture.dims")
        check_dims(self.heading.dims, state, "heading")
        if self.heading.dims and len(self.subgoal_dims) < 2:
            raise ConfigError("model.heading: model.subgoal_dims must start with the x and y dimensions.")
        self.low = Controller("low", self.low_options, (state, 0, len(self.subgoal_dims)), self.spaces.action_radius)
        self.high = Controller("high", self.high_options, (state, goal, goal), self.subgoal_limits)
        self.register_buffer("limits", torch.tensor(self.subgoal_limits), persistent=False)
        self.register_buffer("dims", torch.tensor(self.subgoal_dims), persistent=False)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return self.low.make_optimizers() + self.high.make_optimizers()

    # Acting (section 3.1).

    def position(self, obs: Tensor) -> Tensor:
        """The part of the state in which subgoals are set."""
        return obs.index_select(-1, self.dims)

    def low_obs(self, obs: Tensor, target: Tensor) -> Tensor:
        """The state and the subgoal. The low level never sees the task's goal."""
        size = self.spaces.state_size
        subgoal = target - self.position(obs)
        if self.direction_only:
            subgoal = subgoal / (subgoal.norm(dim=-1, keepdim=True) + self.direction_only)
        return self.heading.turn(torch.cat([obs[..., :size], subgoal], -1), subgoal=size)

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        target, steps_left = state[:, :-1], state[:, -1:]
        choosing = steps_left == 0
        if choosing.any():
            target = torch.where(choosing, self.position(obs) + self.limits * self.high(obs, rng), target)
            steps_left = torch.where(choosing, self.window, steps_left)
        return self.low(self.low_obs(obs, target), rng), torch.cat([target, steps_left - 1], 1)

    def explore(self, obs: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        choosing = state[:, -1] == 0
        if choosing.any():
            distance = np.where(self.rollout.exploring, self.spaces.goal_distance(obs), np.inf)
            wandering, state = self.wander.advance(choosing, distance), state.copy()
            targets = obs[:, self.subgoal_dims] + self.subgoal_limits * self.wander.directions
            state[wandering, :-1], state[wandering, -1] = targets[wandering], self.window
        return super().explore(obs, state)

    def intrinsic_reward(self, before: Tensor, after: Tensor, target: Tensor) -> Tensor:
        """-‖s + g - s'‖ (equation 3), or how much of that distance the step closed."""
        distance = (target - self.position(after)).norm(dim=-1)
        return (target - self.position(before)).norm(dim=-1) - distance if self.intrinsic_progress else -distance

    # Experience: every step for the low level, and every window for the high level.

    def prepare(self) -> None:
        self.replay = self.make_replay(self.low_options.replay_size, "low.replay_size")
        example = self.replay.segments(np.zeros(1, int), self.window)._asdict()
        self.windows = Replay(self.high_options.replay_size, example, option="high.replay_size")
        self.wander = Wander(self.wander_options, self.num_envs, len(self.subgoal_dims), self.rng)

    def record(self, step: Step) -> None:
        super().record(step)
        steps_left = step.state[:, -1].astype(int)
        closing = np.flatnonzero((steps_left == 0) | step.ended)
        if closing.size:
            first = self.replay.added - self.num_envs * (self.window - steps_left[closing]) + closing
            windows = self.replay.segments(first, self.window)
            self.windows.add(windows._asdict())
            self.wander.windows_left[step.ended] = 0
            rewards = self.intrinsic_rewards(Segment(*map(self.tensor, windows)))
            self.track("train/intrinsic_reward", rewards[self.tensor(windows.valid)].mean())

    def intrinsic_rewards(self, steps: Segment[Tensor]) -> Tensor:
        """[B, n], all against the target that the first step had."""
        return self.intrinsic_reward(steps_before(steps), steps.next_obs, steps.state[:, None, :-1])

    def sample(self) -> Batch:
        batch = Batch([], [])
        for number in self.low.due(self, view=lambda obs: self.low_obs(obs, self.position(obs))):
            steps = self.replay.segments(self.replay.draw(self.low_options.batch_size, self.rng), self.n_step)
            if self.subgoal_jitter:
                targets = steps.state[::2, :-1]
                targets += self.subgoal_jitter * self.rng.standard_normal(targets.shape, np.float32)
            batch.low.append(self.low.minibatch(self, number, steps))
        for number in self.high.due(self, vector_steps=self.window):
            size = self.high_options.batch_size
            windows = self.goals.rewrite(Segment(**self.windows.sample(size, self.rng)), self.replay)
            draws = self.rng.standard_normal((size, self.correction.samples, len(self.subgoal_dims)), np.float32)
            batch.high.append((self.high.minibatch(self, number, windows), self.tensor(draws)))
        return batch

    # Learning.

    def learn(self, batch: Batch) -> None:
        optimizers: Any = self.optimizers()
        for minibatch in batch.low:
            transition = self.descent.run(self.low_transition, minibatch.segment)
            self.low.update(self, optimizers[:2], transition, minibatch)
        for minibatch, draws in batch.high:
            transition, replaced = self.descent.run(self.high_transition, minibatch.segment, draws)
            self.track("high/subgoals_replaced", replaced)
            self.high.update(self, optimizers[2:], transition, minibatch)

    def low_transition(self, steps: Segment[Tensor]) -> Transition:
        """The next subgoal is always h's, even where the high level went on to choose another."""
        target = steps.state[:, :-1]
        rewards = self.intrinsic_rewards(steps) - self.posture.cost(steps.next_obs)
        reward, discount = n_step_return(rewards, steps.valid, steps.terminated, self.low_options.gamma)
        obs, next_obs = self.low_obs(steps.obs, target), self.low_obs(steps.next_obs[:, -1], target)
        return Transition(obs, steps.action[:, 0], reward, discount, next_obs)

    @torch.no_grad()
    def high_transition(self, windows: Segment[Tensor], draws: Tensor) -> tuple[Transition, Tensor]:
        """A window as one step, paid its undiscounted rewards; and the share of subgoals that were replaced."""
        stored = windows.state[:, :-1] - self.position(windows.obs)
        subgoal = self.correct(windows, stored, draws) if self.correction.enabled else stored
        reward = (windows.reward * windows.valid).sum(1)
        discount = self.high_options.gamma * ~windows.terminated
        transition = Transition(windows.obs, subgoal / self.limits, reward, discount, windows.next_obs[:, -1])
        return transition, (subgoal != stored).any(1).float().mean()

    def correct(self, windows: Segment[Tensor], stored: Tensor, draws: Tensor) -> Tensor:
        """The candidate subgoal under which today's low level is likeliest to act as it did (equation 5)."""
        start = self.position(windows.obs)[:, None]
        moved = self.position(windows.next_obs[:, -1:]) - start
        fresh = torch.cat([moved, moved + 0.5 * self.limits * draws], 1).clamp(-self.limits, self.limits)
        candidates = torch.cat([stored[:, None], fresh], 1)  # [B, candidates, dims]

        compared = slice(None, None, self.correction.stride)
        states = steps_before(windows)[:, None, compared].expand(-1, candidates.shape[1], -1, -1)
        obs = self.low_obs(states, (start + candidates)[:, :, None])  # [B, candidates, steps, size]
        actions = self.low(obs.flatten(0, 2)).unflatten(0, obs.shape[:3])
        errors = (actions - windows.action[:, None, compared]).square().sum(3) * windows.valid[:, None, compared]
        return candidates.take_along_dim(errors.sum(2).argmin(1)[:, None, None], 1)[:, 0]


def steps_before(segment: Segment[Tensor]) -> Tensor:
    """[B, n, size]: the observation before each step."""
    return torch.cat([segment.obs[:, None], segment.next_obs[:, :-1]], 1)
