"""Goal-reaching in a maze, as a Gymnasium environment and as its threaded vector form."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hrl_lightning.envs.ant import Ants
from hrl_lightning.envs.mazes import BLOCK, CHASM, EPISODE_STEPS, MAZES, SUCCESS_DISTANCE, Maze
from hrl_lightning.envs.point import Points
from hrl_lightning.envs.top_view import TopView

Body = Literal["ant", "point"]
Observation = dict[str, np.ndarray]
Info = dict[str, Any]


def compute_reward(achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any = None) -> np.ndarray:
    """Minus the distance to the goal, for one pair or a batch."""
    return -np.linalg.norm(np.subtract(achieved_goal, desired_goal), axis=-1)


class _Episodes:
    """The rules of the task, for a batch of bodies."""

    def __init__(self, body: Body, maze: str, layout: str | None, count: int, threads: int) -> None:
        self.maze = MAZES[maze] if layout is None else Maze.from_text(layout)
        if body == "point" and {BLOCK, CHASM} & set(self.maze.layout):
            raise ValueError("A point can neither push a block nor fall. Use the ant, or a layout without B and ~.")
        self.bodies = Ants(self.maze, count, threads) if body == "ant" else Points(self.maze, count)
        self.goals = np.zeros((count, len(self.maze.evaluation_goal)))
        self.steps = np.zeros(count, np.int64)
        self.action_space = spaces.Box(-self.bodies.action_limit, self.bodies.action_limit)
        self.observation_space: spaces.Space[Any] = spaces.Dict(
            {key: spaces.Box(-np.inf, np.inf, rows.shape[1:], np.float64) for key, rows in self.observe().items()}
        )

    def reset(self, index: int, rng: np.random.Generator, options: Info | None) -> None:
        goal = (options or {}).get("goal")
        if goal is not None and np.shape(goal) != self.goals.shape[1:]:
            raise ValueError(f"A goal in this task has {self.goals.shape[1]} coordinates, got {goal}.")
        self.bodies.reset(index, rng)
        self.goals[index] = self.maze.draw_goal(rng) if goal is None else goal
        self.steps[index] = 0

    def step(self, actions: np.ndarray) -> None:
        self.bodies.step(actions)
        self.steps += 1

    def observe(self) -> Observation:
        observation = np.concatenate([self.bodies.observe(), 0.001 * self.steps[:, None]], axis=1)
        achieved_goal = observation[:, : self.goals.shape[1]].copy()
        return {"observation": observation, "achieved_goal": achieved_goal, "desired_goal": self.goals.copy()}

    def outcome(self) -> tuple[Observation, np.ndarray, np.ndarray]:
        """Observations, rewards and successes."""
        observation = self.observe()
        reward = compute_reward(observation["achieved_goal"], self.goals)
        return observation, reward, -reward < SUCCESS_DISTANCE


class NavigationEnv(gymnasium.Env[Observation, np.ndarray]):
    """One body that must end its episode near a goal. `reset(options={"goal": ...})` fixes the goal.

    A `layout`, as `Maze.from_text` reads it, replaces the named maze.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    compute_reward = staticmethod(compute_reward)

    def __init__(self, body: Body, maze: str, layout: str | None = None, render_mode: str | None = None) -> None:
        self._episodes, self.render_mode = _Episodes(body, maze, layout, count=1, threads=1), render_mode
        self.observation_space = self._episodes.observation_space
        self.action_space = self._episodes.action_space
        self.maze, self.bodies = self._episodes.maze, self._episodes.bodies
        self.evaluation_goal = self.maze.evaluation_goal
        if isinstance(self.bodies, Ants):
            self.model = self.bodies.model

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self._episodes.reset(0, self.np_random, options)
        return _row(self._episodes.observe(), 0), {}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, Info]:
        self._episodes.step(np.asarray(action)[None])
        observation, reward, success = self._episodes.outcome()
        return _row(observation, 0), float(reward[0]), False, False, {"is_success": bool(success[0])}

    @cached_property
    def top_view(self) -> TopView:
        return TopView(self.maze)

    def render(self) -> Any:
        return self.top_view.draw(self._episodes.goals[0], *self.bodies.outline(0)) if self.render_mode else None


class NavigationVectorEnv(VectorEnv):
    """`num_envs` copies of `NavigationEnv`, with the same bits at any number of threads (0: every core)."""

    compute_reward = staticmethod(compute_reward)

    def __init__(
        self,
        num_envs: int,
        body: Body,
        maze: str,
        layout: str | None = None,
        max_episode_steps: int | None = None,
        threads: int = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self._episodes = _Episodes(body, maze, layout, num_envs, threads)
        self._rngs = [np.random.default_rng() for _ in range(num_envs)]
        self._ended = np.zeros(num_envs, bool)
        self._autoreset = AutoresetMode(autoreset_mode)
        self.num_envs = num_envs
        # As `gymnasium.make` reads it: None is the task's own limit, and -1 is none.
        self.max_episode_steps = {None: EPISODE_STEPS, -1: np.inf}.get(max_episode_steps, max_episode_steps or 0)
        self.metadata = {"autoreset_mode": self._autoreset, "threaded": self._episodes.bodies.threaded}
        self.single_observation_space = self._episodes.observation_space
        self.single_action_space = self._episodes.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        if seed is not None:
            seeds = np.add(seed, np.arange(self.num_envs)) if np.ndim(seed) == 0 else np.asarray(seed)
            for index in np.flatnonzero(mask):
                self._rngs[index] = np.random.default_rng(seeds[index])
        self._restart(mask, options)
        return self._episodes.observe(), {}

    def step(self, actions: np.ndarray) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        self._episodes.step(actions)
        stepped = np.ones(self.num_envs, bool)
        if self._autoreset == AutoresetMode.NEXT_STEP:
            stepped = ~self._ended
            self._restart(~stepped)
        observation, reward, success = self._episodes.outcome()
        truncated = self._episodes.steps >= self.max_episode_steps
        self._ended = truncated.copy()
        info: Info = {"is_success": success & stepped, "_is_success": stepped}
        if self._autoreset == AutoresetMode.SAME_STEP and truncated.any():
            final = np.array([_row(observation, i) if end else None for i, end in enumerate(truncated)])
            info |= {"final_obs": final, "_final_obs": truncated, "final_info": {**info}, "_final_info": truncated}
            self._restart(truncated)
            observation = self._episodes.observe()
        return observation, reward * stepped, np.zeros(self.num_envs, bool), truncated, info

    def _restart(self, mask: np.ndarray, options: Info | None = None) -> None:
        for index in np.flatnonzero(mask).tolist():
            self._episodes.reset(index, self._rngs[index], options)
            self._ended[index] = False

    def state_dict(self) -> dict[str, Any]:
        episodes = self._episodes
        arrays = {"bodies": episodes.bodies.state, "goals": episodes.goals, "steps": episodes.steps}
        return {"rngs": [rng.bit_generator.state for rng in self._rngs]} | {k: v.copy() for k, v in arrays.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        episodes = self._episodes
        episodes.bodies.state[:], episodes.goals[:], episodes.steps[:] = state["bodies"], state["goals"], state["steps"]
        self._ended = episodes.steps >= self.max_episode_steps
        for rng, saved in zip(self._rngs, state["rngs"], strict=True):
            rng.bit_generator.state = saved


def _row(observation: Observation, index: int) -> Observation:
    return {key: rows[index] for key, rows in observation.items()}
