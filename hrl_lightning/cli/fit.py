"""`fit`: train an agent in a run folder, or resume the run that is there."""

import logging
import os
import secrets
import warnings
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from lightning import Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.plugins.environments import ClusterEnvironment, LightningEnvironment
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from hrl_lightning.agents import Agent
from hrl_lightning.agents.trainer_settings import fit_trainer
from hrl_lightning.checkpoint import KEY, read_checkpoint
from hrl_lightning.cli.arguments import Parser, shorten, tidy
from hrl_lightning.errors import ConfigError
from hrl_lightning.report.gallery import Gallery
from hrl_lightning.training.files import AtomicCheckpointIO
from hrl_lightning.training.folder import RunFolder
from hrl_lightning.training.logger import RunLogger
from hrl_lightning.training.progress import StepProgress
from hrl_lightning.training.run import Run, RunOptions
from hrl_lightning.training.wandb_run import WandbOptions, sweep_trial

log = logging.getLogger(__name__)
RANK: int = rank_zero_only.rank  # type: ignore[attr-defined]
FOLDER_VARIABLE = "HRL_RUN_FOLDER"
"""Tells the ranks that Lightning starts which folder rank 0 chose."""


def main(args: list[str]) -> None:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    if RANK:
        logging.getLogger("hrl_lightning").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", "LightningCLI's args parameter")
    warnings.filterwarnings("ignore", "The `srun` command is available")
    warnings.filterwarnings("ignore", "[GT]PU available but not used")
    FitCLI(args).fit()


class FitCLI(LightningCLI):
    """LightningCLI, with the run folder's logger, checkpoints and progress added to the Trainer."""

    model: Agent

    def __init__(self, args: list[str]) -> None:
        args, self.config_name, self.source = tidy(args)
        self.saved = _saved_config(self.source) if self.source else {}
        super().__init__(
            Agent,
            args=[f"--config={yaml.safe_dump(self.saved)}", *args] if self.saved else args,
            run=False,
            subclass_mode_model=True,
            seed_everything_default=0,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            trainer_defaults={"accelerator": "cpu", "devices": 1, "enable_model_summary": False},
            parser_class=Parser,
            parser_kwargs={"prog": "hrl-lightning fit", "description": "Train an agent, or resume a run."},
        )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_lightning_class_args(Agent, "model", subclass_mode=True)
        parser.add_class_arguments(RunOptions, "run")
        parser.add_class_arguments(WandbOptions, "wandb")
        parser.add_argument("--ckpt_path", help="Resume from this checkpoint. Other options override its own.")
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{name}": value for name, value in self.trainer_defaults.items()})

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        super().parse_arguments(parser, args)
        if not 0 <= self.config.seed_everything < 2**32:
            raise ConfigError(f"seed_everything: expected 0 to {2**32 - 1}, got {self.config.seed_everything}.")
        if self.config.ckpt_path and not self.source:
            raise ConfigError("ckpt_path: give it on the command line, as --ckpt_path FILE, not in a config.")

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ConfigError:
            raise
        except (ValueError, MisconfigurationException) as error:  # The parser wraps what a constructor raises.
            cause = error.__cause__
            raise cause if isinstance(cause, ConfigError) else ConfigError(shorten(str(error))) from None

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        self.resolved, self.folder = self._resolve_config(), RunFolder(self._choose_folder())
        given, wandb = self.config_init.trainer, self.config_init.wandb
        logger = RunLogger(self.folder, WandbOptions(mode="disabled") if given.logger is False else wandb)
        callbacks = [*_as_list(given.callbacks), Run(self.folder, logger, self.config_init.run, self.resolved)]
        callbacks.append(Gallery(self.folder.path, logger, self.config_init.run))
        if given.enable_progress_bar is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
            callbacks.append(StepProgress())
        plugins = [*_as_list(given.plugins), AtomicCheckpointIO()]
        if os.environ.get("SLURM_NTASKS", "1") == "1" and not any(isinstance(p, ClusterEnvironment) for p in plugins):
            plugins.append(LightningEnvironment())  # A one-task Slurm job starts its own ranks.
        if given.enable_checkpointing is False or given.barebones:
            raise ConfigError("trainer.enable_checkpointing: `fit` always saves; see run.checkpoint_seconds.")
        try:
            return super().instantiate_trainer(
                default_root_dir=self.folder.path,
                logger=[logger, *_as_list(given.logger)],
                callbacks=callbacks,
                plugins=plugins,
            )
        except (MisconfigurationException, ValueError) as error:
            raise ConfigError(f"trainer: {error}") from error

    def _resolve_config(self) -> dict[str, Any]:
        """All that is needed to repeat the run, and nothing that names this one."""
        config = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        del config["ckpt_path"], config["trainer"]["default_root_dir"]
        config["model"] = {"class_path": self.model.class_path(), "init_args": self.model.resolved_options()}
        if self.saved.get("seed_everything", config["seed_everything"]) != config["seed_everything"]:
            raise ConfigError("seed_everything cannot change when a run is resumed: its generators are restored.")
        return config

    def _choose_folder(self) -> Path:
        root, trial = self.config.trainer.default_root_dir, sweep_trial()
        if RANK and FOLDER_VARIABLE in os.environ:
            return Path(os.environ[FOLDER_VARIABLE])
        if trial:
            return Path(root or "runs", f"sweep-{trial[0]}", trial[1])
        if root:
            return Path(root)
        if self.source and self.source == RunFolder(self.source.parent).last:
            return self.source.parent
        if RANK:
            raise ConfigError("trainer.default_root_dir: set it, since these ranks were started separately.")
        name = self.config_name or type(self.model).__name__.lower()
        return Path("runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")

    def fit(self) -> None:
        folder, source = self.folder, self.source
        fit_trainer(self.trainer)  # Before any rank is started.
        os.environ[FOLDER_VARIABLE] = str(folder.path)
        with nullcontext() if RANK else folder.locked():
            if source is None:
                folder.check_matches(self.resolved, self.model.with_defaults)
                source = folder.last if folder.last.exists() else None
            elif source == folder.last:
                folder.check_owns({"seed_everything": self.resolved["seed_everything"]} | self.saved)
            else:
                folder.check_unused()
            self.trainer.fit(self.model, ckpt_path=source, weights_only=True)
        if self.model.finished and not self.model.scores:
            steps = self.model.clock.steps
            log.info(
                f"This run has finished, at step {steps:,}. To extend it: fit --ckpt_path {source} "
                "--model.total_steps N"
            )


def _saved_config(path: Path) -> dict[str, Any]:
    checkpoint = read_checkpoint(path)
    model = {"class_path": checkpoint[KEY]["agent"], "init_args": checkpoint["hyper_parameters"]}
    return checkpoint.get("run", {}).get("config", {}) | {"model": model}


def _as_list(value: Any) -> list[Any]:
    if value is None or isinstance(value, bool):
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
