"""How the commands that take a trained policy find it."""

import pkgutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hrl_lightning.agents import Agent, load_policy
from hrl_lightning.errors import ConfigError


def add_class_option(parser: ArgumentParser) -> None:
    parser.add_argument("--model.class_path", help="The agent's class, if it is not built in.")


def load_agent(path: str | Path, class_path: str | None, **changes: Any) -> Agent:
    try:
        agent_class = pkgutil.resolve_name(class_path) if class_path else None
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"model.class_path: cannot import {class_path}: {error}") from error
    return load_policy(Path(path).expanduser(), agent_class, changes)
