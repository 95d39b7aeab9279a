"""`test`: evaluate a checkpoint's policy, and record or show what it does."""

from pathlib import Path
from typing import Any

import numpy as np

from hrl_lightning.cli.arguments import Parser
from hrl_lightning.cli.loading import add_class_option, load_agent
from hrl_lightning.data.recording import Recorder
from hrl_lightning.data.statistics import EPISODE_FIELDS
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import Count, PositiveCount, PositiveFraction
from hrl_lightning.report import trajectories, video
from hrl_lightning.report.intervals import bootstrap, wilson


def parse(args: list[str]) -> Any:
    parser = Parser(prog="hrl-lightning test", description="Evaluate a checkpoint's policy, without noise.")
    parser.add_argument("--ckpt_path", type=str, required=True, help="Any checkpoint.")
    parser.add_argument("--seed_everything", type=Count, default=0, help="Seeds the episodes.")
    add_class_option(parser)
    parser.add_argument("--model.eval_episodes", type=PositiveCount | None, help="By default, as in training.")
    parser.add_argument("--model.eval_goal", type=list[float] | None, help="By default, as in training.")
    parser.add_argument("--model.k", type=PositiveCount | None, help="Wolpertinger's neighbours, as a count.")
    parser.add_argument("--model.k_fraction", type=PositiveFraction | None, help="Or as a share of all actions.")
    parser.add_argument("--video", type=Path, help="Film episodes into this .mp4 or .gif file.")
    parser.add_argument("--window", action="store_true", help="Show episodes in a window.")
    parser.add_argument("--shown", type=PositiveCount, default=1, help="How many episodes to film or show.")
    parser.add_argument("--trajectories", type=Path, help="Save each episode as a .npz file in this new folder.")
    parser.add_argument("--min_return", type=float | None, help="Film, show and save only episodes that earn this.")
    parser.add_argument("--best", type=PositiveCount | None, help="Or only so many of the best, the best first.")
    options = parser.parse_args(args)
    if options.video and options.video.suffix.lower() not in video.FORMATS:
        raise ConfigError(f"--video: name an .mp4 or a .gif file, not {options.video}.")
    if options.trajectories and any(options.trajectories.expanduser().glob("episode-*.npz")):
        raise ConfigError(f"--trajectories: {options.trajectories} holds episodes already. Choose another folder.")
    if (options.best or options.min_return is not None) and not (
        options.video or options.window or options.trajectories
    ):
        raise ConfigError("--best and --min_return choose episodes for --video, --window or --trajectories.")
    return options


def main(args: list[str]) -> None:
    options = parse(args)
    model = options.model
    neighbours = {"k": model.k, "k_fraction": model.k_fraction} if model.k or model.k_fraction else {}
    agent = load_agent(options.ckpt_path, model.class_path, **neighbours)
    agent.eval_goal = model.eval_goal or agent.eval_goal
    agent.factory.inspect(agent.eval_goal)
    window = video.Window() if options.window else None
    film = video.Film(agent) if options.video or window else None

    count = model.eval_episodes or agent.eval_episodes
    recorder = Recorder(count if film or options.trajectories else 0, keep_images=bool(options.trajectories))
    scores = agent.evaluate(recorder, count, options.seed_everything)
    print(f"{type(agent).__name__} on {agent.factory.env_id} after {agent.clock.steps:,} steps, {count} episode(s)")
    for name, values in zip(EPISODE_FIELDS, scores.T, strict=True):
        if not np.isnan(values).all():
            print(summary(name, np.nan_to_num(values)))  # Some tasks report only their successes.

    episodes = trajectories.select(recorder.episodes, options.min_return, options.best)
    if recorder.episodes and not episodes:
        raise ConfigError(f"--min_return: no episode earned {options.min_return:g}; the best, {scores[:, 0].max():g}.")
    if options.trajectories:
        trajectories.save(agent, episodes, options.trajectories.expanduser())
        print(f"Saved {len(episodes)} episode(s) in {options.trajectories}")
    if film and options.video:
        video.write(film.frames(episodes[: options.shown]), options.video.expanduser(), film.fps)
        print(f"Wrote {options.video}")
    if film and window:
        window.show(film.frames(episodes[: options.shown]), film.fps)


def summary(name: str, values: np.ndarray) -> str:
    text = f"{name:<9} mean {values.mean():.2f}"
    if len(values) > 1:
        low, high = wilson(values) if name == "success" else bootstrap(values)
        text += f"  95% interval {low:.2f} to {high:.2f}"
    return text if name == "success" else f"{text}  std {values.std():.2f}  median {np.median(values):.2f}"
