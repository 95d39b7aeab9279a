"""Estimates, and their 95% confidence intervals."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

RESAMPLES = 2_000
_Z = NormalDist().inv_cdf(0.975)


def mean(values: np.ndarray) -> np.ndarray:
    return values.mean(-1)


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """The mean of the middle half of the last axis (Agarwal et al. 2021). Of three values or fewer, none is dropped."""
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(-1)


def bootstrap(values: np.ndarray, estimate: Callable[[np.ndarray], np.ndarray] = mean) -> np.ndarray:
    """The ends of the percentile interval of an estimate over the last axis: [..., n] to [2, ...]."""
    rng, count = np.random.default_rng(0), values.shape[-1]
    return np.percentile(
        [estimate(values[..., rng.integers(count, size=count)]) for _ in range(RESAMPLES)], [2.5, 97.5], 0
    )


def wilson(successes: np.ndarray) -> np.ndarray:
    """The ends of the interval of a share. Unlike a bootstrap's, it has a width when every episode succeeds."""
    share, pull = successes.mean(), _Z**2 / len(successes)
    radius = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return ((share + pull / 2 + np.array([-radius, radius])) / (1 + pull)).clip(0, 1)
