"""Copies the plain data that an object holds, at any depth, and puts it back into a like object.

Numbers, strings, enums, arrays, tensors, random generators and containers of them count as plain. Other objects are
searched for such attributes; opaque ones, such as any simulator's handle but Atari's, are left as they are.
"""

import random
import sys
from collections import deque
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np
from ale_py import ALEInterface, ALEState
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec

Snapshot = tuple[str, Any]
_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_OPAQUE: Snapshot = ("opaque", None)


def take(root: Any) -> Snapshot:
    return _Walk().take(root)


def restore(root: Any, snapshot: Snapshot) -> None:
    walk = _Walk()
    walk.take(root)
    walk.restore(root, snapshot)


class _Walk:
    """One pass over an object, which notes the objects that it has met and the arrays that have views."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._viewed: set[int] = set()
        self._torch: Any = sys.modules.get("torch")  # Not imported here, since the tasks do without it.

    def take(self, value: Any) -> Snapshot:
        if value is None or type(value) in (bool, int, float, str):
            return "value", value
        if isinstance(value, np.ndarray | np.generic):
            self._viewed.add(id(value.base))
            return ("array", value.copy()) if value.dtype.kind in "biufc" else _OPAQUE
        if isinstance(value, Enum):
            return "enum", value.name
        if isinstance(value, np.random.Generator):
            return "generator", value.bit_generator.state
        if isinstance(value, np.random.RandomState):
            return "random_state", value.get_state(legacy=False)
        if isinstance(value, random.Random):
            return "random", value.getstate()
        if isinstance(value, ALEInterface):  # Its generator and some of its memory outlive a reset.
            return "atari", np.frombuffer(value.cloneState(include_rng=True).serialize(), np.uint8)
        if self._torch and isinstance(value, self._torch.Generator):
            return "torch_generator", value.get_state()
        if self._torch and isinstance(value, self._torch.Tensor):
            return "tensor", value.detach().clone()
        for name, container in _CONTAINERS.items():
            if isinstance(value, container):
                return name, [self.take(item) for item in value]
        if isinstance(value, dict):
            return "dict", [(self.take(key), self.take(item)) for key, item in value.items()]
        inert = isinstance(value, ModuleType | EnvSpec) or (callable(value) and not isinstance(value, Env))
        if inert or id(value) in self._seen:
            return _OPAQUE
        self._seen.add(id(value))
        return "object", {name: self.take(item) for name, item in _attributes(value).items()}

    def restore(self, current: Any, snapshot: Snapshot) -> Any:
        """The value to put in `current`'s place: `current` itself wherever others may hold it too."""
        kind, saved = snapshot
        if kind == "value":
            return saved
        if kind == "array":
            return self._restore_array(current, saved)
        if kind == "enum" and isinstance(current, Enum):
            return type(current)[saved]
        if kind == "tensor":
            return saved.to(getattr(current, "device", "cpu"), copy=True)
        if kind in _CONTAINERS:
            return self._restore_container(current, kind, saved)
        if kind == "generator":
            current = current or np.random.default_rng()
            current.bit_generator.state = saved
        elif kind in ("random_state", "torch_generator"):
            current = current or (np.random.RandomState() if kind == "random_state" else self._torch.Generator())
            current.set_state(saved)
        elif kind == "atari":
            current.restoreState(ALEState(saved.tobytes()))
        elif kind == "random":
            current = current or random.Random()
            current.setstate(saved)
        elif kind == "object" and current is not None:
            attributes = _attributes(current)
            for name, item in saved.items():
                object.__setattr__(current, name, self.restore(attributes.get(name), item))
        elif kind == "dict" and all(_is_plain(key) for key, _ in saved):
            current = current if isinstance(current, dict) else {}
            entries = {(name := self.restore(None, key)): self.restore(current.get(name), item) for key, item in saved}
            current.clear()
            current.update(entries)
        return current

    def _restore_array(self, current: Any, saved: np.ndarray) -> Any:
        if not isinstance(current, np.ndarray) or (current.shape, current.dtype) != (saved.shape, saved.dtype):
            return saved.copy()
        if np.array_equal(current, saved):
            return current
        if current.flags.writeable and (current.base is not None or id(current) in self._viewed):
            current[...] = saved  # Its memory is shared, perhaps with the simulator.
            return current
        return saved.copy()  # In place, this could overwrite a constant that the attribute starts as.

    def _restore_container(self, current: Any, kind: str, saved: list[Snapshot]) -> Any:
        alike = isinstance(current, _CONTAINERS[kind]) and len(current) == len(saved)
        if not alike and not all(map(_is_plain, saved)):
            return current
        olds = current if alike else [None] * len(saved)
        items = [self.restore(old, item) for old, item in zip(olds, saved, strict=True)]
        if kind == "deque":
            return deque(items, getattr(current, "maxlen", None))
        return getattr(current, "_make", _CONTAINERS[kind])(items)


def _attributes(value: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(value) if hasattr(value, "__slots__") else getattr(value, "__dict__", None)
    parts: Any = state if isinstance(state, tuple) else [state]  # With slots, it is a pair of dictionaries.
    return {name: item for part in parts for name, item in (part or {}).items()}


def _is_plain(snapshot: Snapshot) -> bool:
    """Whether it can be rebuilt with no like value at hand."""
    kind, saved = snapshot
    return all(map(_is_plain, saved)) if kind in _CONTAINERS else kind not in ("object", "enum", "atari", "opaque")
