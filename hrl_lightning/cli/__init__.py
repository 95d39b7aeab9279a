"""The command line. Each command is a module, imported only when it runs, so that help and typos answer at once."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from hrl_lightning.errors import ConfigError, RunError

COMMANDS = {
    "fit": "Train an agent, or resume a run.",
    "test": "Evaluate a checkpoint.",
    "launch": "Run many seeds, configs or sweep agents, here or on Slurm.",
}


def main(args: Sequence[str] | None = None) -> None:
    args = sys.argv[1:] if args is None else args
    parser = argparse.ArgumentParser("hrl-lightning", description="Hierarchical RL on PyTorch Lightning.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(args[:1]).command

    log = logging.getLogger("hrl_lightning")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stdout)], False
    log.setLevel(logging.INFO)
    try:
        importlib.import_module(f"{__name__}.{command}").main(list(args[1:]))
    except (ConfigError, RunError) as error:
        parser.exit(2 if isinstance(error, ConfigError) else 1, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted.\n")
