"""Times what a user calls, at a usual size and at ten times that or more, and prints a table of docs/speed.md.

python benchmarks/interfaces.py
"""

import logging
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import stable_baselines3
import torch
from lightning import Trainer
from process import measure
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import hrl_lightning
from hrl_lightning.agents import TD3
from hrl_lightning.training.files import AtomicCheckpointIO

ENV_ID, HIDDEN = "HalfCheetah-v5", [256, 256]


def seconds(call: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(call, number=number, repeat=3)) / number


def row(call: str, sizes: list, ours: Callable, peer: Callable | None = None) -> None:
    """`ours` and `peer` give the seconds for a size."""
    pairs = [(ours(size), peer(size) if peer else None) for size in sizes]
    cells = [
        "; ".join(f"{1000 * time:,.{0 if time > 0.1 else 1 if time > 0.002 else 3}f}" for time in column if time)
        for column in zip(*pairs, strict=True)
    ]
    print(f"| {call} | {'; '.join(f'{size:,}' for size in sizes if size)} | {' | '.join(cells)} |", flush=True)


def fit(env_id: str = ENV_ID, ckpt_path: Path | None = None, replay_size: int = 10**6, **options) -> TD3:
    """A run that only gathers steps."""
    learner = {"hidden": HIDDEN, "warmup_steps": 10**9, "replay_size": replay_size}
    agent = TD3(env_id=env_id, controller=learner, eval_episodes=1, **{"total_steps": 1} | options)
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"], False)
    Trainer(accelerator="cpu", plugins=AtomicCheckpointIO(), **quiet).fit(agent, ckpt_path=ckpt_path)
    return agent


def with_replay(rows: int) -> TD3:
    agent = fit(replay_size=rows, env_kwargs={"max_episode_steps": 2})
    agent.replay.add({name: np.ones_like(column) for name, column in agent.replay.columns.items()})
    return agent


def peer_with_replay(rows: int) -> stable_baselines3.TD3:
    peer = stable_baselines3.TD3("MlpPolicy", ENV_ID, buffer_size=rows, policy_kwargs={"net_arch": HIDDEN})
    peer.replay_buffer.full = True
    for column in (peer.replay_buffer.observations, peer.replay_buffer.next_observations, peer.replay_buffer.actions):
        column[:] = 1
    return peer


def vector_step(env_id: str, count: int) -> float:
    steps = 200
    agent = fit(env_id, num_envs=count, total_steps=steps * count)
    spent = agent.report.stopwatch.state_dict()
    return (spent["env"] + spent["act"]) / steps


def main(folder: Path) -> None:
    print("| Call | Sizes | Ours (ms) | Stable-Baselines3 (ms) |\n|---|---|---|---|")
    command = [sys.executable, "-m", "hrl_lightning"]
    row("`--help`, whole process", [0], lambda _: seconds(lambda: measure([*command, "--help"])))
    row(
        "A mistyped command, whole process",
        [0],
        lambda _: seconds(lambda: subprocess.run([*command, "fti"], capture_output=True)),
    )

    sizes = [100_000, 1_000_000]
    agents, peers = {rows: with_replay(rows) for rows in sizes}, {rows: peer_with_replay(rows) for rows in sizes}
    agent, peer = agents[sizes[0]], peers[sizes[0]]
    agent.trainer.save_checkpoint(folder / "policy.ckpt", weights_only=True)
    peer.save(folder / "policy.zip")
    row(
        "`load`, after the imports",
        [0],
        lambda _: seconds(lambda: hrl_lightning.load(folder / "policy.ckpt")),
        lambda _: seconds(lambda: stable_baselines3.TD3.load(folder / "policy.zip")),
    )

    def predict(model: object) -> Callable[[int], float]:
        obs = np.ones((1000, 17))
        return lambda count: seconds(
            lambda: model.predict(obs[0] if count == 1 else obs[:count], deterministic=True), 200
        )

    row("`predict`, by observations", [1, 100, 1000], predict(agent), predict(peer))
    whole = fit()
    row(
        "Evaluation, by episodes of 1,000 steps",
        [3, 30],
        lambda count: seconds(lambda: whole.play(np.arange(count))),
        lambda count: seconds(lambda: evaluate_policy(peer, make_vec_env(ENV_ID, count), count)),
    )

    def sample(rows: int) -> list[torch.Tensor]:
        replay = agents[rows].replay
        return [*map(agent.tensor, replay.segments(replay.draw(256, agent.rng), 1))]

    row(
        "Drawing 256 steps, by replay rows",
        sizes,
        lambda rows: seconds(lambda: sample(rows), 500),
        lambda rows: seconds(lambda: peers[rows].replay_buffer.sample(256), 500),
    )
    row(
        "Saving, by replay rows",
        sizes,
        lambda rows: seconds(lambda: agents[rows].trainer.save_checkpoint(folder / f"{rows}.ckpt", weights_only=False)),
        lambda rows: seconds(
            lambda: (peers[rows].save(folder / "peer.zip"), peers[rows].save_replay_buffer(folder / f"{rows}.pkl"))
        ),
    )
    row(
        "Resuming, by replay rows",
        sizes,
        lambda rows: seconds(lambda: fit(ENV_ID, folder / f"{rows}.ckpt", rows, env_kwargs={"max_episode_steps": 2})),
        lambda rows: seconds(
            lambda: stable_baselines3.TD3.load(folder / "peer.zip", make_vec_env(ENV_ID)).load_replay_buffer(
                folder / f"{rows}.pkl"
            )
        ),
    )
    for env_id in ("Pendulum-v1", "hrl/AntMaze-v0"):
        row(f"Acting and stepping `{env_id}`, by environments", [1, 4, 16, 64, 256], partial(vector_step, env_id))


if __name__ == "__main__":
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
