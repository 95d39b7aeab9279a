"""Starts a new run from another run's weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hrl_lightning.checkpoint import read_checkpoint
from hrl_lightning.errors import ConfigError

if TYPE_CHECKING:
    from hrl_lightning.agents.base import Agent


def start_from(agent: Agent, path: str, parts: list[str] | None) -> None:
    saved = read_checkpoint(path)["state_dict"]
    for name in parts or dict(agent.named_children()):
        part = agent.part(name, "init_parts")
        weights = {key.removeprefix(f"{name}."): value for key, value in saved.items() if key.startswith(f"{name}.")}
        if {key: value.shape for key, value in weights.items()} != {k: v.shape for k, v in part.state_dict().items()}:
            raise ConfigError(
                f"model.init_from: {path} has no {name!r} of this run's shape. Use that run's network sizes "
                "and inputs, or name the parts that do fit in model.init_parts."
            )
        part.load_state_dict(weights)
