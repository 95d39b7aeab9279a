"""The one loop that drives environments with a policy, for training and for evaluation."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hrl_lightning.data.goals import Goals
from hrl_lightning.data.statistics import EPISODE_FIELDS, Stopwatch
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import RunError

Policy = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Maps observations and the policy's state, which is zero as an episode starts, to actions and its new state."""
GivesUp = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Step[Array](NamedTuple):
    """One step of every environment."""

    obs: Array
    state: Array  # The policy's, as it took this step.
    action: Array  # On the scale of ±1, or indices.
    reward: Array
    next_obs: Array  # At an episode's end its last observation, never the next one's first.
    terminated: Array  # No value follows: the episode terminated or, in a game, a life was lost.
    ended: Array  # The episode terminated or was truncated.


class Episodes(NamedTuple):
    """The episodes that a step ended."""

    env: np.ndarray
    scores: np.ndarray  # [count, EPISODE_FIELDS]
    explored: np.ndarray  # Whether each pursued an exploration goal.
    abandoned: np.ndarray  # Whether the agent gave each up before the environment ended it.

    @property
    def task_successes(self) -> int:
        """How many ran to their end on the task's own goal, and succeeded."""
        return int((self.scores[~self.explored & ~self.abandoned, EPISODE_FIELDS.index("success")] == 1).sum())


class Rollout:
    """Steps a vector environment in two halves, so that the caller can learn while the physics runs.

    The caller sees nothing of a step between `begin` and `finish`, so no result depends on the threads' timing.
    """

    _SAVED = ("obs", "state", "exploring", "_own_goals", "_returns", "_lengths")

    def __init__(
        self,
        envs: Any,
        spaces: Spaces,
        state_size: int,
        goals: Goals | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self.envs, self.spaces, self.goals = envs, spaces, goals
        self.stopwatch = stopwatch or Stopwatch()
        count = envs.num_envs
        self.obs = np.zeros((count, spaces.size), spaces.dtype)
        self.state = np.zeros((count, state_size), np.float32)
        self.exploring = np.zeros(count, bool)
        self._own_goals = np.zeros((count, spaces.goal_size), spaces.dtype)
        self._returns, self._lengths = np.zeros(count), np.zeros(count)
        self._thread = ThreadPoolExecutor(1) if envs.metadata.get("threaded") else None

    def blank_step(self) -> Step[np.ndarray]:
        """A step of the right shapes and types, from which to lay out a replay."""
        count = len(self.obs)
        action = np.zeros((count, self.spaces.action_size), np.int64 if self.spaces.levels else np.float32)
        flags = np.zeros(count, bool)
        return Step(self.obs, self.state, action, np.zeros(count, np.float32), self.obs, flags, flags)

    def reset(self, seeds: Sequence[int], options: dict[str, Any] | None = None) -> None:
        """Start a new episode in every environment."""
        self.obs = self.spaces.encode(self.envs.reset(seed=list(seeds), options=options)[0])
        self._start_episodes(np.ones(len(self.obs), bool))

    def begin(self, policy: Policy) -> None:
        with self.stopwatch("act"):
            self._action, self.state = policy(self.obs, self.state)
            if not np.isfinite(self._action).all():
                raise RunError("The policy's action is NaN. Check the observations, or lower the learning rates.")
            actions = self.spaces.decode(self._action)
        step = partial(self._step_envs, actions)
        self._outcome: Callable[[], Any] = self._thread.submit(step).result if self._thread else step

    def finish(self, gives_up: GivesUp | None = None) -> tuple[Step[np.ndarray], Episodes | None]:
        """Wait for the step. Given the new observations and the policy's state, `gives_up` may end more episodes."""
        raw_obs, reward, terminated, truncated, info = self._outcome()
        next_obs, ended = self.spaces.encode(raw_obs), terminated | truncated
        if not (np.isfinite(next_obs).all() and np.isfinite(reward).all()):
            # Before it reaches the replay, and so a checkpoint that could never train again.
            raise RunError("The environment returned NaN or infinity, so the run stops; earlier checkpoints are kept.")
        self._returns += reward
        self._lengths += 1
        if self.goals:
            self.goals.visit(next_obs)
            np.copyto(next_obs[:, self.spaces.desired], self._own_goals, where=self.exploring[:, None])
        abandoned = ~ended & (gives_up(next_obs, self.state) if gives_up else False)
        terminated, ended = terminated | abandoned | info.get("life_lost", False), ended | abandoned
        step = Step(self.obs, self.state, self._action, reward.astype(np.float32), next_obs, terminated, ended)
        self.obs = next_obs
        if not ended.any():
            return step, None

        episodes = self._score(ended, abandoned, info)
        if self.goals:
            self.goals.successes += episodes.task_successes
        with self.stopwatch("env"):
            first_obs = self.spaces.encode(self.envs.reset(options={"reset_mask": ended})[0])
        self.obs = np.where(ended[:, None], first_obs, next_obs)
        self._start_episodes(ended)
        return step, episodes

    def _step_envs(self, actions: np.ndarray) -> Any:
        with self.stopwatch("env"):
            return self.envs.step(actions)

    def _score(self, ended: np.ndarray, abandoned: np.ndarray, info: dict[str, Any]) -> Episodes:
        unknown = np.full(len(ended), np.nan)
        success = np.asarray(info.get("is_success", unknown), float)
        distance = self.spaces.goal_distance(self.obs) if self.spaces.goal_size else unknown
        scores = np.stack([self._returns, self._lengths, success, distance], axis=1)
        return Episodes(np.flatnonzero(ended), scores[ended], self.exploring[ended], abandoned[ended])

    def _start_episodes(self, starting: np.ndarray) -> None:
        self.state = np.where(starting[:, None], 0, self.state)
        self._returns[starting] = self._lengths[starting] = 0
        for env in np.flatnonzero(starting):
            goal = self.goals.propose() if self.goals else None
            self.exploring[env] = goal is not None
            if goal is not None:
                self.obs[env, self.spaces.desired] = self._own_goals[env] = goal

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()
        self.envs.close()

    def state_dict(self) -> dict[str, Any]:
        return {"envs": self.envs.state_dict()} | {name.lstrip("_"): getattr(self, name).copy() for name in self._SAVED}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.envs.load_state_dict(state["envs"])
        for name in self._SAVED:
            setattr(self, name, state[name.lstrip("_")].copy())
