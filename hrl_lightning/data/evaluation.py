"""Scores a policy on environments of its own."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from hrl_lightning.data.recording import Recorder
from hrl_lightning.data.rollout import Policy, Rollout
from hrl_lightning.data.statistics import EPISODE_FIELDS
from hrl_lightning.envs.factory import EnvFactory
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import ConfigError

MAX_ENVS = 64
MAX_LENGTH = 100_000


def play_episodes(
    policy: Policy,
    state_size: int,
    spaces: Spaces,
    factory: EnvFactory,
    seeds: np.ndarray,
    goal: Sequence[float] | None,
    recorder: Recorder,
) -> np.ndarray:
    """One episode for each seed, as rows of `EPISODE_FIELDS`. Only an environment's first episode counts,
    since taking the first to finish would favour short ones."""
    options = factory.evaluation_options(goal)
    scores = np.full((len(seeds), len(EPISODE_FIELDS)), np.nan)
    for start in range(0, len(seeds), MAX_ENVS):
        group = scores[start : start + MAX_ENVS]
        with closing(Rollout(factory.make_vector(len(group)), spaces, state_size)) as rollout:
            rollout.reset(seeds[start : start + MAX_ENVS].tolist(), options)
            playing = np.ones(len(group), bool)
            for _ in range(MAX_LENGTH):
                rollout.begin(policy)
                step, episodes = rollout.finish()
                recorder.add(step, playing, start, spaces.has_images)
                if episodes:
                    first = playing[episodes.env]
                    group[episodes.env[first]] = episodes.scores[first]
                    playing[episodes.env] = False
                if not playing.any():
                    break
            else:
                raise ConfigError(
                    f"model.env_kwargs: an evaluation episode passed {MAX_LENGTH:,} steps. "
                    "Give the environment a time limit, with max_episode_steps."
                )
    recorder.close(seeds, scores[:, 0])
    return scores
