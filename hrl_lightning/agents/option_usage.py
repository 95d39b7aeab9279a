"""The metrics that show options collapsing: into single steps, or into one that does everything."""

import numpy as np

from hrl_lightning.data.statistics import Averages


def track_usage(averages: Averages, prefix: str, count: int, before: np.ndarray, after: np.ndarray) -> None:
    """Add one vector step, given option-critic's state before and after it acted.

    A duration is an option's steps over its starts, so one that an episode's end cuts short counts too.
    """
    option, chosen, going_on = after[:, 0].astype(int) - 1, after[:, 1] > 0, before[:, 0] > 0
    steps, starts = (np.bincount(options, minlength=count).tolist() for options in (option, option[chosen]))
    for index in range(count):
        averages.add(f"{prefix}/share_{index}", steps[index], len(option))
        averages.add(f"{prefix}/duration_{index}", steps[index], starts[index])
    averages.add(f"{prefix}/duration", sum(steps), sum(starts))
    chances = int(going_on.sum())
    averages.add(f"{prefix}/termination_rate", int(chosen[going_on].sum()), chances)
    averages.add(f"{prefix}/switch_rate", int((before[going_on, 0] != after[going_on, 0]).sum()), chances)
