"""The pretrained policies, and a checkpoint of each released format."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import cli, fit, metrics, same, train, training_state, write_config
from lightning.pytorch.callbacks import LambdaCallback

import hrl_lightning
from hrl_lightning.agents import HIRO
from hrl_lightning.checkpoint import FORMAT_VERSION, read_checkpoint

TESTS = Path(__file__).parent
RETURN, LENGTH, SUCCESS = range(3)
FLOORS = {
    "hiro_": (8, SUCCESS, 0.5),
    "option_critic_fourrooms": (8, SUCCESS, 1),
    "cartpole_pixels": (2, RETURN, 50),
    "_cartpole": (4, RETURN, 400),
    "invertedpendulum": (2, RETURN, 900),
    "_pendulum": (16, RETURN, -300),
    "lunarlander": (4, RETURN, 100),
    "halfcheetah": (1, RETURN, 3_000),
    "puddle": (1, RETURN, 131),
    "recommender": (64, RETURN, 2),
    "pong": (1, RETURN, 15),
    "boxing": (4, RETURN, 3),
    "seaquest": (2, RETURN, 120),
}
"""By the first match in a name: episodes, a score, and a floor for its mean that a random policy does not reach."""


@pytest.mark.parametrize("path", sorted(TESTS.parent.glob("checkpoints/*.ckpt")), ids=lambda path: path.stem)
def test_a_pretrained_policy_plays_well_and_starts_a_run_of_its_config(path):
    agent = hrl_lightning.load(path)
    assert path.stat().st_size < (8e6 if agent.factory.is_atari else 2e6)
    episodes, score, floor = next(floors for part, floors in FLOORS.items() if part in path.stem)
    assert agent.play(np.arange(episodes))[:, score].mean() >= floor
    short = ["--model.total_steps=1", "--model.eval_episodes=1", "--model.env_kwargs.max_episode_steps=2"]
    assert fit("run", *short, f"--model.init_from={path}", config=path.stem) == 0


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_checkpoint_of_each_format_opens_whole_and_trains_on(version):
    """The files are never made again: they stand for those that users have."""
    old = shutil.copy(TESTS / f"fixtures/format-{version}.ckpt", "old.ckpt")
    agent = HIRO(**read_checkpoint(old)["hyper_parameters"] | {"total_steps": 202})
    save = LambdaCallback(on_train_start=lambda trainer, _: trainer.save_checkpoint("opened.ckpt", weights_only=False))
    train(agent, seed=9, ckpt_path=old, callbacks=[save])
    assert same(training_state("opened.ckpt"), training_state(old))
    assert cli("fit", "--ckpt_path", old, "--trainer.default_root_dir=longer", "--model.total_steps=300") == 0
    assert metrics("longer")[-1]["env_steps"] == "300"
    assert not same(hrl_lightning.load("longer/last.ckpt").state_dict(), hrl_lightning.load(old).state_dict())


def test_an_option_that_a_checkpoint_predates_takes_its_default(capsys):
    checkpoint = read_checkpoint(TESTS / "fixtures/format-1.ckpt")
    del checkpoint["hyper_parameters"]["burst"], checkpoint["hyper_parameters"]["low"]["batch_norm"]
    torch.save(checkpoint, "older.ckpt")
    assert cli("fit", "--ckpt_path=older.ckpt", "--model.total_steps=210") == 0
    assert cli("fit", "--ckpt_path=older.ckpt", "--model.burst=2") == 2
    assert "it was 1, and is now 2" in capsys.readouterr().err


def test_repeating_a_command_resumes_a_run_that_predates_an_option(capsys):
    write_config()
    assert fit("run") == 0
    config = Path("run/config.yaml")
    older = config.read_text().replace("    burst: 1\n", "")
    assert older != config.read_text()
    config.write_text(older)
    assert fit("run", "--model.burst=2") == 2
    assert "its model.burst is 1, not 2" in capsys.readouterr().err
    assert fit("run") == 0
