"""Saves and restores any deterministic environment, by replaying what was done to it.

Simulators hide their state, and pickling one rebuilds it from scratch. So at a reset, when only counters and
generators matter, we take a snapshot of the plain attributes; from there on we log the resets and actions.
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from hrl_lightning.envs import snapshots

SNAPSHOT_EVERY = 1000
"""Steps that pass, at least, between snapshots, so that short episodes do not pay for one each."""


class NotRestorable(Exception):
    """Replaying an environment's journal did not bring back what it last returned."""


class Journalled(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gives a deterministic environment a `state_dict`."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._seed: int | None = None
        self._snapshot: Any = None
        self._episodes: list[list[np.ndarray]] = []
        self._outcome: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if seed is not None:
            self._seed, self._snapshot, self._episodes = seed, None, []
        elif sum(map(len, self._episodes)) >= SNAPSHOT_EVERY:
            self._snapshot, self._episodes = snapshots.take(self.env), []
        self._episodes.append([])
        observation, info = self.env.reset(seed=seed, options=options)
        self._outcome = (observation,)
        return observation, info

    def step(self, action: np.ndarray) -> Any:
        self._episodes[-1].append(action.copy())
        result = self.env.step(action)
        self._outcome = result[:2]
        return result

    def state_dict(self) -> dict[str, Any]:
        episodes = [np.array(actions) for actions in self._episodes]
        return {"seed": self._seed, "snapshot": self._snapshot, "episodes": episodes, "outcome": self._fingerprint()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore a newly made environment."""
        self.reset(seed=state["seed"])
        if state["snapshot"] is not None:
            self._snapshot = state["snapshot"]
            snapshots.restore(self.env, self._snapshot)
            self._outcome = (self.env.reset()[0],)
        for number, actions in enumerate(state["episodes"]):
            if number:
                self.reset()
            for action in actions:
                self.step(action.copy())
        if not data_equivalence(self._fingerprint(), state["outcome"], exact=True):
            raise NotRestorable("the same actions gave other observations")

    def _fingerprint(self) -> np.ndarray:
        observation, *reward = self._outcome
        return np.append(np.asarray(gymnasium.spaces.flatten(self.observation_space, observation)), reward)


class JournalledVectorEnv(SyncVectorEnv):
    """Journalled environments, stepped in turn."""

    envs: list[Journalled]  # type: ignore[assignment]

    def __init__(self, make: Callable[[], gymnasium.Env[Any, Any]], count: int) -> None:
        super().__init__([lambda: Journalled(make())] * count, copy=False, autoreset_mode=AutoresetMode.DISABLED)
        self._make = make

    def state_dict(self) -> dict[str, Any]:
        return {"journals": [env.state_dict() for env in self.envs]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for index, journal in enumerate(state["journals"]):
            self.envs[index].close()
            self.envs[index] = Journalled(self._make())
            self.envs[index].load_state_dict(journal)
