"""Actions with embeddings of their own, searched by faiss."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.actions.base import ActionSet
from hrl_lightning.errors import ConfigError

log = logging.getLogger(__name__)

EXACT_UP_TO = 20_000
TRIAL_QUERIES = 512


class Table(ActionSet):
    """Neighbours are nearest in the table's own units. Points are its rows, with each column scaled to ±1.

    Args:
        table: A row for each action.
        count: How many actions there are.
        recall: The least share of the true neighbours that a search finds.
    """

    def __init__(self, table: Any, count: int, recall: float) -> None:
        self.table, self.recall = _checked(np.asarray(table), count), recall
        low, high = self.table.min(0), self.table.max(0)
        super().__init__([count], (high - low) / 2)
        # About the origin, since distances are found from inner products, which lose the digits of a far-off table.
        self.centre = (high + low) / 2
        self._centred = self.table - self.centre
        self._scale = 1 / np.where(self.radius > 0, self.radius, 1)

    def holds(self, table: Any) -> bool:
        return np.array_equal(self.table, np.asarray(table, np.float32))

    def prepare(self, k: int) -> None:
        import faiss  # Only tables need it, and it is slow to import.

        super().prepare(k)
        faiss.omp_set_num_threads(torch.get_num_threads())  # The two may share one pool, or have one each.
        self.index = exact = faiss.IndexFlatL2(len(self.radius))
        exact.add(self._centred)
        if self.count > EXACT_UP_TO and self.recall < 1 and k < self.count / 100:
            self._approximate(faiss, exact)

    def _approximate(self, faiss: Any, exact: Any) -> None:
        """Scan 4-bit codes in the nearest clusters, then measure the best exactly. It is the same at every start."""
        dims, clusters = len(self.radius), round(math.sqrt(self.count))
        coded = faiss.index_factory(dims, f"IVF{clusters},PQ{dims}x4fs")
        coded.cp.min_points_per_centroid, coded.cp.max_points_per_centroid = 1, 64
        coded.train(self._centred)
        coded.add(self._centred)
        index = faiss.IndexRefine(coded, exact)

        trials = self.trial_points(np.random.default_rng(0))
        truths = [self._search(exact, points) for points in trials]
        for doublings in np.arange(0, math.log2(clusters), 0.5):
            coded.nprobe, index.k_factor = round(2**doublings), 2 + doublings / 2
            found = min(recall_of(self._search(index, p), truth) for p, truth in zip(trials, truths, strict=True))
            if found >= self.recall:
                log.info(f"The search of {self.count:,} embeddings finds {found:.1%} of the {self.k:,} nearest.")
                self.index = index
                return
        log.info(f"No approximate search finds {self.recall:.0%} of the nearest embeddings, so the search is exact.")

    def trial_points(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Two kinds of proto-action: anywhere within the bounds, and near an action."""
        shape = (TRIAL_QUERIES, len(self.radius))
        near = self._centred[rng.integers(self.count, size=TRIAL_QUERIES)] * self._scale + rng.normal(0, 0.1, shape)
        return [rng.uniform(-1, 1, shape), near]

    def _search(self, index: Any, points: np.ndarray) -> np.ndarray:
        return index.search((points * self.radius).astype(np.float32), self.k)[1]

    def nearest(self, proto: Tensor) -> Tensor:
        found = self._search(self.index, proto.cpu().numpy())
        # faiss pads with -1 where its clusters hold too few, or the point is NaN, which the loss then reports.
        found = np.where(found < 0, found[:, :1].clip(0), found)
        return torch.as_tensor(found[..., None], device=proto.device)

    def embed(self, actions: Tensor) -> Tensor:
        points = self._centred.take(actions[..., 0].cpu().numpy(), 0) * self._scale
        return torch.as_tensor(points, device=actions.device)


def recall_of(found: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean([np.isin(true, row) for true, row in zip(truth, found, strict=True)]))


def read_table(path: str | Path) -> np.ndarray:
    try:
        with Path(path).open("rb") as file:
            return np.lib.format.read_array(file)
    except (OSError, ValueError) as error:
        raise ConfigError(f"model.embeddings: cannot read {path} as a .npy file: {error}") from error


def _checked(table: np.ndarray, count: int) -> np.ndarray:
    if table.ndim != 2 or len(table) != count or not table.size or table.dtype.kind not in "biuf":
        raise ConfigError(
            f"model.embeddings: expected numbers of shape ({count}, dimensions), a row for each action; "
            f"got {table.dtype} of shape {table.shape}."
        )
    table = np.array(table, np.float32, order="C")
    if (faulty := np.flatnonzero(~np.isfinite(table).all(1))).size:
        raise ConfigError(f"model.embeddings: {faulty.size:,} row(s) hold NaN or infinity; the first is {faulty[0]}.")
    return table
