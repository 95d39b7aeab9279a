"""Wolpertinger (Dulac-Arnold et al. 2015, arXiv 1512.07679): DDPG on the embeddings of discrete actions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.actions import make_action_set
from hrl_lightning.actions.table import Table, read_table
from hrl_lightning.agents.controller import Minibatch, Transition
from hrl_lightning.agents.ddpg import DDPG, DDPGOptions
from hrl_lightning.checkpoint import KEY, check_format
from hrl_lightning.data.memory import memory_limit
from hrl_lightning.data.recording import Episode
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import Fraction, PositiveCount, PositiveFraction

USUAL_K = 10
BYTES_A_COORDINATE = 32  # Of a neighbour, with the search's working copies.


@dataclass(frozen=True, kw_only=True)
class WolpertingerOptions(DDPGOptions):
    """DDPG's learner, with some random actions: the larger k is, the less noise on a proto-action explores."""

    random_actions: Fraction = 0.05


class Wolpertinger(DDPG):
    """The actor proposes a point among the actions' embeddings, and the critic picks the best of the k nearest.

    The policy's state is [the noise, the distance to the action picked, whether that was not the nearest].
    """

    fixed_options = DDPG.fixed_options | {"bins"}
    acting_options: ClassVar = {"k", "k_fraction", "recall"}

    def __init__(
        self,
        controller: WolpertingerOptions = WolpertingerOptions(),
        k: PositiveCount | None = None,
        k_fraction: PositiveFraction | None = None,
        bins: PositiveCount | list[PositiveCount] | None = None,
        embeddings: str | Path | None = None,
        recall: PositiveFraction = 0.95,
        **kwargs: Any,
    ) -> None:
        """
        Args:
            controller: The networks and how they learn.
            k: How many of the nearest actions the critic scores; by default 10, or all if there are fewer.
            k_fraction: The same, as a share of all actions.
            bins: Cuts continuous actions into a grid, with so many values in every dimension, or in each.
            embeddings: A .npy file with a row for each Discrete action; by default the environment's
                `action_embeddings`, or else one-hot.
            recall: The least share of the true neighbours that the search of a large table finds; 1 is exact.
        """
        super().__init__(controller=controller, **kwargs)
        if k and k_fraction:
            raise ConfigError(f"model.k is {k} and model.k_fraction is {k_fraction}. Set one of them to null.")
        self.given_k, self.k_fraction, self.bins, self.embeddings, self.recall = k, k_fraction, bins, embeddings, recall
        self.saved: dict[str, Any] | None = None  # What `build` takes from a checkpoint, when there is no trainer.

    def build(self) -> None:
        if self.saved is None:
            table = read_table(self.embeddings) if self.embeddings else self.factory.action_embeddings()
        else:
            table = self.saved.pop("embeddings")
        self.actions = make_action_set(self.spaces, self.bins, table, self.recall)
        self.k = self.count_neighbours()
        self.actions.prepare(self.k)
        self.build_controller(self.actions.radius)
        self.state_size = self.controller.action_size + 2

    def count_neighbours(self) -> int:
        count = self.actions.count
        k = max(round(self.k_fraction * count), 1) if self.k_fraction else self.given_k or min(USUAL_K, count)
        if k > count:
            raise ConfigError(f"model.k: {k:,} is more than the {count:,} actions that there are.")
        rows = self.controller_options.batch_size if self.saved is None else 1
        if BYTES_A_COORDINATE * rows * k * len(self.actions.radius) > memory_limit():
            option = "k_fraction" if self.k_fraction else "k"
            raise ConfigError(f"model.{option}: {k:,} neighbours for each of {rows} row(s) do not fit in memory.")
        return k

    def prepare(self) -> None:
        super().prepare()
        if isinstance(self.actions, Table) and not self.embeddings:
            for change in self.switch.changes():
                if not self.actions.holds(self.factory.with_kwargs(change).action_embeddings()):
                    raise ConfigError(f"model.switch.env_kwargs: {change} changes the actions' embeddings.")

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        """Algorithm 1."""
        controller, rows = self.controller, torch.arange(len(obs), device=obs.device)
        proto, noise = self.propose(obs, state[:, :-2], rng)
        neighbours = self.actions.nearest(proto)
        points = self.actions.embed(neighbours)
        best = controller.critics.with_endings(controller.encoder(obs), points).amin(0)[..., 0].argmax(1)
        action, distance = neighbours[rows, best], (points[rows, best] - proto).norm(dim=1)
        if rng:
            action = controller.stray(action, rng, lambda: self.actions.draw(len(obs), rng).to(obs.device))
        return action, torch.column_stack([noise, distance, best > 0])

    def explore(self, obs: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        action, state = super().explore(obs, state)
        if self.controller.warm:
            distance, overruled = state[:, -2:].mean(0)
            self.track("actions/distance", distance)
            self.track("actions/overruled", overruled)
        return action, state

    @torch.no_grad()
    def explain(self, episode: Episode) -> dict[str, np.ndarray]:
        proto, points = self.controller(self.tensor(episode.obs[:-1])), self.actions.embed(self.tensor(episode.action))
        return {"proto_actions": proto.cpu().numpy(), "action_points": points.cpu().numpy()}

    @torch.no_grad()
    def transition(self, minibatch: Minibatch) -> Transition:
        """The critic learns about the action that was taken, from the whole target policy (algorithm 2)."""
        transition, controller = super().transition(minibatch), self.controller
        proto = controller.target_action(controller.encoder(transition.next_obs), minibatch.noise)
        next_actions = self.actions.embed(self.actions.nearest(proto))
        return transition._replace(action=self.actions.embed(transition.action), next_actions=next_actions)

    # A checkpoint holds the table, so that a policy needs neither its file nor the environment.

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if isinstance(self.actions, Table):
            checkpoint[KEY]["embeddings"] = torch.from_numpy(self.actions.table)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        check_format(checkpoint)
        table = checkpoint[KEY].get("embeddings")
        if not hasattr(self, "actions"):
            self.saved = {"embeddings": table}
        elif not (self.actions.holds(table) if isinstance(self.actions, Table) else table is None):
            raise ConfigError(
                "model.embeddings: these are not the ones that the run has learnt with. "
                "To keep only the weights, start a new run with model.init_from."
            )
        super().on_load_checkpoint(checkpoint)
