"""The command line. Each command is a module, imported only when it runs, so that help and typos answer at once."""

import argparse
import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from hrl_lightning.errors import ConfigError, RunError, suggestion

COMMANDS = {
    "fit": "Train an agent, or resume a run.",
    "test": "Evaluate a checkpoint; film it, watch it or save its episodes.",
    "plot": "Draw learning curves, compare runs, and picture their policies.",
    "export": "Write a policy as ONNX.",
    "launch": "Run many seeds, configs or sweep agents, here or on Slurm.",
}


def main(args: Sequence[str] | None = None) -> None:
    owns_process = args is None
    args = sys.argv[1:] if args is None else args
    parser = argparse.ArgumentParser("hrl-lightning", description="Hierarchical RL on PyTorch Lightning.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if args and not args[0].startswith("-") and args[0] not in COMMANDS:
        parser.error(f"there is no command {args[0]!r}.{suggestion(args[0], COMMANDS)}")
    command = parser.parse_args(args[:1]).command
    if owns_process:
        sys.path.append(str(Path.cwd()))  # As under `python -m`, so that a config can name a module that is here.

    log = logging.getLogger("hrl_lightning")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stdout)], False
    log.setLevel(logging.INFO)
    try:
        (_import_for_good if owns_process else importlib.import_module)(f"{__name__}.{command}").main(list(args[1:]))
    except (ConfigError, RunError) as error:
        parser.exit(2 if isinstance(error, ConfigError) else 1, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted.\n")


def _import_for_good(name: str) -> ModuleType:
    """Keep the garbage collector off the libraries' million objects, which it would search again and again."""
    # This runs last. After it, Triton would list the objects that were never collected as leaks, at length.
    atexit.register(os.dup2, os.open(os.devnull, os.O_WRONLY), 2)
    gc.disable()
    module = importlib.import_module(name)
    gc.freeze()
    gc.enable()
    return module
