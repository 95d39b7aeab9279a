"""`metrics.csv`: one row for each logged step, in order, across any number of resumes."""

import csv
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hrl_lightning.checkpoint import writing
from hrl_lightning.training.files import replace


def read_rows(path: Path) -> list[dict[str, str]]:
    """The rows, less their empty cells and a last line that a crash cut short."""
    lines = path.read_text(encoding="utf-8-sig").split("\n")[:-1] if path.exists() else []
    return [{name: cell for name, cell in row.items() if cell} for row in csv.DictReader(lines)]


class MetricsFile:
    """Starts from the rows of `history` up to `env_steps`: later ones are about to be logged afresh."""

    def __init__(self, path: Path, history: Path, env_steps: int) -> None:
        self.path, self._resumed_at = path, env_steps
        self._rewrite([row for row in read_rows(history) if float(row.get("env_steps", "inf")) <= env_steps])

    def append(self, row: Mapping[str, Any]) -> None:
        # An evaluation can fall due at the very step of a resume, and then joins that step's row.
        if row["env_steps"] == self._resumed_at or not row.keys() <= set(self._columns):
            rows: dict[float, Any] = {float(old["env_steps"]): old for old in read_rows(self.path)}
            rows[row["env_steps"]] = {**rows.get(row["env_steps"], {}), **row}
            self._rewrite(list(rows.values()))
            return
        with writing(self.path), self.path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self._columns, lineterminator="\n").writerow(row)
            file.flush()
            os.fsync(file.fileno())  # A checkpoint must never be ahead of its rows.

    def _rewrite(self, rows: list[Any]) -> None:
        self._columns = ["env_steps", *sorted({name for row in rows for name in row} - {"env_steps"})]
        with replace(self.path) as file:
            writer = csv.DictWriter(file, self._columns, lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
