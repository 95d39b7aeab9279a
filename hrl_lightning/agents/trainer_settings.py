"""Refuses the Trainer settings that would silently mean something else here."""

from typing import Any

from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
from lightning.pytorch.trainer.states import TrainerFn

from hrl_lightning.errors import ConfigError


def fit_trainer(trainer: Any) -> None:
    """Check the settings, and lift the default limit of 1,000 epochs: `total_steps` ends a run."""
    if trainer.state.fn not in (TrainerFn.FITTING, None):
        raise ConfigError("An agent takes only Trainer.fit. To evaluate one, use the `test` command or `predict`.")
    strategy = trainer.strategy
    ddp = type(strategy) is DDPStrategy and strategy._start_method == "popen"
    whole_epochs = isinstance(trainer.limit_train_batches, float) and trainer.limit_train_batches == 1
    cadence = "evaluation follows model.eval_every and model.eval_episodes"
    settings = {
        "strategy": (ddp or isinstance(strategy, SingleDeviceStrategy), "use auto or ddp"),
        "precision": (trainer.precision == "32-true", "agents train in 32-true"),
        "accumulate_grad_batches": (trainer.accumulate_grad_batches == 1, "raise the agent's batch_size instead"),
        "gradient_clip_val": (not trainer.gradient_clip_val, "Lightning does not clip under manual optimisation"),
        "overfit_batches": (not trainer.overfit_batches, "batches come from a live rollout"),
        "limit_train_batches": (whole_epochs or trainer.fast_dev_run, "set model.total_steps instead"),
        "min_epochs": (not trainer.min_epochs or trainer.min_steps, "set model.total_steps instead"),
        "min_steps": (not trainer.min_steps, "set model.total_steps instead"),
        "val_check_interval": (trainer.val_check_interval == 1.0, cadence),
        "check_val_every_n_epoch": (trainer.check_val_every_n_epoch == 1, cadence),
        "limit_val_batches": (trainer.limit_val_batches == 1.0, cadence),
        "sync_batchnorm": (not (ddp and strategy._layer_sync), "only gradients are shared between ranks"),
    }
    for name, (honoured, advice) in settings.items():
        if not honoured:
            raise ConfigError(f"trainer.{name}: this setting is not supported; {advice}.")
    if trainer.max_epochs is None:
        trainer.fit_loop.max_epochs = -1
