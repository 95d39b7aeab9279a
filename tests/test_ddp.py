import os
from pathlib import Path

import pytest
from helpers import FIT, cli, metrics, run, same, training_state, write_config
from lightning import Callback

from hrl_lightning.agents import DDPG, HIRO, REINFORCE, OptionCritic
from hrl_lightning.checkpoint import KEY, read_checkpoint, unpack

DDP = ["--trainer.strategy=ddp", "--trainer.devices=2", "--trainer.callbacks+=test_ddp.SameWeights"]


class SameWeights(Callback):
    def on_train_epoch_end(self, trainer, agent):
        for name, weights in agent.state_dict().items():
            assert weights.equal(trainer.strategy.broadcast(weights)), name


@pytest.mark.parametrize("algorithm", [HIRO, DDPG])
def test_two_ranks_train_one_agent_and_resume(algorithm, capsys):
    level = "low" if algorithm is HIRO else "controller"
    learner = {level: {"standardise": True, "batch_norm": algorithm is DDPG}}
    write_config(algorithm, env_id="toys:Faulty-v0", total_steps=400, eval_episodes=1, **learner)
    unbroken = run(*FIT, "-c", "tiny.yaml", *DDP)
    assert (unbroken.returncode, unbroken.stderr) == (0, "")
    [folder] = Path("runs").iterdir()
    first, second = (unpack(rank["parts"]["replay"]) for rank in read_checkpoint(folder / "last.ckpt")[KEY]["ranks"])
    assert first["added"] == second["added"] == 200
    assert not same(first["columns"]["obs"][0], second["columns"]["obs"][0])

    signal_rank_1 = os.environ | {"TOY_FAULT": "67:SIGTERM", "TOY_RANK": "1"}
    assert run(*FIT, "-c", "tiny.yaml", *DDP, "--trainer.default_root_dir=run", env=signal_rank_1).returncode == 143
    assert read_checkpoint("run/last.ckpt")[KEY]["env_steps"] == 268
    assert cli("fit", "--ckpt_path=run/last.ckpt", "--trainer.devices=1", "--trainer.strategy=auto") == 2
    assert "trainer.devices" in capsys.readouterr().err
    assert run(*FIT, "--ckpt_path=run/last.ckpt").returncode == 0
    assert same(training_state("run/last.ckpt"), training_state(folder / "last.ckpt"))
    assert metrics("run") == metrics(folder)


@pytest.mark.parametrize("algorithm", [OptionCritic, REINFORCE])
def test_ranks_whose_episodes_end_apart_update_and_switch_together(algorithm):
    switch = {"after_episodes": 20, "env_kwargs": {"max_episode_steps": [2]}}
    write_config(algorithm, env_id="toys:Counter-v0", switch=switch, update_every=4, total_steps=300)
    result = run(*FIT, "-c", "tiny.yaml", *DDP, "--trainer.default_root_dir=run")
    assert (result.returncode, result.stderr) == (0, "")
    before, *_, last = (row for row in metrics("run") if "eval/return" in row and float(row["switch/episodes"]) >= 20)
    assert (before["switch/made"], last["eval/length"], last["train/length"]) == ("0.0", "2.0", "2.0")
    assert float(before["switch/episodes"]) < 24
