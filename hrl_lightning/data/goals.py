"""Learning from goals other than the one that the task set: rare ones to explore by, and relabelled ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hrl_lightning.data.replay import Replay, Segment
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import Count, Fraction, NonNegative, Positive, PositiveCount

RewardFunction = Callable[[np.ndarray, np.ndarray, Any], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class GoalOptions:
    """How to use a goal environment's goals. The defaults leave goals and rewards as the task sets them.

    Args:
        progress_reward: Learn from the distance to the goal before a step minus the distance after it.
        bound_values: Bootstrap only from values between 0, which standing still earns, and the distance to the goal.
        relabel: The share of each batch that is given the goal of some other stored step.
        rare: The share of training episodes that pursue a rarely reached position instead of the task's goal.
        rare_cell: The sides of the cells in which visits are counted: one for all goal dimensions, or one each.
        rare_power: A cell is drawn by 1 / visits to this power.
        rare_draw_visits: The visits that a cell is charged when drawn. This retires cells where nothing can stay.
        practise_after: How many training episodes succeed on the task's goal before all pursue it; null for never.
    """

    progress_reward: bool = False
    bound_values: bool = False
    relabel: Fraction = 0.0
    rare: Fraction = 0.0
    rare_cell: list[Positive] = field(default_factory=lambda: [2.0])
    rare_power: NonNegative = 1.0
    rare_draw_visits: Count = 0
    practise_after: PositiveCount | None = None


class Goals:
    """Applies `GoalOptions` to a rollout's observations and to sampled segments."""

    def __init__(
        self, options: GoalOptions, spaces: Spaces, compute_reward: RewardFunction | None, rng: np.random.Generator
    ) -> None:
        self._swaps_goals = bool(options.relabel or options.rare)
        if (self._swaps_goals or options.progress_reward) and not spaces.goal_size:
            raise ConfigError(
                "model.goals: this environment has no achieved_goal and desired_goal. "
                "Set progress_reward to false, and relabel and rare to 0."
            )
        if self._swaps_goals and not options.progress_reward and compute_reward is None:
            raise ConfigError("model.goals: relabel and rare need the environment's compute_reward or progress_reward.")
        if options.bound_values and not options.progress_reward:
            raise ConfigError("model.goals.bound_values: its bounds hold only with progress_reward. Set it to false.")
        if len(options.rare_cell) not in (1, spaces.goal_size or 1):
            raise ConfigError(
                f"model.goals.rare_cell: give one side, or one for each of {spaces.goal_size} dimensions."
            )
        self.options, self._spaces, self.compute_reward, self._rng = options, spaces, compute_reward, rng
        self._visits: dict[tuple[float, ...], int] = {}
        self._positions: dict[tuple[float, ...], list[float]] = {}
        self.successes = 0  # Of this rank's training episodes on the task's goal.

    @property
    def practising(self) -> bool:
        """Whether the way has been found, so that the search for it can end."""
        return self.options.practise_after is not None and self.successes >= self.options.practise_after

    @property
    def rewrites(self) -> bool:
        """Whether `rewrite` has work to do. It needs arrays, as a task's `compute_reward` does."""
        return bool(self.options.progress_reward or self._swaps_goals)

    def visit(self, obs: np.ndarray) -> None:
        """Count a visit to each row's cell, and remember the position as that cell's latest."""
        if self.options.rare:
            positions = obs[:, self._spaces.achieved]
            cells = map(tuple, (positions // self.options.rare_cell).tolist())
            for cell, position in zip(cells, positions.tolist(), strict=True):
                self._visits[cell] = self._visits.get(cell, 0) + 1
                self._positions[cell] = position

    def propose(self) -> list[float] | None:
        """A new episode's exploration goal, or None for the task's: the latest position in a rarely visited cell."""
        if self.practising or not self._visits or self._rng.random() >= self.options.rare:
            return None
        weights = 1 / np.fromiter(self._visits.values(), float) ** self.options.rare_power
        cell = list(self._visits)[self._rng.choice(len(weights), p=weights / weights.sum())]
        self._visits[cell] += self.options.rare_draw_visits
        return self._positions[cell]

    def rewrite(self, segment: Segment[np.ndarray], replay: Replay, chain: int = 1) -> Segment[np.ndarray]:
        """Relabel part of a freshly sampled segment with goals from `replay`, and give it the reward to learn from.

        Each `chain` successive rows come from one episode, and get one goal.
        """
        achieved, desired = self._spaces.achieved, self._spaces.desired
        if count := round(self.options.relabel * len(segment.obs) / chain):
            goals = replay.take("obs", replay.draw(count, self._rng))[:, desired].repeat(chain, 0)
            segment.obs[: len(goals), desired], segment.next_obs[: len(goals), :, desired] = goals, goals[:, None]
        if self.options.progress_reward:
            before = self._spaces.goal_distance(segment.obs)[:, None]
            return segment._replace(reward=-np.diff(self._spaces.goal_distance(segment.next_obs), prepend=before))
        if self._swaps_goals and self.compute_reward:
            after = segment.next_obs.reshape(-1, self._spaces.size)
            reward = self.compute_reward(after[:, achieved], after[:, desired], [{}] * len(after))
            return segment._replace(reward=np.asarray(reward, np.float32).reshape(segment.reward.shape))
        return segment

    def state_dict(self) -> dict[str, Any]:
        columns = {"cells": self._visits, "visits": self._visits.values(), "positions": self._positions.values()}
        return {name: np.array(list(values)) for name, values in columns.items()} | {"successes": self.successes}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.successes = state["successes"]
        cells = list(map(tuple, state["cells"].tolist()))
        self._visits = dict(zip(cells, state["visits"].tolist(), strict=True))
        self._positions = dict(zip(cells, state["positions"].tolist(), strict=True))
