"""HIRO (Nachum et al. 2018, arXiv 1805.08296): two TD3 controllers and the off-policy correction.

The paper carries a subgoal g from step to step by h(s, g, s') = s + g - s', which leaves s + g unchanged.
So we keep that sum, the *target*, and the subgoal at any state s is target - s.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.controller import Controller, Minibatch, Transition
from hrl_lightning.agents.controller_options import NETWORK_OPTIONS, ControllerOptions
from hrl_lightning.agents.heading import Heading
from hrl_lightning.agents.posture import Posture
from hrl_lightning.agents.trail import Trail
from hrl_lightning.agents.wander import Wander, WanderOptions
from hrl_lightning.data.recording import Episode
from hrl_lightning.data.replay import Segment
from hrl_lightning.data.rollout import Step
from hrl_lightning.data.windows import Windows
from hrl_lightning.errors import ConfigError
from hrl_lightning.losses import n_step_return, traced_errors
from hrl_lightning.options import Count, Fraction, NonNegative, Positive, PositiveCount, check_dims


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


@dataclass(frozen=True, kw_only=True)
class Trace:
    """Q(λ) for the high level, without importance weights: a subgoal answers for later surprises.

    A one-step target cannot blame a subgoal for harm that shows only later, as it does if part of the state is unseen.

    Args:
        windows: How many later windows' TD errors are added to a target.
        decay: λ.
    """

    windows: Count = 0
    decay: Fraction = 0.9


@dataclass(frozen=True, kw_only=True)
class Practice:
    """The high level's settings once `goals.practise_after` is met. It then draws no uniform or held subgoals.

    Args:
        exploration_noise: Replaces its own.
        saturation_penalty: Replaces its own. A saturated actor can only point at the corners of its limits.
    """

    exploration_noise: NonNegative = 0.2
    saturation_penalty: NonNegative = 0.01


class Batch(NamedTuple):
    low: list[Minibatch]
    high: list[tuple[Minibatch, Tensor]]


class HIRO(Agent):
    """Hierarchical reinforcement learning with off-policy correction.

    The policy's state is [target, the trail's mean if there is a trail, steps left].
    """

    network_options = NETWORK_OPTIONS | {"subgoal_dims", "heading", "direction_only", "trail_steps"}
    option_parts: ClassVar = {"heading": "low", "direction_only": "low", "trail_steps": "high"}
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
        low_steps: PositiveCount | None = None,
        intrinsic_progress: bool = False,
        subgoal_jitter: NonNegative = 0.0,
        direction_only: NonNegative = 0.0,
        posture: Posture = Posture(),
        heading: Heading = Heading(),
        wander: WanderOptions = WanderOptions(),
        practice: Practice = Practice(),
        trail_steps: Count = 0,
        trace: Trace = Trace(),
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
            low_steps: Steps after which the low level stops learning and acts as in evaluation; null for never.
            intrinsic_progress: Pay the low level for the distance that it closes, not minus the distance left.
            subgoal_jitter: The deviation of the noise on the subgoals in half of each low-level minibatch.
            direction_only: Unless 0, the low level sees g / (‖g‖ + this): a direction, which fades near the target.
            posture: A penalty on the low level for leaving a posture.
            heading: Shows the low level its state, and the subgoal's first two dimensions, in the body's own frame.
            wander: When the high level holds a random direction in training.
            practice: How the high level explores and learns once `goals.practise_after` is met.
            trail_steps: Unless 0, the high level sees its position less a running mean over about this many steps.
            trace: Adds the TD errors of later windows to the high level's targets.
        """
        super().__init__(**kwargs)
        if not subgoal_dims or len(subgoal_limits) != len(subgoal_dims):
            raise ConfigError("model.subgoal_limits: give one limit for each of at least one model.subgoal_dims.")
        if low.replay_size < window * self.num_envs:
            raise ConfigError(f"model.low.replay_size: raise it to window × num_envs = {window * self.num_envs}.")
        if low_steps and low_steps <= low.warmup_steps and not self.init_from:
            raise ConfigError("model.low_steps: the low level would never learn. Raise it above low.warmup_steps.")
        self.subgoal_dims, self.subgoal_limits, self.window = subgoal_dims, np.array(subgoal_limits, np.float32), window
        self.low_options, self.high_options, self.correction = low, high, correction
        self.n_step, self.intrinsic_progress, self.subgoal_jitter = n_step, intrinsic_progress, subgoal_jitter
        self.posture, self.heading, self.wander_options = posture, heading, wander
        self.low_steps, self.direction_only = low_steps, direction_only
        self.practice_options = replace(high, random_actions=0.0, **asdict(practice))
        self.trail, self.trace = Trail(trail_steps), trace
        self.target_columns, self.trail_columns = slice(len(subgoal_dims)), slice(len(subgoal_dims), -1)
        self.trail_size = len(subgoal_dims) if trail_steps else 0
        self.state_size = len(subgoal_dims) + self.trail_size + 1

    def build(self) -> None:
        self.spaces.require_continuous_actions()
        self.spaces.require_vectors()
        state, goal = self.spaces.state_size, self.spaces.goal_size
        check_dims(self.subgoal_dims, state + goal, "subgoal_dims")
        self.posture.check(state)
        check_dims(self.heading.dims, state, "heading")
        if self.heading.dims and len(self.subgoal_dims) < 2:
            raise ConfigError("model.heading: model.subgoal_dims must start with the x and y dimensions.")
        self.low = Controller("low", self.low_options, (state, 0, len(self.subgoal_dims)), self.spaces.action_radius)
        sizes, bounded = (state, goal, goal), self.goal_options.bound_values
        self.high = Controller(
            "high", self.high_options, sizes, self.subgoal_limits, extra=self.trail_size, bounded=bounded
        )
        self.register_buffer("limits", torch.tensor(self.subgoal_limits), persistent=False)
        self.register_buffer("dims", torch.tensor(self.subgoal_dims), persistent=False)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return self.low.make_optimizers() + self.high.make_optimizers()

    @property
    def low_learns(self) -> bool:
        return self.low_steps is None or self.clock.steps < self.low_steps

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

    def high_obs(self, obs: Tensor, mean: Tensor) -> Tensor:
        return self.trail.append(obs, self.position(obs), mean, self.limits)

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        target, steps_left, position = state[:, self.target_columns], state[:, -1:], self.position(obs)
        mean = self.trail.follow(state[:, self.trail_columns], position, may_start=steps_left % self.window == 0)
        choosing = steps_left == 0
        if torch.compiler.is_exporting() or choosing.any():
            target = torch.where(choosing, position + self.limits * self.high(self.high_obs(obs, mean), rng), target)
            steps_left = torch.where(choosing, self.window, steps_left)
        action = self.low(self.low_obs(obs, target), rng if self.low_learns else None)
        return action, torch.cat([target, mean, steps_left - 1], 1)

    def explore(self, obs: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        choosing = state[:, -1] == 0
        if self.goals.practising:
            self.high.options = self.practice_options
        elif choosing.any():
            distance = np.where(self.rollout.exploring, self.spaces.goal_distance(obs), np.inf)
            wandering, state = self.wander.advance(choosing, distance), state.copy()
            targets = obs[:, self.subgoal_dims] + self.subgoal_limits * self.wander.directions
            state[wandering, self.target_columns], state[wandering, -1] = targets[wandering], self.window
        return super().explore(obs, state)

    def explain(self, episode: Episode) -> dict[str, np.ndarray]:
        return {"subgoals": episode.state[:, self.target_columns]}

    def gives_up(self, obs: np.ndarray, state: np.ndarray) -> np.ndarray:
        return self.posture.has_fallen(obs) & (state[:, -1] == 0)  # At a window's end, so that windows stay in step.

    def intrinsic_reward(self, before: Tensor, after: Tensor, target: Tensor) -> Tensor:
        """-‖s + g - s'‖ (equation 3), or how much of that distance the step closed."""
        distance = (target - self.position(after)).norm(dim=-1)
        return (target - self.position(before)).norm(dim=-1) - distance if self.intrinsic_progress else -distance

    # Experience: every step for the low level, and every window for the high level.

    def prepare(self) -> None:
        self.replay = self.make_replay(self.low_options.replay_size, "low.replay_size")
        example = self.replay.segments(np.zeros(1, int), self.window)
        self.windows = Windows(self.high_options.replay_size, example, self.num_envs, "high.replay_size")
        self.wander = Wander(self.wander_options, self.num_envs, len(self.subgoal_dims), self.rng)

    def record(self, step: Step[np.ndarray]) -> None:
        super().record(step)
        steps_left = step.state[:, -1].astype(int)
        closing = np.flatnonzero((steps_left == 0) | step.ended)
        if closing.size:
            first = self.replay.added - self.num_envs * (self.window - steps_left[closing]) + closing
            windows = self.replay.segments(first, self.window)
            self.windows.append(windows, closing, step.ended[closing])
            self.wander.windows_left[step.ended] = 0
            rewards = self.intrinsic_rewards(Segment(*map(self.tensor, windows)))
            self.track("train/intrinsic_reward", rewards[self.tensor(windows.valid)].mean())

    def intrinsic_rewards(self, steps: Segment[Tensor]) -> Tensor:
        """[B, n], all against the target that the first step had."""
        return self.intrinsic_reward(steps_before(steps), steps.next_obs, steps.state[:, None, self.target_columns])

    def sample(self) -> Batch:
        low = self.low.due(self, view=lambda obs: self.low_obs(obs, self.position(obs)))
        if not self.low_learns:
            self.low.adopt_average()  # So that the correction scores the actor that acts.
            low = range(0)
        high = self.high.due(self, vector_steps=self.window)
        return Batch([*map(self.sample_steps, low)], [*map(self.sample_chains, high)])

    def sample_steps(self, number: int) -> Minibatch:
        rows = self.replay.draw(self.low_options.batch_size, self.rng)
        steps = self.replay.segments(rows, self.n_step, device=self.replay_device)
        if self.subgoal_jitter:
            targets = self.tensor(steps.state)[::2, self.target_columns]
            targets += self.tensor(self.subgoal_jitter * self.rng.standard_normal(targets.shape, np.float32))
        return self.low.minibatch(self, number, steps)

    def sample_chains(self, number: int) -> tuple[Minibatch, Tensor]:
        """Windows, each followed by those of its trace; and normal draws for the correction's candidates."""
        size, length = self.high_options.batch_size, 1 + self.trace.windows
        chains = self.goals.rewrite(self.windows.chains(self.windows.draw(size, self.rng), length), self.replay, length)
        draws = self.rng.standard_normal((size, self.correction.samples, len(self.subgoal_dims)), np.float32)
        return self.high.minibatch(self, number, chains), self.tensor(draws)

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
        target = steps.state[:, self.target_columns]
        rewards = self.posture.charge(self.intrinsic_rewards(steps), steps)
        reward, discount = n_step_return(rewards, steps.valid, steps.terminated, self.low_options.gamma)
        obs, next_obs = self.low_obs(steps.obs, target), self.low_obs(steps.next_obs[:, -1], target)
        return Transition(obs, steps.action[:, 0], reward, discount, next_obs)

    @torch.no_grad()
    def high_transition(self, chains: Segment[Tensor], draws: Tensor) -> tuple[Transition, Tensor]:
        """Each chain's first window, with its subgoal corrected; and the share of subgoals that were replaced."""
        windows = Segment(*(column[:: 1 + self.trace.windows] for column in chains))
        stored = self.stored_subgoal(windows)
        subgoal = self.correct(windows, stored, draws) if self.correction.enabled else stored
        transition = self.window_transition(windows, subgoal)
        if self.trace.windows:
            transition = transition._replace(reward=transition.reward + self.later_errors(chains))
        return transition, (subgoal != stored).any(1).float().mean()

    def stored_subgoal(self, windows: Segment[Tensor]) -> Tensor:
        return windows.state[:, self.target_columns] - self.position(windows.obs)

    def window_transition(self, windows: Segment[Tensor], subgoal: Tensor) -> Transition:
        """A window as one step, paid its undiscounted rewards."""
        reward = (windows.reward * windows.valid).sum(1)
        discount = self.high_options.gamma * ~windows.terminated
        mean = windows.state[:, self.trail_columns]
        next_mean = self.trail.follow_all(mean, self.position(windows.next_obs), windows.valid)
        obs, next_obs = self.high_obs(windows.obs, mean), self.high_obs(windows.next_obs[:, -1], next_mean)
        return Transition(obs, subgoal / self.limits, reward, discount, next_obs)

    def correct(self, windows: Segment[Tensor], stored: Tensor, draws: Tensor) -> Tensor:
        """The candidate subgoal under which today's low level is likeliest to act as it did (equation 5)."""
        start = self.position(windows.obs)[:, None]
        moved = self.position(windows.next_obs[:, -1:]) - start
        fresh = torch.cat([moved, moved + 0.5 * self.limits * draws], 1).clamp(-self.limits, self.limits)
        candidates = torch.cat([stored[:, None], fresh], 1)  # [B, candidates, dims]

        compared = slice(None, None, self.correction.stride)
        states = steps_before(windows)[:, None, compared].expand(-1, candidates.shape[1], -1, -1)
        obs = self.low_obs(states, (start + candidates)[:, :, None])  # [B, candidates, steps, size]
        actions = self.low.policy(obs.flatten(0, 2)).unflatten(0, obs.shape[:3])
        errors = (actions - windows.action[:, None, compared]).square().sum(3) * windows.valid[:, None, compared]
        return candidates.take_along_dim(errors.sum(2).argmin(1)[:, None, None], 1)[:, 0]

    def later_errors(self, chains: Segment[Tensor]) -> Tensor:
        """The trace: the decayed TD errors of each chain's later windows, under their stored subgoals."""
        count = self.trace.windows
        later = Segment(*(column.unflatten(0, (-1, 1 + count))[:, 1:].flatten(0, 1) for column in chains))
        errors = self.high.td_errors(self.window_transition(later, self.stored_subgoal(later))) * later.valid[:, 0]
        return traced_errors(errors.view(-1, count), self.high_options.gamma * self.trace.decay)


def steps_before(segment: Segment[Tensor]) -> Tensor:
    """[B, n, size]: the observation before each step."""
    return torch.cat([segment.obs[:, None], segment.next_obs[:, :-1]], 1)
