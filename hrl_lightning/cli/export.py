"""`export`: write a checkpoint's policy as ONNX."""

import argparse
import logging
import warnings
from pathlib import Path

from hrl_lightning.agents import Wolpertinger
from hrl_lightning.cli.arguments import parse_plain
from hrl_lightning.cli.loading import add_class_option, load_agent
from hrl_lightning.errors import ConfigError
from hrl_lightning.report.export import export


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser("hrl-lightning export", description="Write a checkpoint's policy as ONNX.")
    parser.add_argument("--ckpt_path", type=Path, required=True, help="Any checkpoint.")
    parser.add_argument("--output", type=Path, help="The .onnx file to write; by default beside the checkpoint.")
    add_class_option(parser)
    options = parse_plain(parser, args)
    output = (options.output or options.ckpt_path.with_suffix(".onnx")).expanduser()
    if output.suffix != ".onnx":
        raise ConfigError(f"--output: name an .onnx file, not {output}.")

    agent = load_agent(options.ckpt_path, vars(options)["model.class_path"])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It lists the optional packages that it has not found.
    with warnings.catch_warnings(action="ignore"):
        written = export(agent, output)
    for path, signature in written.items():
        print(f"Wrote {path}: {signature}")
    if isinstance(agent, Wolpertinger):
        print(
            f"The search is not exported. Find the {agent.k:,} action(s) nearest to proto_action yourself, give their "
            "points to the critic as candidates, and take the one of most value. A point is a row of the "
            "embedding table or, without one, an action with each dimension scaled to ±1."
        )
