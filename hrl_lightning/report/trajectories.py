"""Episodes as NumPy's .npz files."""

from pathlib import Path

import numpy as np

from hrl_lightning.agents import Agent
from hrl_lightning.data.recording import Episode
from hrl_lightning.training.files import replace


def select(episodes: list[Episode], min_return: float | None = None, best: int | None = None) -> list[Episode]:
    """Those that reach `min_return`, in order; or the `best` so many of them, the best first."""
    kept = [episode for episode in episodes if min_return is None or episode.total_reward >= min_return]
    return sorted(kept, key=lambda episode: -episode.total_reward)[:best] if best else kept


def arrays(agent: Agent, episode: Episode) -> dict[str, np.ndarray]:
    spaces = agent.spaces
    named = {"actions": spaces.decode(episode.action), "rewards": episode.reward}
    if episode.obs.size:
        named |= spaces.separate(episode.obs)
    whole = {"seed": episode.seed, "return": episode.total_reward, "terminated": episode.terminated}
    return named | agent.explain(episode) | {name: np.array(value) for name, value in whole.items()}


def save(agent: Agent, episodes: list[Episode], folder: Path) -> None:
    for episode in episodes:
        with replace(folder / f"episode-{episode.number:04d}.npz", "wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays(agent, episode))
