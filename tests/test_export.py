"""An exported policy acts as `predict` does, under onnxruntime."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import cli, tiny, train

import hrl_lightning
from hrl_lightning.agents import DDPG, DQN, REINFORCE, ActorCritic, OptionCritic, RandomPolicy, Wolpertinger
from hrl_lightning.report.export import Chance

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
BOTH_NORMS = {"controller": {"standardise": True, "batch_norm": True}}


def saved(algorithm, **changes):
    train(tiny(algorithm, total_steps=100, **changes)).trainer.save_checkpoint("policy.ckpt", weights_only=True)
    return "policy.ckpt"


def exported(path):
    assert cli("export", "--ckpt_path", path, "--output", "out/policy.onnx") == 0
    assert str(Path(hrl_lightning.__file__).parent).encode() not in Path("out/policy.onnx").read_bytes()
    return hrl_lightning.load(path), onnxruntime.InferenceSession("out/policy.onnx")


def feeds(obs):
    parts = obs.items() if isinstance(obs, dict) else enumerate(obs) if isinstance(obs, tuple) else None
    named = {f"observation.{key}": value for key, value in parts} if parts else {"observation": obs}
    return {name: value.astype(np.float32) if value.dtype.kind == "f" else value for name, value in named.items()}


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: CHECKPOINTS / "hiro_antfall.ckpt", id="hiro"),
        pytest.param(lambda: saved(DDPG, env_id="Pendulum-v1", **BOTH_NORMS), id="ddpg"),
        pytest.param(lambda: saved(OptionCritic, env_id="Pendulum-v1", epsilon={"evaluation": 0.3}), id="options"),
        pytest.param(lambda: saved(DQN, env_id="toys:Film-v0", dueling=True), id="images"),
        pytest.param(lambda: saved(ActorCritic, env_id="Blackjack-v1"), id="one-hot"),
        pytest.param(lambda: saved(REINFORCE, env_id="CartPole-v1"), id="reinforce"),
    ],
)
def test_it_matches_predict_step_after_step(make):
    agent, session = exported(make())
    widths = {each.name: each.shape[-1] for each in session.get_inputs()}
    for count in (1, 5):
        envs, rng = agent.factory.make_vector(count), np.random.default_rng(0)
        obs, state = envs.reset(seed=0)[0], None
        carried = {"state": np.zeros((count, widths["state"]), np.float32)} if "state" in widths else {}
        for _ in range(45):
            draws = {"chance": rng.random((count, widths["chance"]), np.float32)} if "chance" in widths else {}
            agent.chance = Chance(draws.get("chance"))
            expected, state = agent.predict(obs, state, deterministic=True)
            action, *rest = session.run(None, feeds(obs) | carried | draws)
            assert action.dtype == expected.dtype
            np.testing.assert_allclose(action, expected, atol=5e-3 if widths.get("state", 0) > 2 else 1e-5)
            if carried:
                np.testing.assert_allclose(rest[0], state, atol=1e-4)
                carried["state"] = rest[0]
            obs, _, terminated, truncated, _ = envs.step(expected)
            if (ended := terminated | truncated).any():
                obs = envs.reset(options={"reset_mask": ended})[0]


def test_wolpertingers_two_graphs_and_a_search_match_predict(capsys):
    agent, actor = exported(saved(Wolpertinger, env_id="Pendulum-v1", bins=21, k=7))
    assert "The search is not exported" in capsys.readouterr().out
    obs, points = agent.factory.make_vector(6).reset(seed=0)[0], np.linspace(-1, 1, 21, dtype=np.float32)
    [proto] = actor.run(None, feeds(obs))
    nearest = points[np.abs(proto - points).argsort(1)[:, :7]]
    critic = onnxruntime.InferenceSession("out/policy.critic.onnx")
    [values] = critic.run(None, feeds(obs) | {"candidates": nearest[..., None]})
    picked = np.take_along_axis(nearest, values.argmax(1)[:, None], 1)
    assert 2 * picked == pytest.approx(agent.predict(obs, deterministic=True)[0], abs=1e-6)


def test_wolpertingers_points_are_the_rows_of_its_table():
    table = np.array([[10.0, 0.0, 5.0], [30.0, 0.1, 5.0], [12.0, 0.4, 5.0]], np.float32)
    np.save("table.npy", table)
    agent, actor = exported(saved(Wolpertinger, env_id="Acrobot-v1", embeddings="table.npy", k=2, eval_episodes=1))
    obs = np.random.default_rng(0).normal(0, 20, (50, 6))
    [proto] = actor.run(None, feeds(obs))
    nearest = np.linalg.norm(proto[:, None] - table, axis=2).argsort(1)[:, :2]
    critic = onnxruntime.InferenceSession("out/policy.critic.onnx")
    [values] = critic.run(None, feeds(obs) | {"candidates": table[nearest]})
    expected = agent.predict(obs, deterministic=True)[0]
    assert len(set(expected)) > 1
    assert nearest[np.arange(50), values.argmax(1)].tolist() == expected.tolist()


def test_what_cannot_be_exported_is_refused(capsys):
    path = saved(RandomPolicy)
    before = Path(path).read_bytes()
    assert cli("export", "--ckpt_path", path) == 2
    assert "no network" in capsys.readouterr().err
    assert cli("export", "--ckpt_path", path, "--output", path) == 2
    assert Path(path).read_bytes() == before
