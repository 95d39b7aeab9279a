"""The checkpoint format: tensors and plain values only, so that reading a file runs no code from it."""

import functools
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hrl_lightning.errors import RunError

FORMAT_VERSION = 1
KEY = "hrl_lightning"
PARTIAL = ".partial-"
"""Starts the name of whatever a crash may leave half written."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or an unwritable folder by name."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        cause = error if isinstance(error, OSError) else error.__context__  # `torch.save` wraps it.
        if not isinstance(cause, OSError):
            raise
        raise RunError(f"Cannot write {path}: {cause.strerror}. What was saved before is kept.") from error


def read_checkpoint(path: str | PathLike[str]) -> dict[str, Any]:
    """Map a checkpoint into memory; a large replay is read only if it is used."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise RunError(f"Cannot read the checkpoint {path}: {error.strerror}.") from None
    except Exception as error:  # Damage surfaces as any of a dozen types.
        raise RunError(f"{path} is truncated, damaged or not a checkpoint of hrl_lightning.") from error
    check_format(checkpoint, path)
    return checkpoint


def check_format(checkpoint: Any, name: object = "This file") -> None:
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise RunError(f"{name} is not a checkpoint of hrl_lightning.")
    version = checkpoint[KEY]["format_version"]
    if version > FORMAT_VERSION:
        raise RunError(
            f"{name} has checkpoint format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade hrl_lightning."
        )


@functools.cache
def provenance() -> dict[str, Any]:
    """The format, the libraries' versions and, in a checkout, the commit."""
    packages = ["hrl-lightning", "lightning", "gymnasium", "mujoco", "ale-py", "numpy"]
    versions = {"python": sys.version.split()[0], "torch": str(torch.__version__)}  # Its metadata omits the build.
    versions |= {name: metadata.version(name) for name in packages}
    root, commit = Path(__file__).parents[1], None
    if (root / ".git").exists():
        describe = "git describe --always --dirty --abbrev=40 --exclude=*"
        commit = subprocess.run(describe, shell=True, cwd=root, capture_output=True, text=True).stdout.strip()
    return {"format_version": FORMAT_VERSION, "versions": versions, "git_commit": commit}


def pack(state: Any) -> Any:
    """Wrap the NumPy values in nested state as tensors, which share the arrays' memory."""
    if isinstance(state, np.ndarray | np.generic):
        array = np.require(np.asarray(state), requirements=("C", "W"))
        raw = torch.from_numpy(array.reshape(-1).view(np.uint8)) if array.size else torch.empty(0, dtype=torch.uint8)
        return {"numpy": raw, "dtype": array.dtype.str, "shape": None if np.isscalar(state) else array.shape}
    if type(state) is dict:
        return {key: pack(value) for key, value in state.items()}
    if type(state) in (list, tuple):
        return type(state)(map(pack, state))
    return state


def unpack(state: Any) -> Any:
    """The inverse of `pack`."""
    if type(state) is dict and state.keys() == {"numpy", "dtype", "shape"}:
        array = np.frombuffer(state["numpy"].numpy(), state["dtype"])
        return array[0] if state["shape"] is None else array.reshape(state["shape"])
    if type(state) is dict:
        return {key: unpack(value) for key, value in state.items()}
    if type(state) in (list, tuple):
        return type(state)(map(unpack, state))
    return state
