"""Every algorithm has the shape of a Lightning module, and works with a stock Trainer."""

import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ALGORITHMS, same, tiny, train
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from torch.utils.data import IterableDataset

import hrl_lightning
from hrl_lightning.agents import HIRO, TD3
from hrl_lightning.errors import ConfigError, RunError
from hrl_lightning.training.metrics_file import read_rows

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
POINT = {"env_id": "hrl/PointMaze-v0", "env_kwargs": {"max_episode_steps": 10}}


class Watch(Callback):
    def __init__(self):
        self.stepped, self.steps = [], []

    def on_before_optimizer_step(self, trainer, agent, optimizer):
        assert all(w.grad is not None for group in optimizer.param_groups for w in group["params"])
        self.stepped.append(optimizer)

    def on_train_batch_start(self, trainer, agent, batch, batch_idx):
        self.steps.append(agent.clock.steps)


@every_algorithm
def test_shape(algorithm):
    watch = Watch()
    agent = train(tiny(algorithm, num_envs=3), callbacks=[watch])
    assert isinstance(agent, LightningModule)
    assert not agent.automatic_optimization
    assert isinstance(agent.trainer.train_dataloader.dataset, IterableDataset)
    assert set(watch.stepped) == set(agent.trainer.optimizers)
    assert agent.global_step == len(watch.stepped) > 0
    assert watch.steps == list(range(0, 201, 3))
    assert [row["env_steps"] for row in agent.logger.rows if "eval/return" in row] == [102, 201]


@every_algorithm
def test_training_step_learns_from_the_batch_that_it_is_given(algorithm):
    def blank(batch):
        if isinstance(batch, list | tuple):
            for item in batch:
                blank(item)
        elif isinstance(batch, torch.Tensor) and batch.is_floating_point():
            batch.zero_()

    class Blank(Callback):
        def on_train_batch_start(self, trainer, agent, batch, batch_idx):
            blank(batch)

    def weights(reward, callbacks):
        constant = {"env_id": "toys:Constant-v0", "env_kwargs": {"reward": reward}}
        return train(tiny(algorithm, **constant), callbacks=callbacks).state_dict()

    assert not same(weights(1.0, []), weights(-1.0, []))
    assert same(weights(1.0, [Blank()]), weights(-1.0, [Blank()]))


@every_algorithm
def test_a_bare_trainer_logs_and_saves_without_warnings(algorithm):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Trainer(accelerator="cpu").fit(tiny(algorithm))
    assert [
        str(w.message) for w in caught if "tensorboard" not in str(w.message) and "srun" not in str(w.message)
    ] == []
    assert read_rows(Path("lightning_logs/version_0/metrics.csv"))[-1]["step"] == "200"
    [checkpoint] = Path("lightning_logs").rglob("*.ckpt")
    assert same(algorithm.load_from_checkpoint(checkpoint).state_dict(), hrl_lightning.load(checkpoint).state_dict())


@every_algorithm
@pytest.mark.parametrize("metric", ["eval/return", "eval/success"])
def test_stock_callbacks_monitor_evaluations(algorithm, metric):
    best = ModelCheckpoint("kept", monitor=metric, mode="max")
    stop = EarlyStopping(metric, mode="max", min_delta=1e6, patience=2)
    agent = train(tiny(algorithm, **POINT, total_steps=10**6), callbacks=[best, stop], enable_checkpointing=True)
    assert agent.clock.steps == 300
    assert best.best_model_score == pytest.approx(max(agent.logger.column(metric)))
    assert isinstance(hrl_lightning.load(best.best_model_path), algorithm)


def test_a_run_outlasts_a_thousand_epochs():
    many = {"total_steps": 1001, "num_envs": 1, "eval_every": 1, "eval_episodes": 1}
    agent = train(tiny(TD3, env_id="toys:Aim-v0", **many, controller={"warmup_steps": 2000}))
    assert agent.clock.steps == agent.current_epoch == 1001


@pytest.mark.parametrize(
    "setting",
    [
        {"precision": "bf16-mixed"},
        {"accumulate_grad_batches": 2},
        {"limit_train_batches": 5},
        {"gradient_clip_val": 1.0},
        {"overfit_batches": 1},
        {"min_epochs": 9},
        {"min_steps": 9},
        {"val_check_interval": 5},
        {"check_val_every_n_epoch": 2},
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(setting):
    with pytest.raises(ConfigError, match=f"trainer.{next(iter(setting))}"):
        train(tiny(TD3), **setting)


@every_algorithm
def test_compiled_updates_agree_with_eager_ones_and_resume_exactly(algorithm):
    eager, compiled = (train(tiny(algorithm, compile=compile, total_steps=80)) for compile in (False, True))
    assert compiled.global_step == eager.global_step
    torch.testing.assert_close(compiled.state_dict(), eager.state_dict(), atol=1e-4, rtol=0)
    train(tiny(algorithm, compile=True, total_steps=60)).trainer.save_checkpoint("half.ckpt", weights_only=False)
    resumed = train(tiny(algorithm, compile=True, total_steps=80), ckpt_path="half.ckpt")
    assert same(resumed.state_dict(), compiled.state_dict())


def test_without_a_compiler_a_run_is_eager_and_records_it(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert train(tiny(TD3, compile=True)).hparams["compile"] is False


@every_algorithm
def test_a_loaded_policy_predicts_as_the_agent_did_and_makes_no_environment(algorithm, monkeypatch):
    agent = train(tiny(algorithm, **POINT))
    agent.trainer.save_checkpoint("policy.ckpt", weights_only=True)
    envs = agent.factory.make_vector(3)
    batch = envs.reset(seed=0)[0]
    monkeypatch.delattr(gymnasium, "make")
    policy = hrl_lightning.load("policy.ckpt")

    actions, state = policy.predict(batch, deterministic=True)
    assert envs.action_space.contains(actions)
    assert same(actions, agent.predict(batch, deterministic=True)[0])
    assert any(not same(actions, policy.predict(batch, deterministic=False)[0]) for _ in range(20))
    single = policy.predict({key: rows[1] for key, rows in batch.items()}, deterministic=True)[0]
    assert envs.single_action_space.contains(single)
    assert single == pytest.approx(actions[1], abs=1e-6)
    with pytest.raises(ValueError, match="shape"):
        policy.predict(batch | {"observation": np.zeros((3, 4))}, state)


def test_episode_start_drops_the_subgoal():
    agent = train(tiny(HIRO))
    _, first = agent.predict(np.zeros((2, 2)), deterministic=True)
    _, second = agent.predict(np.ones((2, 2)), first, episode_start=np.array([False, True]), deterministic=True)
    assert second[0].tolist() == [first[0, 0], 2]
    assert second[1].tolist() == agent.predict(np.ones((2, 2)), deterministic=True)[1][1].tolist()


class Custom(TD3):
    def __init__(self, spirit: int = 1, **kwargs):
        super().__init__(n_step=2, **kwargs)


def test_a_users_class_is_loaded_only_when_passed():
    agent = train(Custom(spirit=3, env_id="toys:Line-v0", total_steps=4))
    agent.trainer.save_checkpoint("custom.ckpt", weights_only=True)
    with pytest.raises(RunError, match="Pass the class"):
        hrl_lightning.load("custom.ckpt")
    policy = hrl_lightning.load("custom.ckpt", Custom)
    assert (policy.options["spirit"], policy.n_step) == (3, 2)
