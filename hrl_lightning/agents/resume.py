"""Adds to Lightning's checkpoint all else that an exact resume needs, and restores it."""

import copy
import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from lightning import Trainer

from hrl_lightning.checkpoint import KEY, PARTIAL, pack, unpack, writing
from hrl_lightning.errors import ConfigError, RunError
from hrl_lightning.options import differences

if TYPE_CHECKING:
    from hrl_lightning.agents.base import Agent

log = logging.getLogger(__name__)


def save(agent: Agent, checkpoint: dict[str, Any]) -> None:
    state = {
        "seed": agent.seed,
        "threads": agent.threads,
        "rng": agent.rng.bit_generator.state,
        "torch_rng": torch.get_rng_state(),
        "parts": {name: part.state_dict() for name, part in _stateful_parts(agent).items()},
    }
    checkpoint[KEY]["ranks"] = _gather(agent.trainer, pack(state))


def restore(agent: Agent, checkpoint: dict[str, Any]) -> None:
    changed = _check_resumable(agent, checkpoint)
    state = unpack(checkpoint[KEY]["ranks"][agent.global_rank])
    agent.seed, agent.rng.bit_generator.state = state["seed"], state["rng"]
    if agent.options.get("threads", 1) is None:  # The run's own number, since another would give other bits.
        agent.threads = state["threads"]
        torch.set_num_threads(agent.threads)
    parts = _stateful_parts(agent)
    rollout = parts.pop("rollout")
    for name, part in parts.items():
        part.load_state_dict(state["parts"][name])
    try:
        rollout.load_state_dict(copy.deepcopy(state["parts"]["rollout"]))
    except Exception as error:  # A user's environment may fail in any way when its replay goes astray.
        log.warning(
            f"{agent.factory.env_id} could not be restored ({type(error).__name__}: {error}). New episodes start "
            "here; all else is restored, but the run will differ from an unbroken one."
        )
        agent.replace_envs()
        agent.restart_episodes()
    torch.set_rng_state(state["torch_rng"])
    _begin_new_epoch(checkpoint["loops"]["fit_loop"])
    # Copies, here and above, since a view of the mapped file would keep it on disk after it is replaced.
    checkpoint["optimizer_states"] = copy.deepcopy(checkpoint["optimizer_states"])
    if changed:
        _adopt_optimizer_settings(agent, checkpoint["optimizer_states"])


def _stateful_parts(agent: Agent) -> dict[str, Any]:
    """Networks are not among these: `nn.Module` keeps them elsewhere."""
    return {name: part for name, part in vars(agent).items() if hasattr(part, "load_state_dict")}


def _gather(trainer: Trainer, state: Any) -> list[Any]:
    """Every rank's state, on rank 0. It travels through mapped files, since a replay may not fit in memory twice."""
    if trainer.world_size == 1:
        return [state]
    root = Path(trainer.default_root_dir)
    with writing(root):
        root.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=PARTIAL, dir=root, ignore_cleanup_errors=True)
    with scratch as own:
        folder = Path(trainer.strategy.broadcast(own))
        if not trainer.is_global_zero:
            with writing(folder), (folder / str(trainer.global_rank)).open("wb") as file:
                torch.save(state, file)
        trainer.strategy.barrier()
        others = range(1, trainer.world_size) if trainer.is_global_zero else []
        return [state, *(torch.load(folder / str(rank), weights_only=True, mmap=True) for rank in others)]


def _check_resumable(agent: Agent, checkpoint: dict[str, Any]) -> bool:
    """Refuse what cannot be resumed, and say whether any option has changed."""
    saved = checkpoint[KEY]
    if "ranks" not in saved:
        raise RunError(
            "This checkpoint holds only a policy. Resume from last.ckpt, or start a new run with model.init_from."
        )
    if saved["agent"] != agent.class_path():
        raise ConfigError(f"model: the checkpoint holds a {saved['agent']}, not a {agent.class_path()}.")
    if len(saved["ranks"]) != agent.trainer.world_size:
        raise ConfigError(f"trainer.devices: this run has {len(saved['ranks'])} rank(s), and resumes only on as many.")
    changes = differences(agent.with_defaults(checkpoint["hyper_parameters"]), agent.resolved_options())
    for name, (old, new) in changes.items():
        if (agent.fixed_options | agent.network_options) & set(name.split(".")):
            raise ConfigError(
                f"model.{name} cannot change when a run is resumed: it was {old}, and is now {new}. "
                "To keep only the weights, start a new run with model.init_from."
            )
    return bool(changes)


def _begin_new_epoch(loop: dict[str, Any]) -> None:
    """Our clock knows where the epoch ends. Lightning's own count would cut it short, or skip its evaluation."""
    batches, epochs = loop["epoch_loop.batch_progress"], loop["epoch_progress"]
    batches["total"] = dict.fromkeys(batches["total"], batches["total"]["processed"])
    batches["current"], batches["is_last_batch"] = dict.fromkeys(batches["current"], 0), False
    for span in ("total", "current"):
        epochs[span] = dict.fromkeys(epochs[span], epochs[span]["processed"])


def _adopt_optimizer_settings(agent: Agent, saved_optimizers: list[dict[str, Any]]) -> None:
    """Restoring an optimiser would bring back its old learning rate."""
    configured: Any = agent.configure_optimizers()
    optimizers = configured if isinstance(configured, list | tuple) else [configured]
    for saved, optimizer in zip(saved_optimizers, optimizers, strict=True):
        saved["param_groups"] = optimizer.state_dict()["param_groups"]
