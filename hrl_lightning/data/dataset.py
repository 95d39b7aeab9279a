"""The dataset that Lightning iterates: a rollout that feeds a replay, and batches drawn from it."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset

from hrl_lightning.data.clock import Clock
from hrl_lightning.data.rollout import Episodes, GivesUp, Policy, Rollout, Step

_IRRELEVANT_WARNINGS = (
    "does not have many workers",
    "has `__len__` defined",
    "is smaller than the logging interval",
    r"isinstance\(treespec, LeafSpec\)",  # Lightning's own use of a deprecated name, on any loader.
)


class ExperienceDataset(IterableDataset[Any]):
    """Each item starts one vector step and holds the minibatches to learn from while that step runs.

    An epoch lasts until the next evaluation. Whoever takes an item goes on to call `finish`.
    """

    def __init__(
        self,
        rollout: Rollout,
        policy: Policy,
        sample: Callable[[], Any],
        clock: Clock,
        eval_every: int,
        total_steps: int,
        must_evaluate: Callable[[], bool],
    ) -> None:
        self.rollout, self.policy, self.sample, self.clock = rollout, policy, sample, clock
        self.eval_every, self.total_steps = eval_every, clock.round_up(total_steps)
        self.must_evaluate = must_evaluate

    @property
    def epoch_end(self) -> int:
        if self.must_evaluate():
            return self.clock.steps
        return min(self.clock.next_multiple(self.eval_every, self.clock.evaluated_at), self.total_steps)

    def __len__(self) -> int:
        # The longest epoch. Without a length, Lightning fetches a batch ahead, and so acts on stale weights.
        return self.clock.round_up(min(self.eval_every, self.total_steps)) // self.clock.stride

    def __iter__(self) -> Iterator[Any]:
        while self.clock.steps < self.epoch_end:
            self.rollout.begin(self.policy)
            with self.rollout.stopwatch("sample"):
                batch = self.sample() if self.clock.learning else ()
            yield batch

    def finish(self, gives_up: GivesUp) -> Iterator[tuple[Step[np.ndarray], Episodes | None]]:
        """The step under way, and those that follow it before there is more to learn."""
        while True:
            outcome = self.rollout.finish(gives_up)
            self.clock.steps += self.clock.stride
            yield outcome
            if self.clock.learning or self.clock.steps >= self.epoch_end:
                return
            self.rollout.begin(self.policy)

    def loader(self) -> DataLoader[Any]:
        """Without workers, which would act on frozen copies, and without touching the global generator."""
        for advice in _IRRELEVANT_WARNINGS:
            warnings.filterwarnings("ignore", f".*{advice}")
        return DataLoader(self, batch_size=None, collate_fn=lambda batch: batch, generator=torch.Generator())
