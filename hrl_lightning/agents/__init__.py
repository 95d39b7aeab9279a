"""The algorithms: one LightningModule a file, on the base in `base.py`."""

from os import PathLike
from typing import Any

from hrl_lightning.agents.actor_critic import ActorCritic
from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.controller_options import ControllerOptions
from hrl_lightning.agents.ddpg import DDPG, DDPGOptions
from hrl_lightning.agents.dqn import DQN
from hrl_lightning.agents.hiro import HIRO
from hrl_lightning.agents.option_critic import OptionCritic
from hrl_lightning.agents.random_policy import RandomPolicy
from hrl_lightning.agents.reinforce import REINFORCE
from hrl_lightning.agents.td3 import TD3
from hrl_lightning.agents.wolpertinger import Wolpertinger, WolpertingerOptions
from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.errors import ConfigError, RunError

__all__ = [
    "AGENTS",
    "DDPG",
    "DQN",
    "HIRO",
    "REINFORCE",
    "TD3",
    "ActorCritic",
    "Agent",
    "ControllerOptions",
    "DDPGOptions",
    "OptionCritic",
    "RandomPolicy",
    "Wolpertinger",
    "WolpertingerOptions",
    "load_policy",
]

AGENTS: dict[str, type[Agent]] = {
    agent.class_path(): agent
    for agent in (HIRO, OptionCritic, Wolpertinger, TD3, DDPG, DQN, ActorCritic, REINFORCE, RandomPolicy)
}


def load_policy(path: str | PathLike[str], agent_class: type[Agent] | None, changes: dict[str, Any]) -> Agent:
    checkpoint = read_checkpoint(path)
    name = checkpoint[KEY]["agent"]
    agent_class = agent_class or AGENTS.get(name)
    if agent_class is None:
        raise RunError(
            f"{path} holds a {name}, which is not built in. Pass the class: load(path, agent_class), or "
            f"--model.class_path {name}."
        )
    if refused := sorted(changes.keys() - agent_class.acting_options):
        raise ConfigError(f"model.{refused[0]}: a trained {agent_class.__name__} cannot be given this option.")
    agent = agent_class(**checkpoint["hyper_parameters"] | changes)
    agent.on_load_checkpoint(checkpoint)
    agent.load_state_dict(checkpoint["state_dict"])
    return agent.eval()
