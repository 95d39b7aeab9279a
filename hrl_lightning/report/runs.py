"""Finds runs, and groups those that differ only in their seed."""

import json
import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hrl_lightning.errors import ConfigError
from hrl_lightning.options import flatten
from hrl_lightning.training.folder import RunFolder
from hrl_lightning.training.metrics_file import read_rows

log = logging.getLogger(__name__)

AXES = {"steps": "env_steps", "episodes": "episodes", "time": "time/elapsed"}
MOST_POINTS = 200
_ONLY_OBSERVE = ("eval_every", "eval_episodes", "log_every")


@dataclass
class Group:
    """The seeds of one configuration."""

    options: dict[str, Any]
    folders: list[RunFolder]
    rows: list[list[dict[str, str]]]
    label: str = ""

    @property
    def metrics(self) -> set[str]:
        return {name for rows in self.rows for row in rows for name in row}

    def curves(self, metric: str, axis: str = "steps") -> tuple[np.ndarray, np.ndarray]:
        """The places along the axis that every seed spans, and the seeds' values there: [places, seeds]."""
        columns = [AXES[axis], metric, "env_steps"]
        points = [[[row[name] for name in columns] for row in rows if row.keys() >= {*columns}] for rows in self.rows]
        tables = [np.array(each, float).T for each in points if each]
        # A seed that stopped before another's first value has none to compare with it.
        series = [(x, y) for x, y, steps in tables if all(steps[-1] >= other[2, 0] for other in tables)]
        if not series:
            return np.empty(0), np.empty((0, 0))
        end = min(x[-1] for x, _ in series)
        start = min(max(x[0] for x, _ in series), end)
        places = np.unique(np.concatenate([x for x, _ in series]).clip(start, end))
        places = places[np.unique(np.linspace(0, len(places) - 1, MOST_POINTS).round().astype(int))]
        return places, np.column_stack([np.interp(places, x, y) for x, y in series])


def find_groups(paths: list[Path]) -> list[Group]:
    """The runs in or under these folders."""
    folders: dict[Path, RunFolder] = {}
    for path in paths:
        found = [RunFolder(file.parent) for file in sorted(path.expanduser().rglob("metrics.csv"))]
        if not (found := [folder for folder in found if folder.config.exists()]):
            raise ConfigError(f"{path} holds no run: there is no metrics.csv with a config.yaml in or under it.")
        folders |= {folder.path: folder for folder in found}
    groups: dict[str, Group] = {}
    seen = set()
    for folder in folders.values():
        config = folder.read_config()
        options = _options(config)
        key = json.dumps(options, sort_keys=True)
        if (key, config.get("seed_everything")) in seen:
            log.warning(f"{folder.path} repeats another run's options and seed, so it is left out.")
            continue
        seen.add((key, config.get("seed_everything")))
        group = groups.setdefault(key, Group(options, [], []))
        group.folders.append(folder)
        group.rows.append(read_rows(folder.metrics))
    _label([*groups.values()])
    for group in groups.values():
        ends = [int(rows[-1]["env_steps"]) if rows else 0 for rows in group.rows]
        if min(ends) < max(ends):
            short = group.folders[ends.index(min(ends))].path
            log.warning(f"{short} ends at step {min(ends):,} of {max(ends):,}, and so may its group's curves.")
    return [*groups.values()]


def _options(config: dict[str, Any]) -> dict[str, Any]:
    model = config["model"]
    options = {name: value for name, value in flatten(model["init_args"]).items() if name not in _ONLY_OBSERVE}
    devices = {"trainer.devices": config.get("trainer", {}).get("devices", 1)}
    return {"agent": model["class_path"].rpartition(".")[2]} | options | devices


def differing(groups: list[Group]) -> list[str]:
    """The options that tell the groups apart. One that only some agents take counts if it differs among those."""
    names = dict.fromkeys(name for group in groups for name in group.options)

    def values(name: str) -> set[str]:
        takers = {group.options["agent"] for group in groups if name in group.options}
        return {repr(group.options.get(name)) for group in groups if group.options["agent"] in takers}

    return [name for name in names if len(values(name)) > 1]


def _label(groups: list[Group]) -> None:
    """By agent and task; where those are alike, by the options that differ, or by number if they are many."""
    for group in groups:
        group.label = f"{group.options['agent']} on {group.options['env_id']}"
    for label, count in Counter(group.label for group in groups).items():
        alike = [group for group in groups if group.label == label]
        names = differing(alike)
        for number, group in enumerate(alike, 1) if count > 1 else []:
            values = ", ".join(f"{name} {group.options.get(name)}" for name in names)
            group.label += f", {values}" if len(names) <= 2 else f" ({number})"
