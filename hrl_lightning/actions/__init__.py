"""Large sets of discrete actions, and the search for those near a point."""

from typing import Any

import numpy as np

from hrl_lightning.actions.base import ActionSet
from hrl_lightning.actions.grid import CutBox, Grid, OneHot
from hrl_lightning.actions.table import Table
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import ConfigError

MAX_ONE_HOT = 50_000


def make_action_set(spaces: Spaces, bins: int | list[int] | None, table: Any, recall: float) -> ActionSet:
    if table is not None and not spaces.choices:
        raise ConfigError(f"model.embeddings: a table needs Discrete actions, not {spaces.action}.")
    if not spaces.levels:
        levels = [bins] * spaces.action_size if isinstance(bins, int) else bins or []
        if len(levels) != spaces.action_size or min(levels) < 2:
            raise ConfigError(
                f"model.bins: say into how many values, 2 or more, to cut {spaces.action}: one number, or a list "
                f"of {spaces.action_size}. Got {bins}."
            )
        return CutBox(levels, spaces.action_radius.ravel())
    if bins:
        raise ConfigError(f"model.bins: {spaces.action} is discrete already. Set it to null.")
    if table is not None:
        return Table(table, spaces.choices, recall)
    if not spaces.choices:
        return Grid(spaces.levels, np.array(spaces.levels) / 2 - 0.5)
    if spaces.choices > MAX_ONE_HOT:
        raise ConfigError(f"model.embeddings: {spaces.choices:,} actions are too many for one-hot. Give a table.")
    return OneHot(spaces.levels, np.ones(spaces.choices))
