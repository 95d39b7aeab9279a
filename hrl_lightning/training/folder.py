"""A run's folder, and the rules that keep one run from overwriting another."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock, Timeout

from hrl_lightning.checkpoint import PARTIAL, writing
from hrl_lightning.errors import ConfigError, RunError
from hrl_lightning.options import differences
from hrl_lightning.training.files import replace

EXPERIMENT = ("seed_everything", "model", "trainer")
"""The sections of a configuration that decide what is trained, as opposed to how it is logged and saved."""


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.config, self.metrics = self.path / "config.yaml", self.path / "metrics.csv"
        self.last, self.best = self.path / "last.ckpt", self.path / "best.ckpt"
        self.before_switch = self.path / "before_switch.ckpt"

    @classmethod
    def holding(cls, checkpoint: Path) -> Self:
        """The folder of the run that wrote a checkpoint, which a stock callback puts one level down."""
        folder = cls(checkpoint.parent)
        return cls(folder.path.parent) if folder.path.name == "checkpoints" and not folder.metrics.exists() else folder

    def snapshot(self, steps: int) -> Path:
        return self.path / "snapshots" / f"step-{steps:09d}.ckpt"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder against other processes. The system lifts the lock when a process dies."""
        is_new, lock = not self.path.exists(), FileLock(self.path / ".lock", timeout=0)
        with writing(self.path), suppress(Timeout):
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        if not lock.is_locked:
            raise RunError(f"Another process is training in {self.path}. Stop it, or use another folder.")
        try:
            for leftover in self.path.glob(f"{PARTIAL}*"):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
            yield
        finally:
            if is_new and {entry.name for entry in self.path.glob("*")} == {".lock"}:
                shutil.rmtree(self.path)  # The run was refused.
            lock.release()

    def check_unused(self) -> None:
        if used := [file.name for file in (self.metrics, self.best, self.last) if file.exists()]:
            raise ConfigError(
                f"trainer.default_root_dir: {self.path} holds another run's {used[0]}. Choose another folder."
            )

    def check_matches(self, config: dict[str, Any], with_defaults: Callable[[Any], dict[str, Any]]) -> None:
        """Refuse, unless the folder is free or holds a run of this configuration, perhaps from an earlier release."""
        if not (self.config.exists() and self.last.exists()):
            self.check_unused()
        if self.config.exists():
            saved = self.read_config()
            if saved.get("model", {}).get("class_path") == config["model"]["class_path"]:
                saved["model"]["init_args"] = with_defaults(saved["model"].get("init_args", {}))
            for name, (old, new) in _changes(saved, config).items():
                raise ConfigError(
                    f"{self.path} holds another run: its {name.replace('init_args.', '')} is {old}, not {new}. Choose "
                    f"another trainer.default_root_dir, or change that run with `fit --ckpt_path {self.last} ...`."
                )

    def check_owns(self, config: dict[str, Any]) -> None:
        """Refuse if last.ckpt, of this configuration, has been put among another run's or program's files."""
        identity = {"seed_everything", "model.class_path", "model.init_args.env_id"}
        if identity & _changes(self.read_config(), config).keys() if self.config.exists() else self.metrics.exists():
            raise ConfigError(
                f"The other files in {self.path} are not this checkpoint's. "
                "Name a folder to go on in, with trainer.default_root_dir."
            )

    def read_config(self) -> dict[str, Any]:
        saved = yaml.safe_load(self.config.read_text(encoding="utf-8"))
        return saved if isinstance(saved, dict) else {}

    def write_config(self, config: dict[str, Any]) -> None:
        with replace(self.config) as file:
            yaml.safe_dump(config, file, sort_keys=False, allow_unicode=True)


def _changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    return differences(*({key: each.get(key) for key in EXPERIMENT} for each in (old, new)))
