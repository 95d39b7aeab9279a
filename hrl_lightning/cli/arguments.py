"""Takes arguments as people and sweeps type them, and turns the parser's errors into one line."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import yaml
from jsonargparse import get_loader, set_loader
from lightning.pytorch.cli import LightningArgumentParser

from hrl_lightning.agents import Agent
from hrl_lightning.cli.configs import find_config, read_config
from hrl_lightning.errors import ConfigError, suggestion
from hrl_lightning.options import option_names

_load_yaml = get_loader("yaml")


def _load_value(text: str) -> Any:
    """jsonargparse reads an argument of an environment as YAML twice, which would take a maze for a comment."""
    value = _load_yaml(text)
    return text if value is None and text.lstrip().startswith("#") else value


set_loader("yaml", _load_value, exceptions=(yaml.YAMLError, ValueError))


def tidy(args: list[str]) -> tuple[list[str], str | None, Path | None]:
    """The arguments with their configs read; the first config's name; and the checkpoint."""
    joined: list[str] = []
    for arg in args:
        if joined and joined[-1] in ("--config", "-c", "--ckpt_path"):
            joined[-1] += f"={arg}"
        else:
            joined.append(arg)
    tidied, names, checkpoint = [], [], None
    for arg in joined:
        option, equals, value = arg.partition("=")
        if equals and option in ("--config", "-c"):
            path = find_config(value)
            names.append(path.resolve().parent.name if path.name == "config.yaml" else path.stem)
            arg = f"--config={read_config(path)}"
        elif equals and option == "--ckpt_path":
            checkpoint = Path(value).expanduser().resolve()
        tidied.append(arg)
    return tidied, names[0] if names else None, checkpoint


class Parser(LightningArgumentParser):
    _typed = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, allow_abbrev=False, **kwargs)

    def parse_args(self, args: Any = None, *more: Any, **kwargs: Any) -> Any:
        self._typed = " ".join(args)
        # A sweep spells null as None, and so does jsonargparse when it hands a value to a nested parser.
        return super().parse_args([re.sub(r"(^|=)None$", r"\1null", arg) for arg in args], *more, **kwargs)

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        if not self.exit_on_error:  # A nested parser, whose error is reported by the one above.
            super().error(message, ex)
        raise ConfigError(shorten(message, self._known_options())) from ex

    def _known_options(self) -> list[str]:
        """This parser's own, and those of the agent that the arguments name last."""
        names = [action.dest for action in self._actions]
        agents = {agent.__name__: agent for agent in _descendants(Agent)}
        named = [word for word in re.findall(r"\w+", self._typed) if word in agents]
        return names + [f"model.{name}" for name in (option_names(agents[named[-1]]) if named else [])]


def parse_plain(parser: argparse.ArgumentParser, args: list[str]) -> argparse.Namespace:
    """For the commands that take no config."""
    options, unknown = parser.parse_known_args(args)
    if unknown:
        raise ConfigError(shorten(f"unrecognized arguments: {' '.join(unknown)}", [*vars(options)]))
    return options


def _descendants(parent: Any) -> list[type]:
    return [each for child in parent.__subclasses__() for each in (child, *_descendants(child))]


def shorten(message: str, known: Sequence[str] = ()) -> str:
    """The option's name and the innermost reason, out of jsonargparse's report on every type that it tried."""
    keys = list(dict.fromkeys(re.findall(r'Parser key "([^"]+)"', message)))
    if unknown := re.search(_UNKNOWN, message):
        name = ".".join([*keys, *filter(None, unknown.groups())]).replace("init_args.", "")
        namesakes = [each for each in known if each.rpartition(".")[2] == name.rpartition(".")[2]]
        hint = suggestion(name, namesakes or known) or " See --help, and `fit --model.help HIRO` for an agent's."
        return f"{name}: there is no such option.{hint}"
    if "required: model" in message:
        return "Say what to train: --config NAME, or --ckpt_path RUN/last.ckpt."
    lines = [line.strip(" -") for line in message.splitlines()]
    reasons = [line for line in lines if line and not re.match(_NOISE, line)]
    if not keys or not reasons:
        return " ".join((reasons or lines)[:4])
    reason = re.sub(
        r" \[type=.*|Value error, |, got a number with.*|\. Got value.*|<class '|'>|typing.Literal", "", reasons[0]
    )
    reason = re.sub(r"(greater than|or equal to)$", r"\1 0", reason)  # jsonargparse strips the value given.
    value = re.search(r"(?:Got|Given) value: (.{1,60})$", message, re.MULTILINE)
    got = f", got {value[1]}" if value and value[1] not in reason else ""
    return f"{'.'.join(keys)}: {reason[0].lower()}{reason[1:].rstrip('.')}{got}."


_UNKNOWN = (
    r"unrecognized arguments: -+([\w.]+)|Option '([^']+)' is not accepted"
    r"|Group '([^']+)' does not accept option '([^']+)'"
)
_NOISE = (
    r"Parser key \S+$|Does not validate|Subtypes:|Errors:|\d+ validation error|For further|Given value"
    r"|Expected a <class 'NoneType'>|Expected a path|Problem with given class_path"
)
