"""Stopping and resuming gives the bits of an unbroken run."""

from pathlib import Path

import numpy as np
import pytest
from helpers import ALGORITHMS, SaveAt, same, tiny, train, training_state, untimed

from hrl_lightning import load
from hrl_lightning.agents import DDPG, DQN, HIRO, REINFORCE, TD3, ActorCritic, OptionCritic, Wolpertinger
from hrl_lightning.envs import journal
from hrl_lightning.errors import ConfigError, RunError

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
ANT = {"env_id": "hrl/AntPush-v0", "env_kwargs": {"max_episode_steps": 23}, "goals": {"rare": 0.5, "relabel": 0.5}}
ENVIRONMENTS = {
    "ant": ANT,
    "wrapped ant": ANT | {"env_wrappers": [{"gymnasium.wrappers.RescaleAction": {"min_action": -1, "max_action": 1}}]},
    "array views": {
        "env_id": "hrl/PointMaze-v0",
        "env_kwargs": {"max_episode_steps": 13},
        "env_wrappers": ["gymnasium.Wrapper"],
    },
    "gymnasium's mujoco": {"env_id": "InvertedPendulum-v5"},
    "normalised pendulum": {
        "env_id": "Pendulum-v1",
        "env_kwargs": {"max_episode_steps": 13},
        "env_wrappers": ["gymnasium.wrappers.NormalizeObservation", "gymnasium.wrappers.NormalizeReward"],
    },
    "state across episodes": {"env_id": "toys:Remembering-v0"},
}
ADDITIONS = {
    HIRO: {"wander": {"probability": 0.3}, "subgoal_jitter": 0.5, "low": {"standardise": True, "averaging": 0.1}}
    | {"trail_steps": 5, "trace": {"windows": 2}, "posture": {"dims": [1], "fallen": 0.9, "fall_penalty": 1}}
}
IN_WARM_UP, MID_EPISODE, BEFORE_AN_EVALUATION, AFTER_THE_WRAP = STOPS = (14, 74, 100, 254)
AT_THE_SWITCH = 80


def finish(agent, **settings):
    train(agent, **settings).trainer.save_checkpoint("end.ckpt", weights_only=False)
    state = training_state("end.ckpt")
    Path("end.ckpt").unlink()
    return state


CASES = [(algorithm, name) for algorithm in (HIRO, TD3) for name in ENVIRONMENTS]
ENVIRONMENTS |= {
    "cartpole": {"env_id": "CartPole-v1"},
    "film": {
        "env_id": "toys:Film-v0",
        "env_wrappers": [{"gymnasium.wrappers.FrameStackObservation": {"stack_size": 3}}],
    },
    "rendered": {
        "env_id": "CartPole-v1",
        "env_kwargs": {"render_mode": "rgb_array"},
        "env_wrappers": [{"hrl_lightning.envs.pixels.FrameDifference": {"shape": [20, 30]}}],
    },
    "atari": {
        "env_id": "ALE/Seaquest-v5",
        "env_kwargs": {"max_episode_steps": 29, "repeat_action_probability": 0.25},
        "eval_episodes": 1,
    },
    "batch norm": {"env_id": "toys:Line-v0", "controller": {"batch_norm": True, "tau_start": 0.5, "tau_steps": 200}},
    "plans": {"env_id": "hrl/PuddlePlan-v0"},
    "large table": {"env_id": "hrl/Recommender-v0", "env_kwargs": {"items": 1500}},
    "switch": {
        "env_id": "hrl/FourRooms-v0",
        "env_kwargs": {"max_episode_steps": 10},
        "switch": {"after_episodes": 8, "env_kwargs": {"goal": [1, 30, 70]}, "recovery_episodes": 4},
    },
}
CASES += [(algorithm, "cartpole") for algorithm in (DQN, OptionCritic, ActorCritic, REINFORCE)]
CASES += [(DQN, "atari"), (DQN, "rendered"), (OptionCritic, "film"), (OptionCritic, "switch"), (REINFORCE, "switch")]
CASES += [(OptionCritic, "normalised pendulum"), (DDPG, "batch norm")]
CASES += [(Wolpertinger, name) for name in ("plans", "large table")]


@pytest.mark.parametrize(("algorithm", "environment"), CASES)
def test_resume_is_exact(algorithm, environment, monkeypatch, caplog):
    monkeypatch.setattr(journal, "SNAPSHOT_EVERY", 25)
    monkeypatch.setattr("hrl_lightning.actions.table.EXACT_UP_TO", 1000)

    def make():
        return tiny(algorithm, total_steps=300, **ENVIRONMENTS[environment], **ADDITIONS.get(algorithm, {}))

    unbroken = make()
    last_only = dict.fromkeys(["atari", "rendered", "large table"], STOPS[-1:])
    stops = (last_only | {"switch": (*STOPS, AT_THE_SWITCH)}).get(environment, STOPS)
    expected = finish(unbroken, callbacks=[SaveAt(*stops)])
    assert all(replay.capacity < AFTER_THE_WRAP for replay in unbroken.replays())
    assert environment != "switch" or unbroken.logger.column("switch/made")[3:5] == [0, 1]
    for stop in stops:
        resumed = make()
        assert same(finish(resumed, seed=99, ckpt_path=f"{stop}.ckpt"), expected), stop
        later = [row for row in unbroken.logger.rows if row["env_steps"] >= stop]
        assert untimed(resumed.logger.rows) == untimed(later)
    assert "could not be restored" not in caplog.text


@every_algorithm
def test_seeds_differ_and_evaluating_logging_and_saving_change_nothing(algorithm):
    task = ANT if algorithm in (HIRO, TD3) else {}
    plain = finish(tiny(algorithm, **task))
    busy = tiny(algorithm, **task, eval_every=17, eval_episodes=3, log_every=1)
    assert same(finish(busy, callbacks=[SaveAt(*range(0, 200, 30))]), plain)
    assert not same(finish(tiny(algorithm, **task), seed=1)["state_dict"], plain["state_dict"])


@every_algorithm
def test_a_finished_run_can_be_extended(algorithm):
    train(tiny(algorithm, total_steps=131)).trainer.save_checkpoint("short.ckpt", weights_only=False)
    assert train(tiny(algorithm, total_steps=131), ckpt_path="short.ckpt").logger.rows == []
    assert same(finish(tiny(algorithm), ckpt_path="short.ckpt"), finish(tiny(algorithm)))


def test_changed_options_take_effect_or_are_refused_by_name():
    train(tiny(TD3), callbacks=[SaveAt(100)])
    changed = {"controller": {"actor_lr": 0.5, "raw_noise": True}, "eval_every": 40}
    agent = train(tiny(TD3, **changed), ckpt_path="100.ckpt")
    assert [optimizer.param_groups[0]["lr"] for optimizer in agent.trainer.optimizers] == [1e-3, 0.5]
    assert [row["env_steps"] for row in agent.logger.rows if "eval/return" in row] == [100, 120, 160, 200]
    for name, change in {"num_envs": {"num_envs": 3}, "controller.hidden": {"controller": {"hidden": [8]}}}.items():
        with pytest.raises(ConfigError, match=f"model.{name} cannot change"):
            train(tiny(TD3, **change), ckpt_path="100.ckpt")
    train(tiny(DQN), callbacks=[SaveAt(50)])
    with pytest.raises(ConfigError, match=r"model\.optimizer\.name cannot change"):
        train(tiny(DQN, optimizer={"name": "rmsprop"}), ckpt_path="50.ckpt")
    with pytest.raises(ConfigError, match=r"holds a hrl_lightning\.agents\.TD3"):
        train(tiny(HIRO), ckpt_path="100.ckpt")


@pytest.mark.parametrize("algorithm", [HIRO, TD3, DQN])
def test_an_environment_that_cannot_be_restored_starts_new_episodes(algorithm, caplog):
    unrepeatable = {"env_id": "toys:Unrepeatable-v0", "num_envs": 8, "total_steps": 160}
    train(tiny(algorithm, **unrepeatable), callbacks=[SaveAt(80)])
    agent = train(tiny(algorithm, **unrepeatable), ckpt_path="80.ckpt")
    assert "could not be restored" in caplog.text
    assert (agent.replay.columns["obs"][80:88, 1] == 0).all()
    steps = agent.replay.segments(np.arange(160), 4)
    assert (steps.next_obs[:, :, 0] == steps.obs[:, None, 0]).all()


def saved_policy(agent):
    agent.trainer.save_checkpoint("source.ckpt", weights_only=True)
    return load("source.ckpt")


def test_a_policy_alone_keeps_its_networks_and_restarts_its_targets_from_them():
    agent = train(tiny(HIRO))
    trained, saved = agent.state_dict(), saved_policy(agent).state_dict()
    assert not same(saved, trained)
    assert same(saved, {name: trained[name.replace(".target_", ".")] for name in trained})


@pytest.mark.parametrize("frozen", [False, True])
def test_a_new_run_takes_over_a_low_level(frozen):
    source = saved_policy(train(tiny(HIRO, low={"standardise": True})))
    transfer = {"init_from": "source.ckpt", "init_parts": ["low"], "freeze": ["low"] if frozen else None}
    changes = transfer | {"low": {"standardise": True}, "high": {"hidden": [8]}}
    assert same(train(tiny(HIRO, **changes, total_steps=2), seed=1).low.state_dict(), source.low.state_dict())

    agent = train(tiny(HIRO, **changes), seed=1, callbacks=[SaveAt(100)])
    assert same(agent.low.encoder.state_dict(), source.low.encoder.state_dict())
    assert same(agent.low.state_dict(), source.low.state_dict()) == frozen
    assert not same(agent.high.actor.state_dict(), agent.high.target_actor.state_dict())
    assert same(train(tiny(HIRO, **changes), ckpt_path="100.ckpt").state_dict(), agent.state_dict())


def test_a_whole_transfer_and_its_refusals():
    source = saved_policy(train(tiny(HIRO)))
    assert same(train(tiny(HIRO, init_from="source.ckpt", total_steps=2), seed=1).state_dict(), source.state_dict())
    with pytest.raises(ConfigError, match=r"model\.init_from.*high\.hidden"):
        train(tiny(HIRO, init_from="source.ckpt", high={"hidden": [8]}))
    with pytest.raises(ConfigError, match=r"model\.init_from.*direction_only"):
        train(tiny(HIRO, init_from="source.ckpt", init_parts=["low"], direction_only=1))
    train(tiny(HIRO, init_from="source.ckpt", init_parts=["low"], trail_steps=5, total_steps=2))
    with pytest.raises(ConfigError, match=r"model\.init_from.*spaces"):
        train(tiny(HIRO, init_from="source.ckpt", env_id="Pendulum-v1"))
    with pytest.raises(ConfigError, match=r"model\.freeze.*'lower'"):
        train(tiny(HIRO, freeze=["lower"]))
    with pytest.raises(ConfigError, match=r"model\.init_parts"):
        train(tiny(HIRO, init_parts=["low"]))
    with pytest.raises(RunError, match="only a policy"):
        train(tiny(HIRO), ckpt_path="source.ckpt")
