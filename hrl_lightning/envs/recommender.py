"""A synthetic recommender, after the one of Dulac-Arnold et al. 2015, whose data is not public."""

import functools
import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

TOPIC_SIZE, CLUSTERS, SPREAD, QUALITY_SCALE = 16, 50, 0.15, 0.1
END_IF_ACCEPTED, END_IF_REFUSED = 0.1, 0.2


@functools.lru_cache(maxsize=2)
def catalogue(items: int, seed: int) -> np.ndarray:
    """Each item's unit topic vector, then a tenth of its quality. Every copy of an environment shares it."""
    rng = np.random.default_rng(seed)
    centres = _unit(rng.standard_normal((CLUSTERS, TOPIC_SIZE)))
    topics = _unit(centres[rng.integers(CLUSTERS, size=items)] + SPREAD * rng.standard_normal((items, TOPIC_SIZE)))
    table = np.concatenate([topics, QUALITY_SCALE * rng.random((items, 1))], 1, dtype=np.float32)
    table.flags.writeable = False
    return table


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class RecommenderEnv(gymnasium.Env[np.ndarray, Any]):
    """A user who accepts items that are like the current one, and pays their quality. It observes the current item."""

    def __init__(self, items: int = 13_138, catalogue_seed: int = 0) -> None:
        if not isinstance(items, int) or items < 2:
            raise ValueError(f"items is a whole number from 2 up, got {items!r}.")
        self.observation_space = spaces.Box(-1, 1, (TOPIC_SIZE + 1,), np.float32)
        self.action_space = spaces.Discrete(items)
        self.items, self.catalogue_seed, self.current = items, catalogue_seed, 0

    @property
    def action_embeddings(self) -> np.ndarray:
        return catalogue(self.items, self.catalogue_seed)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self.current = int(self.np_random.integers(self.items))
        return self.action_embeddings[self.current].copy(), {}

    def step(self, action: int) -> Any:
        if not 0 <= action < self.items:
            raise ValueError(f"An action is an item from 0 to {self.items - 1}, got {action}.")
        table, rng = self.action_embeddings, self.np_random
        cosine = float(table[self.current, :-1] @ table[action, :-1])
        accepted = action != self.current and rng.random() < 1 / (1 + math.exp(-10 * (cosine - 0.6)))
        self.current = int(action if accepted else rng.integers(self.items))
        reward = float(table[action, -1]) / QUALITY_SCALE if accepted else 0.0
        ended = rng.random() < (END_IF_ACCEPTED if accepted else END_IF_REFUSED)
        return table[self.current].copy(), reward, ended, False, {}
