"""Hierarchical reinforcement learning on PyTorch Lightning.

Importing this package registers its environments, and imports neither torch nor lightning.
"""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

from hrl_lightning import envs

if TYPE_CHECKING:
    from hrl_lightning.agents import Agent

__all__ = ["envs", "load"]


def load(path: str | PathLike[str], agent_class: type[Agent] | None = None, **changes: Any) -> Agent:
    """Load the policy in a checkpoint, ready to `predict`. Makes no environment and runs no code from the file.

    Args:
        path: Any checkpoint that this package wrote.
        agent_class: The agent's class, if it is not a built-in one.
        changes: Options to act with in place of the saved ones: Wolpertinger's `k`, `k_fraction` and `recall`.
    """
    from hrl_lightning.agents import load_policy

    return load_policy(path, agent_class, changes)
