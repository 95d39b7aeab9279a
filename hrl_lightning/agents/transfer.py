"""Starts a new run from another run's weights."""

from typing import TYPE_CHECKING

from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import differences

if TYPE_CHECKING:
    from hrl_lightning.agents.base import Agent


def start_from(agent: Agent, path: str, parts: list[str] | None) -> None:
    checkpoint, every_part = read_checkpoint(path), list(dict(agent.named_children()))
    saved, left_out = checkpoint["state_dict"], set(every_part) - set(parts or every_part)
    options = checkpoint["hyper_parameters"]
    if checkpoint[KEY]["agent"] == agent.class_path():
        options = agent.with_defaults(options)
    for option, (old, new) in differences(options, agent.options).items():
        words = set(option.split("."))
        concerned = words | {agent.option_parts.get(word) for word in words}
        if words & agent.network_options and not concerned & left_out:
            raise ConfigError(
                f"model.init_from: {path} was trained with model.{option} {old}, not {new}. Use its value, "
                "or name only the parts that fit in model.init_parts."
            )
    for name in parts or every_part:
        part = agent.part(name, "init_parts")
        weights = {key.removeprefix(f"{name}."): value for key, value in saved.items() if key.startswith(f"{name}.")}
        if {key: value.shape for key, value in weights.items()} != {k: v.shape for k, v in part.state_dict().items()}:
            raise ConfigError(f"model.init_from: {path} has no {name!r} that fits this environment's spaces.")
        part.load_state_dict(weights)
