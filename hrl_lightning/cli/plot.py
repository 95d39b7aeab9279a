"""`plot`: learning curves, a table that compares runs, and each algorithm's own pictures."""

import argparse
import re
from pathlib import Path

from matplotlib.figure import Figure

from hrl_lightning.cli.arguments import parse_plain
from hrl_lightning.cli.loading import add_class_option, load_agent
from hrl_lightning.data.recording import Recorder
from hrl_lightning.errors import ConfigError, RunError, suggestion
from hrl_lightning.report import curves, pictures
from hrl_lightning.report.runs import AXES, find_groups
from hrl_lightning.training.files import replace


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser("hrl-lightning plot", description="Draw learning curves, and what policies do.")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="A run, a folder of runs, or a checkpoint.")
    parser.add_argument("--metric", nargs="+", action="extend", help="Columns of metrics.csv; by default scores and Q.")
    parser.add_argument("--x", choices=AXES, default="steps", help="What to draw them against.")
    parser.add_argument(
        "--output", type=Path, help="The folder to write in; by default plots/ in the only RUN, or here."
    )
    parser.add_argument("--format", choices=["png", "pdf", "svg"], default="png")
    parser.add_argument("--curves_only", action="store_true", help="Play no episodes, and so draw no policy.")
    add_class_option(parser)
    options = parse_plain(parser, args)
    paths = [path.expanduser() for path in options.runs]
    output = (options.output or (paths[0] if len(paths) == 1 and paths[0].is_dir() else Path()) / "plots").expanduser()

    def save(figure: Figure, name: str) -> None:
        path = output / f"{re.sub(r'[^a-zA-Z0-9_.]+', '-', name).strip('-')}.{options.format}"
        with replace(path, "wb") as file:
            figure.savefig(file, format=options.format, dpi=120)
        print(f"Wrote {path}")

    files = [path for path in paths if path.suffix == ".ckpt"]
    alike = len({file.stem for file in files}) < len(files)
    checkpoints = {str(file.with_suffix("")) if alike else file.stem: file for file in files}
    if groups := find_groups([path for path in paths if path not in files]):
        logged = set().union(*(group.metrics for group in groups))
        for metric in set(options.metric or []) - logged:
            hint = suggestion(metric, logged) or f" They logged {', '.join(sorted(logged))}."
            raise ConfigError(f"--metric: no run has logged {metric}.{hint}")
        metrics = options.metric or curves.usual_metrics(groups)
        table = curves.table(groups, metrics)
        print(table)
        with replace(output / "runs.md") as file:
            file.write(table)
        for metric in metrics:
            save(curves.curve(groups, metric, options.x), f"{metric} by {options.x}")
        checkpoints |= {group.label: group.folders[0].last for group in groups}

    for label, path in [] if options.curves_only else checkpoints.items():
        try:
            agent = load_agent(path, vars(options)["model.class_path"])
            agent.evaluate(Recorder(pictures.EPISODES), agent.eval_episodes)
        except (ConfigError, RunError) as error:
            if path in files:
                raise
            print(f"No pictures of {label}: {error}")  # The other runs' are still worth having.
            continue
        for name, figure in pictures.draw_all(agent, agent.recorder):
            save(figure, f"{label} {name}")
