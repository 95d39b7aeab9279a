"""The LightningModule that every algorithm extends."""

import inspect
import logging
import math
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import LightningModule, Trainer
from torch import Tensor
from torch.utils.data import DataLoader

from hrl_lightning.agents import resume
from hrl_lightning.agents.acting import Acting
from hrl_lightning.agents.descent import Descent, Loss
from hrl_lightning.agents.machine import can_compile, free_threads, keep_freed_memory
from hrl_lightning.agents.reporting import Report
from hrl_lightning.agents.switch import Switch, SwitchOptions
from hrl_lightning.agents.trainer_settings import fit_trainer
from hrl_lightning.agents.transfer import start_from
from hrl_lightning.checkpoint import KEY, check_format, pack, provenance, unpack
from hrl_lightning.data.clock import Clock
from hrl_lightning.data.dataset import ExperienceDataset
from hrl_lightning.data.frames import FrameReplay
from hrl_lightning.data.goals import GoalOptions, Goals
from hrl_lightning.data.replay import Replay, check_memory
from hrl_lightning.data.rollout import Rollout, Step
from hrl_lightning.envs.factory import EnvFactory, Wrappers
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import ConfigError, RunError
from hrl_lightning.networks.precision import choose_arithmetic
from hrl_lightning.options import PositiveCount, recorded

log = logging.getLogger(__name__)


class Agent(Acting):
    """Rollout, evaluation, logging and checkpoints, around six methods that an algorithm writes:
    `build`, `forward`, `prepare`, `sample`, `learn` and `configure_optimizers`.

    Every attribute with a `state_dict` is saved and restored, as is `self.rng`, from which all draws come.
    """

    network_options: ClassVar[set[str]] = set()
    """Options, at any depth, that give the weights their meaning. Neither a resume nor a transfer can change them."""
    option_parts: ClassVar[dict[str, str]] = {}
    """The one part that a network option concerns, where its name does not say."""
    fixed_options: ClassVar[set[str]] = {
        *("env_id", "env_kwargs", "env_wrappers", "num_envs", "burst"),
        *("replay_size", "init_from", "init_parts", "recovery_episodes"),
    }
    """The other options that a resume cannot change."""
    acting_options: ClassVar[set[str]] = set()
    """Those that `load` can change."""

    options: dict[str, Any]
    replay: Replay

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            cls.__init__ = recorded(cls.__init__)  # type: ignore[method-assign]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_current_fx_name":  # Lightning sets it some 25 times a batch, and `nn.Module` is slow to do so.
            vars(self)[name] = value
        else:
            super().__setattr__(name, value)

    @recorded
    def __init__(
        self,
        env_id: str,
        env_kwargs: dict[str, Any] | None = None,
        env_wrappers: Wrappers | None = None,
        num_envs: PositiveCount = 1,
        burst: PositiveCount = 1,
        total_steps: PositiveCount = 1_000_000,
        eval_every: PositiveCount = 50_000,
        eval_episodes: PositiveCount = 10,
        eval_goal: list[float] | None = None,
        log_every: PositiveCount = 5_000,
        goals: GoalOptions = GoalOptions(),
        switch: SwitchOptions = SwitchOptions(),
        compile: bool = False,
        fast_matmul: bool = False,
        threads: PositiveCount | None = 1,
        init_from: str | None = None,
        init_parts: list[str] | None = None,
        freeze: list[str] | None = None,
    ) -> None:
        """
        Args:
            env_id: A Gymnasium id; `module:Id` imports the module that registers it.
            env_kwargs: Arguments for `gymnasium.make`.
            env_wrappers: Wrappers, innermost first, each `module.Class` or `{module.Class: {argument: value}}`.
            num_envs: Training environments on each rank.
            burst: Steps that each environment takes in one of Lightning's batches, whose updates are made together.
            total_steps: When to stop. Like every count of steps, it is summed over all environments.
            eval_every: Steps between evaluations.
            eval_episodes: Episodes in an evaluation.
            eval_goal: The goal to evaluate on, if not the task's own evaluation goal.
            log_every: Steps between rows of metrics.
            goals: How to use a goal environment's goals.
            switch: A change of task in the middle of the run.
            compile: Run each loss and its gradient as one compiled graph. Faster after some seconds; other bits.
            fast_matmul: Let updates round their products to bfloat16 where that is faster. Weights stay float32.
            threads: Threads for the networks' arithmetic; null for one a core, up to 8. Small networks do best on 1.
            init_from: A checkpoint whose weights a new run starts from.
            init_parts: The parts to take from `init_from`, such as `[low]`; all by default.
            freeze: Parts that do not learn.
        """
        super().__init__(EnvFactory(env_id, env_kwargs or {}, env_wrappers or []), eval_goal)
        if init_parts and not init_from:
            raise ConfigError("model.init_parts: name the checkpoint to take them from in model.init_from.")
        self.automatic_optimization = False
        self.num_envs, self.total_steps, self.log_every = num_envs, total_steps, log_every
        self.eval_every, self.eval_episodes = eval_every, eval_episodes
        self.goal_options, self.fast_matmul, self.threads = goals, fast_matmul, threads or free_threads()
        self.init_from, self.init_parts, self.frozen_parts = init_from, init_parts, freeze or []
        self.switch = Switch(switch)
        self.descent = Descent(compile and can_compile())
        self.clock = Clock(num_envs, burst=burst)
        self.scores: dict[str, float] = {}  # Of this process's latest evaluation.

    # What an algorithm writes.

    def build(self) -> None:
        """Make the networks, for `self.spaces`."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Make what only training needs, such as `self.replay`."""
        raise NotImplementedError

    def record(self, step: Step[np.ndarray]) -> None:
        """Store a finished step."""
        self.replay.add(self.columns(step))

    def columns(self, step: Step[np.ndarray]) -> dict[str, np.ndarray]:
        """What the replay keeps of a step."""
        return step._asdict()

    def sample(self) -> Any:
        """The batch to learn from during the step under way: the minibatches that `self.clock` says are due."""
        raise NotImplementedError

    def learn(self, batch: Any) -> None:
        """Update the networks, through `descend`."""
        raise NotImplementedError

    # What an algorithm calls.

    def make_replay(self, capacity: int, option: str = "replay_size") -> Replay:
        """A replay of steps. `option` is named if it does not fit in memory."""
        example = self.columns(self.rollout.blank_step())
        if self.spaces.is_image:
            return FrameReplay(capacity, example, self.num_envs, option, self.factory.frame_stack())
        return Replay(capacity, example, self.num_envs, option)

    @property
    def replay_device(self) -> torch.device | None:
        """Where `Replay.segments` should gather minibatches, if not on the host."""
        return self.device if self.descent.cuda else None

    def descend(self, optimizer: Any, loss: Loss, *inputs: Any, prefix: str = "") -> None:
        """Step `optimizer` down `loss(*inputs)`, which also returns named values to log."""
        for name, value in self.descent.step(optimizer, loss, *inputs).items():
            self.track(prefix + name, value)

    def track(self, name: str, value: Tensor | float) -> None:
        """Log the mean of a value with the next row of metrics."""
        value = float(value)
        if not math.isfinite(value):
            raise RunError(
                f"{name} is {value} at step {self.clock.steps:,}, so the run stops; earlier checkpoints are kept. "
                "Check the environment's rewards and observations, or resume with a lower learning rate."
            )
        self.report.averages.add(name, value)

    # How a run acts.

    def explore(self, obs: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The policy that gathers experience."""
        return self.act(obs, state, self.rng)

    def exploit(self, obs: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The policy that a run's evaluations score."""
        return self.act(obs, state)

    def gives_up(self, obs: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Which training episodes to end as terminated, after a step, because they have nothing more to teach."""
        return np.zeros(len(obs), bool)

    # Lightning's loop. A batch is `burst` vector steps, and an epoch ends with an evaluation.

    @LightningModule.trainer.setter  # type: ignore[attr-defined]
    def trainer(self, trainer: Trainer | None) -> None:
        LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        if trainer is not None:
            fit_trainer(trainer)  # Lightning settles its limits before it calls any hook.

    def setup(self, stage: str) -> None:
        self._outer_threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        keep_freed_memory()
        self.descent.cuda = self.trainer.strategy.root_device.type == "cuda"
        self.seed = self.trainer.strategy.broadcast(int(torch.randint(2**62, ())))
        self.rng = np.random.default_rng([self.seed, self.global_rank])
        self.clock = Clock(self.num_envs * self.trainer.world_size, burst=self.clock.burst)
        self.report = Report(self.trainer.strategy.root_device)
        spaces, compute_reward = self.factory.inspect(self.eval_goal)
        self._build_once(spaces)
        self._arithmetic = choose_arithmetic([] if self.descent.cuda else self.parameters(), self.fast_matmul)
        self.switch.check(self.factory, spaces)
        self.switch.prepare(self.num_envs, self.global_rank, self.trainer.world_size)
        self.goals = Goals(self.goal_options, spaces, compute_reward, self.rng)
        envs = self.factory.make_vector(self.num_envs)
        self.rollout = Rollout(envs, spaces, self.state_size, self.goals, self.report.stopwatch)
        self.prepare()
        check_memory(self.replays(), self.trainer.num_devices)
        if self.options != self.resolved_options():
            log.warning("There is no C++ compiler or no Python.h, so updates run eagerly.")
        self.restart_episodes()
        self.save_hyperparameters(self.resolved_options())
        self.train()

    def _build_once(self, spaces: Spaces) -> None:
        if not hasattr(self, "spaces"):
            self.spaces = spaces
            self.build()

    def replace_envs(self) -> None:
        self.rollout.envs.close()
        self.rollout.envs = self.factory.make_vector(self.num_envs)

    def restart_episodes(self) -> None:
        """Episodes that are under way count as truncated."""
        for store in vars(self).values():
            if hasattr(store, "end_episodes"):
                store.end_episodes()
        self.rollout.reset(self.rng.integers(2**31, size=self.num_envs).tolist())

    def on_fit_start(self) -> None:
        if self.init_from and not self.trainer.ckpt_path:
            start_from(self, self.init_from, self.init_parts)
        for name in self.frozen_parts:
            self.part(name, "freeze").requires_grad_(False)
        self.trainer.should_stop = self.finished

    def train_dataloader(self) -> DataLoader[Any]:
        self.dataset = ExperienceDataset(
            self.rollout,
            self.explore,
            self.sample,
            self.clock,
            self.eval_every,
            self.total_steps,
            lambda: self.switch.due,
        )
        return self.dataset.loader()

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # `tensor` put it there, and searching a nested batch is slow.

    def on_train_epoch_start(self) -> None:
        if self.switch.due and self.clock.evaluated_at == self.clock.steps:
            self._change_task(self.switch.draw(self.seed))
            self.restart_episodes()
            log.info(f"The task switches to {self.switch.env_kwargs} at step {self.clock.steps:,}.")

    def _change_task(self, env_kwargs: dict[str, Any]) -> None:
        self.switch.env_kwargs, self.factory = env_kwargs, self.factory.with_kwargs(env_kwargs)
        if hasattr(self, "rollout"):
            self.replace_envs()
            self.goals.compute_reward = self.factory.inspect()[1]

    def training_step(self, batch: Any, batch_idx: int) -> None:
        if self.clock.learning:
            with self.report.stopwatch("update"), self._arithmetic():
                self.learn(batch)
        # The step that ran meanwhile ends here, so that any hook may save a checkpoint.
        for step, episodes in self.dataset.finish(self.gives_up):
            self.record(step)
            self.report.add_episodes(episodes)
            self.switch.count(episodes, self.device)
        log_due = self.clock.steps >= self.clock.next_multiple(self.log_every, self.clock.logged_at)
        if log_due and self.clock.steps < self.dataset.epoch_end and batch_idx + 1 < self.trainer.num_training_batches:
            self._write_row()

    training_step.__signature__ = inspect.signature(training_step)  # type: ignore[attr-defined]  # Read each batch.

    def on_train_epoch_end(self) -> None:
        seeds = np.random.SeedSequence([self.seed, self.clock.steps]).generate_state(self.eval_episodes)
        self.eval()
        with self.report.stopwatch("eval"), torch.random.fork_rng(devices=[]):
            scores = self.report.summarise(self.play(seeds[self.global_rank :: self.trainer.world_size], self.exploit))
        self.train()
        self.clock.evaluated_at, self.scores = self.clock.steps, scores
        self.log_dict(scores, prog_bar=True, logger=False, sync_dist=True)
        self._write_row(scores)
        self.trainer.should_stop |= self.finished

    def _write_row(self, scores: dict[str, float] | None = None) -> None:
        row = self.report.row(self.clock.steps) | self.switch.row() | (scores or {})
        self.clock.logged_at = self.clock.steps
        for logger in self.loggers:
            logger.log_metrics(row, step=self.clock.steps)

    def on_train_end(self) -> None:
        if self.switch.options.after_episodes and not self.switch.env_kwargs:
            log.warning("The run ends before its switch: it has had fewer than model.switch.after_episodes episodes.")

    def teardown(self, stage: str) -> None:
        self.rollout.close()
        torch.set_num_threads(self._outer_threads)

    @property
    def finished(self) -> bool:
        return self.clock.evaluated_at == self.clock.steps >= self.total_steps

    # Checkpoints.

    @classmethod
    def class_path(cls) -> str:
        """The name under which configs and checkpoints know this class."""
        built_in = cls.__module__.startswith(f"{__package__}.")
        return f"{__package__ if built_in else cls.__module__}.{cls.__qualname__}"

    def resolved_options(self) -> dict[str, Any]:
        return self.options | ({"compile": self.descent.compiles} if "compile" in self.options else {})

    def with_defaults(self, saved: dict[str, Any]) -> dict[str, Any]:
        """Options from a checkpoint of this class, and the defaults of any that have been added since."""
        return type(self)(**saved).options

    def replays(self) -> list[Replay]:
        return [part for part in vars(self).values() if isinstance(part, Replay)]

    def part(self, name: str, option: str) -> torch.nn.Module:
        parts = dict(self.named_children())
        if name not in parts:
            raise ConfigError(f"model.{option}: {type(self).__name__} has the parts {list(parts)}, not {name!r}.")
        return parts[name]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if not all(weights.isfinite().all() for weights in self.parameters()):
            raise RunError(f"The weights hold NaN at step {self.clock.steps:,}; earlier checkpoints are kept.")
        about = {"agent": self.class_path(), "spaces": pack(self.spaces.describe()), "env_steps": self.clock.steps}
        scores = self.scores if self.clock.evaluated_at == self.clock.steps else {}
        checkpoint[KEY] = provenance() | about | {"scores": scores}
        if self.switch.env_kwargs:
            checkpoint[KEY]["switched_to"] = self.switch.env_kwargs
        if "optimizer_states" in checkpoint:
            resume.save(self, checkpoint)
        else:
            # A policy alone has no use for the targets' lag, and tensors that are shared are written once.
            weights = checkpoint["state_dict"]
            weights.update({name: weights.get(name.replace("target_", ""), own) for name, own in weights.items()})

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        check_format(checkpoint)
        self._build_once(Spaces.from_description(unpack(checkpoint[KEY]["spaces"])))
        self.clock.steps = checkpoint[KEY]["env_steps"]
        if "switched_to" in checkpoint[KEY]:
            self._change_task(checkpoint[KEY]["switched_to"])
        if hasattr(self, "rollout"):
            resume.restore(self, checkpoint)
