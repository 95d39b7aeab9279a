"""The floor that an agent has to beat."""

from typing import Any

import numpy as np
from torch import Tensor

from hrl_lightning.agents.base import Agent
from hrl_lightning.data.goals import GoalOptions
from hrl_lightning.data.rollout import Step
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import PositiveCount


class RandomPolicy(Agent):
    """Draws every action uniformly, in evaluation too, and learns nothing."""

    def __init__(self, total_steps: PositiveCount = 1, **kwargs: Any) -> None:
        """
        Args:
            total_steps: When to stop. A run ends with an evaluation, so one step is enough for a score.
        """
        super().__init__(total_steps=total_steps, goals=GoalOptions(), **kwargs)

    def build(self) -> None:
        pass

    def configure_optimizers(self) -> list[Any]:
        return []

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        rng, shape, levels = rng or self.chance, (len(obs), self.spaces.action_size), self.spaces.levels
        return self.tensor(rng.integers(levels, size=shape) if levels else rng.uniform(-1, 1, shape)), state

    def prepare(self) -> None:
        if self.trainer.world_size > 1:
            raise ConfigError("trainer.devices: a random policy has no gradients to share. Use one device.")

    def record(self, step: Step[np.ndarray]) -> None:
        pass

    def sample(self) -> list[Any]:
        return []

    def learn(self, batch: list[Any]) -> None:
        pass
