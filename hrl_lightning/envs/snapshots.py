"""Copies the plain data that an object holds, at any depth, and puts it back into a like object.

Numbers, strings, arrays, random generators and containers of them count as plain. Other objects are searched
for such attributes; opaque ones, such as a simulator's handle, are left as they are.
"""

import random
from collections import deque
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec

Snapshot = tuple[str, Any]
_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_OPAQUE: Snapshot = ("opaque", None)


def take(value: Any, seen: set[int] | None = None) -> Snapshot:
    seen = set() if seen is None else seen
    if value is None or type(value) in (bool, int, float, str):
        return "value", value
    if isinstance(value, np.ndarray | np.generic):
        return ("array", value.copy()) if value.dtype.kind in "biufc" else _OPAQUE
    if isinstance(value, np.random.Generator):
        return "generator", value.bit_generator.state
    if isinstance(value, np.random.RandomState):
        return "random_state", value.get_state(legacy=False)
    if isinstance(value, random.Random):
        return "random", value.getstate()
    if type(value) in _CONTAINERS.values():
        return type(value).__name__, [take(item, seen) for item in value]
    if isinstance(value, dict):
        return "dict", [(take(key, seen), take(item, seen)) for key, item in value.items()]
    inert = isinstance(value, ModuleType | Enum | EnvSpec) or (callable(value) and not isinstance(value, Env))
    if inert or id(value) in seen or not hasattr(value, "__dict__"):
        return _OPAQUE
    seen.add(id(value))
    return "object", {name: take(item, seen) for name, item in vars(value).items()}


def restore(current: Any, snapshot: Snapshot) -> Any:
    """The value to put in `current`'s place: `current` itself wherever others may hold it too."""
    kind, saved = snapshot
    if kind == "value":
        return saved
    if kind == "array":
        return _restore_array(current, saved)
    if kind == "generator":
        current = np.random.default_rng(current if isinstance(current, np.random.Generator) else None)
        current.bit_generator.state = saved
    elif kind == "random_state":
        current = current or np.random.RandomState()
        current.set_state(saved)
    elif kind == "random":
        current = current or random.Random()
        current.setstate(saved)
    elif kind == "object" and hasattr(current, "__dict__"):
        attributes = vars(current)
        attributes.update({name: restore(attributes.get(name), item) for name, item in saved.items()})
    elif kind == "dict" and all(_is_plain(key) for key, _ in saved):
        current = current if isinstance(current, dict) else {}
        entries = {(name := restore(None, key)): restore(current.get(name), item) for key, item in saved}
        current.clear()
        current.update(entries)
    elif kind in _CONTAINERS:
        return _restore_container(current, kind, saved)
    return current


def _is_plain(snapshot: Snapshot) -> bool:
    kind, saved = snapshot
    return all(map(_is_plain, saved)) if kind in _CONTAINERS else kind not in ("object", "opaque")


def _restore_array(current: Any, saved: np.ndarray) -> Any:
    if not isinstance(current, np.ndarray) or (current.shape, current.dtype) != (saved.shape, saved.dtype):
        return saved.copy()
    if np.array_equal(current, saved):
        return current
    if current.flags.owndata or not current.flags.writeable:
        return saved.copy()
    current[...] = saved  # A view, perhaps of the simulator's memory.
    return current


def _restore_container(current: Any, kind: str, saved: list[Snapshot]) -> Any:
    alike = type(current) is _CONTAINERS[kind] and len(current) == len(saved)
    if not alike and not all(map(_is_plain, saved)):
        return current
    items = [restore(old, item) for old, item in zip(current if alike else [None] * len(saved), saved, strict=True)]
    if kind == "deque":
        return deque(items, getattr(current, "maxlen", None))
    return _CONTAINERS[kind](items)
