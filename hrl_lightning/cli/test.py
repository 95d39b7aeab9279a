"""`test`: evaluate a checkpoint's policy."""

import pkgutil

import numpy as np
from jsonargparse import ArgumentParser

from hrl_lightning import load
from hrl_lightning.data.statistics import EPISODE_FIELDS
from hrl_lightning.errors import ConfigError
from hrl_lightning.options import Count, PositiveCount, PositiveFraction


def main(args: list[str]) -> None:
    parser = ArgumentParser(prog="hrl-lightning test", description="Evaluate a checkpoint's policy, without noise.")
    parser.add_argument("--ckpt_path", type=str, required=True, help="Any checkpoint.")
    parser.add_argument("--seed_everything", type=Count, default=0, help="Seeds the episodes.")
    parser.add_argument("--model.class_path", type=str | None, help="The agent's class, if it is not built in.")
    parser.add_argument("--model.eval_episodes", type=PositiveCount | None, help="By default, as in training.")
    parser.add_argument("--model.eval_goal", type=list[float] | None, help="By default, as in training.")
    parser.add_argument("--model.k", type=PositiveCount | None, help="Wolpertinger's neighbours, as a count.")
    parser.add_argument("--model.k_fraction", type=PositiveFraction | None, help="Or as a share of all actions.")
    options = parser.parse_args(args)
    model = options.model
    try:
        agent_class = pkgutil.resolve_name(model.class_path) if model.class_path else None
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"model.class_path: cannot import {model.class_path}: {error}") from error

    neighbours = {"k": model.k, "k_fraction": model.k_fraction} if model.k or model.k_fraction else {}
    agent = load(options.ckpt_path, agent_class, **neighbours)
    agent.eval_goal = model.eval_goal or agent.eval_goal
    agent.factory.inspect(agent.eval_goal)
    episodes = model.eval_episodes or agent.eval_episodes
    scores = agent.play(np.random.SeedSequence(options.seed_everything).generate_state(episodes))
    print(f"{type(agent).__name__} on {agent.factory.env_id} after {agent.clock.steps:,} steps, {episodes} episodes")
    for name, values in zip(EPISODE_FIELDS, scores.T, strict=True):
        if not np.isnan(values).all():
            values = np.nan_to_num(values)  # Some tasks report only their successes.
            spread = "" if name == "success" else f"  std {values.std():.2f}  median {np.median(values):.2f}"
            print(f"{name:<9} mean {values.mean():.2f}{spread}")
