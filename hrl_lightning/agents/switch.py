"""A transfer experiment: the task changes once, in the middle of a run, and the agent is not told."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field

from hrl_lightning.agents.descent import mean_over_ranks
from hrl_lightning.data.rollout import Episodes
from hrl_lightning.data.statistics import EPISODE_FIELDS
from hrl_lightning.envs.factory import EnvFactory
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import PositiveCount


@dataclass(frozen=True, kw_only=True)
class SwitchOptions:
    """When and how the task changes, in training and in evaluation.

    Args:
        after_episodes: The training episodes that come before the switch; null for no switch.
        env_kwargs: For each argument of the environment that changes, the values that its new one is drawn from.
        recovery_episodes: How many episodes after the switch `switch/recovery_length` is the mean of.
    """

    after_episodes: PositiveCount | None = None
    env_kwargs: dict[str, Annotated[list[Any], Field(min_length=1)]] = field(default_factory=dict)
    recovery_episodes: PositiveCount = 200


class Switch:
    """Counts training episodes over all ranks, on each side of the switch."""

    def __init__(self, options: SwitchOptions) -> None:
        if options.after_episodes and not options.env_kwargs:
            raise ConfigError("model.switch.env_kwargs: say what changes, such as {goal: [70, 80]}.")
        self.options = options
        self.env_kwargs: dict[str, Any] = {}  # The new ones, once the switch is made.
        self._counts = np.zeros(3, np.int64)  # All episodes; those of the recovery; and their steps.

    def check(self, factory: EnvFactory, spaces: Spaces) -> None:
        """Find a bad value now, not in the middle of the run."""
        for change in self.changes():
            try:
                new = factory.with_kwargs(change).inspect()[0]
            except ConfigError as error:
                raise ConfigError(str(error).replace("model.env_kwargs", "model.switch.env_kwargs")) from None
            if (new.observation, new.action) != (spaces.observation, spaces.action):
                raise ConfigError(f"model.switch.env_kwargs: {change} changes the environment's spaces.")

    def changes(self) -> list[dict[str, Any]]:
        """Each value that each argument may be given."""
        choices = self.options.env_kwargs if self.options.after_episodes else {}
        return [{name: value} for name, values in choices.items() for value in values]

    @property
    def due(self) -> bool:
        after = self.options.after_episodes
        return bool(after and self._counts[0] >= after and not self.env_kwargs)

    def prepare(self, num_envs: int, rank: int, ranks: int) -> None:
        """Give each environment its share of the recovery's episodes: the first to end would be the short ones."""
        owners = np.arange(self.options.recovery_episodes) % (num_envs * ranks)
        self._ranks, self._owed = ranks, np.bincount(owners, minlength=num_envs * ranks)[rank::ranks]

    def count(self, episodes: Episodes | None, device: torch.device) -> None:
        if not self.options.env_kwargs:
            return
        counts = np.array([len(episodes.env) if episodes else 0, 0, 0])
        if episodes and self.env_kwargs:
            owed = self._owed[episodes.env] > 0
            self._owed[episodes.env] -= owed
            counts[1:] = owed.sum(), episodes.scores[owed, EPISODE_FIELDS.index("length")].sum()
        if self._ranks > 1:
            means = mean_over_ranks(torch.tensor(counts, device=device).double())[0]
            counts = (self._ranks * means).round().long().cpu().numpy()
        self._counts += counts

    def draw(self, seed: int) -> dict[str, Any]:
        """From the run's seed alone, so that every rank draws the same."""
        rng = np.random.default_rng(seed)
        return {name: values[rng.integers(len(values))] for name, values in self.options.env_kwargs.items()}

    def row(self) -> dict[str, float]:
        if not self.options.after_episodes:
            return {}
        episodes, recovery_episodes, recovery_steps = self._counts.tolist()
        row = {"switch/made": float(bool(self.env_kwargs)), "switch/episodes": episodes}
        if recovery_episodes >= self.options.recovery_episodes:
            row["switch/recovery_length"] = recovery_steps / recovery_episodes
        return row

    def state_dict(self) -> dict[str, Any]:
        return {"counts": self._counts.copy(), "owed": self._owed.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._counts[:], self._owed[:] = state["counts"], state["owed"]
