"""The experience of an on-policy agent."""

from typing import Any

import numpy as np

from hrl_lightning.data.rollout import Step


class Trajectories:
    """The steps that have not been learnt from yet. Each is handed out once, in columns of [time, env, ...]."""

    def __init__(self, num_envs: int) -> None:
        self._steps: list[Step[np.ndarray]] = []
        # For each environment, how many of the stored steps have been handed out, and how many lie in whole episodes.
        self._taken, self._whole = np.zeros((2, num_envs), np.int64)

    def __len__(self) -> int:
        return len(self._steps)

    def add(self, step: Step[np.ndarray]) -> None:
        self._steps.append(step)
        self._whole[step.ended] = len(self)

    def _columns(self) -> list[np.ndarray]:
        return [*map(np.stack, zip(*self._steps, strict=True))]

    def take_all(self) -> Step[np.ndarray]:
        self._whole[:] = len(self)
        return self.take_episodes()[0]

    @property
    def has_episodes(self) -> bool:
        return bool((self._whole > self._taken).any())

    def take_episodes(self) -> tuple[Step[np.ndarray], np.ndarray]:
        """The stored steps, and which of them belong to the episodes that have ended since the last call."""
        steps, time = Step(*self._columns()), np.arange(len(self))[:, None]
        chosen, spent = (self._taken <= time) & (time < self._whole), self._whole.min()
        del self._steps[:spent]
        self._whole -= spent
        self._taken[:] = self._whole
        return steps, chosen

    def end_episodes(self) -> None:
        """Truncate every environment's episode at its newest step. No stored step then counts as a whole episode's."""
        if self._steps:
            step = self._steps.pop()
            self.add(step._replace(ended=np.ones_like(step.ended)))
            self._taken[:] = self._whole

    def state_dict(self) -> dict[str, Any]:
        return {"columns": self._columns(), "taken": self._taken.copy(), "whole": self._whole.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps = [Step(*map(np.copy, step)) for step in zip(*state["columns"], strict=True)]
        self._taken[:], self._whole[:] = state["taken"], state["whole"]
