"""How the commands that take a trained policy find it."""

import pkgutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hrl_lightning.agents import AGENTS, Agent, load_policy
from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.errors import ConfigError


def add_class_option(parser: ArgumentParser) -> None:
    parser.add_argument("--model.class_path", help="The agent's class, if it is not built in.")


def load_agent(path: str | Path, class_path: str | None, **changes: Any) -> Agent:
    path = Path(path).expanduser()
    is_built_in = not class_path or read_checkpoint(path)[KEY]["agent"] in AGENTS  # `plot` may be given both kinds.
    try:
        agent_class = None if is_built_in else pkgutil.resolve_name(str(class_path))
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"model.class_path: cannot import {class_path}: {error}") from error
    return load_policy(path, agent_class, changes)
