"""Action sets against brute force, and Wolpertinger's policy and target by hand."""

import itertools
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from helpers import cli, fit, tiny, train, write_config
from lightning import Callback

from hrl_lightning import load
from hrl_lightning.actions import make_action_set
from hrl_lightning.agents import DQN, TD3, ActorCritic, RandomPolicy, Wolpertinger
from hrl_lightning.agents.controller import Minibatch
from hrl_lightning.data.replay import Segment
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import ConfigError
from hrl_lightning.networks.dense import MLPs

ITEMS = {"env_id": "hrl/Recommender-v0", "env_kwargs": {"items": 30}}


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def action_set(space, k, bins=None, table=None, recall=0.9):
    actions = make_action_set(Spaces(Box(0, 1), space), bins, table, recall)
    actions.prepare(k)
    return actions


def protos(count, dims):
    """Some lie on a bound, as a saturated actor's do."""
    return torch.tensor(np.random.default_rng(1).uniform(-1.2, 1.2, (count, dims)).clip(-1, 1), dtype=torch.float32)


def assert_nearest(actions, every_point, k, scale=1.0):
    proto = protos(40, every_point.shape[1])
    found = actions.nearest(proto)
    assert all(len(row.unique(dim=0)) == k for row in found)
    distances = np.linalg.norm((actions.embed(found) - proto[:, None]).numpy() * scale, axis=2)
    brute_force = np.sort(np.linalg.norm((every_point - proto[:, None].numpy()) * scale, axis=2))[:, :k]
    np.testing.assert_allclose(distances, brute_force, rtol=1e-3, atol=3e-7)


@pytest.mark.parametrize(
    ("levels", "k"),
    [
        ([7], 1),
        ([7], 4),
        ([7], 7),
        ([100_000], 10),
        ([5, 9], 1),
        ([5, 9], 12),
        ([5, 9], 45),
        ([2] * 9, 30),
        ([30, 2, 11], 8),
    ],
)
@pytest.mark.parametrize("kind", ["box", "multi-discrete"])
def test_a_grids_neighbours_equal_brute_force(levels, k, kind):
    box = Box(-1, 3, (len(levels),))
    actions = action_set(box, k, bins=levels) if kind == "box" else action_set(MultiDiscrete(levels), k)
    assert_nearest(actions, np.array([*itertools.product(*(np.linspace(-1, 1, n) for n in levels))]), k)


def test_a_grid_too_large_to_list_is_searched():
    proto = protos(3, 40)
    found = action_set(Box(-1, 1, (40,)), 5, bins=1001).nearest(proto)
    torch.testing.assert_close(found[:, 0], (proto * 500).round() / 500)


def test_one_hot_neighbours_equal_brute_force():
    assert_nearest(action_set(Discrete(6), 3), 2 * np.eye(6) - 1, 3)


@pytest.mark.parametrize("k", [1, 9, 300])
def test_a_tables_neighbours_equal_brute_force_in_its_own_units(k):
    table = normal(300, 4) * [1, 5, 0.1, 0] + [0, 300, 0, 7]
    radius = np.ptp(table, axis=0) / 2
    points = (table - table.min(0) - radius) / np.maximum(radius, 1e-9)
    assert_nearest(action_set(Discrete(300), k, table=table), points, k, scale=radius)


@pytest.mark.parametrize("recall", [0.5, 0.95])
def test_a_large_table_is_searched_with_the_recall_that_is_asked_for(recall):
    table, proto = normal(25_000, 7), protos(300, 7)
    found, truth = (action_set(Discrete(25_000), 10, table=table, recall=r).nearest(proto) for r in (recall, 1))
    assert recall - 0.03 < (found == truth.mT).sum() / 3000 < 1


def test_scoring_many_endings_equals_scoring_each_pair():
    networks, starts, endings = MLPs(2, [5, 8, 8, 1], normalised=[3]), torch.randn(7, 3), torch.randn(7, 900, 2)
    networks.norms[0].mean.data += 1
    pairs = torch.cat([starts[:, None].expand(-1, 900, -1), endings], 2).flatten(0, 1)
    torch.testing.assert_close(networks.with_endings(starts, endings), networks(pairs).view(2, 7, 900, 1))


def linear_agent(k):
    """Actions are -1, -0.5, 0, 0.5 and 1. Each network has its own slope, so each choice shows who made it."""
    agent = train(tiny(Wolpertinger, total_steps=2, bins=5, k=k, controller={"hidden": [], "gamma": 0.5}))
    controller = agent.controller
    controller.warm.fill_(True)
    for network, weight, bias in [
        (controller.actor, [0, 0], np.arctanh(-0.4)),
        (controller.average_actor, [0, 0], np.arctanh(-0.4)),
        (controller.target_actor, [0, 0], np.arctanh(0.4)),
        (controller.critics, [0, 0, -1], 0),
        (controller.target_critics, [1, 0, 10], 0),
    ]:
        network.layers[0].weight.data = torch.tensor(weight, dtype=torch.float32).view(1, -1, 1)
        network.layers[0].bias.data.fill_(bias)
    return agent


@pytest.mark.parametrize(("k", "action", "overruled"), [(1, -0.5, 0), (2, -0.5, 0), (3, -1, 1)])
def test_the_critic_picks_among_the_nearest_actions(k, action, overruled):
    taken, state = linear_agent(k).predict(np.zeros(2), deterministic=True)
    assert taken == [action]
    assert state[0, -2:] == pytest.approx([abs(action + 0.4), overruled])


@pytest.mark.parametrize(("k", "next_action"), [(1, 0.5), (2, 0.5), (3, 1.0)])
def test_the_target_is_the_whole_target_policys_value(k, next_action):
    agent = linear_agent(k)
    columns = ([[9.0, 9.0]], [[0.0]], [[[-0.5]]], [[3.0]], [[[4.0, 0.0]]], [[True]], [False])
    minibatch = Minibatch(0, Segment(*map(torch.tensor, columns)), torch.ones(1, 1))
    loss, _ = agent.controller.critic_loss(agent.transition(minibatch), minibatch.noise)
    assert loss.item() == pytest.approx((3 + 0.5 * (4 + 10 * next_action) - 0.5) ** 2)


def test_the_actors_gradient_is_taken_at_the_proto_action():
    assert linear_agent(3).controller.actor_loss(torch.zeros(1, 2))[0].item() == pytest.approx(-0.4)


def test_it_explores_even_if_the_critic_scores_every_action():
    actions = linear_agent(5).predict(np.zeros((20_000, 2)))[0]
    assert np.unique(actions, return_counts=True)[1] / 20_000 == pytest.approx([0.96, *[0.01] * 4], abs=0.004)


def test_it_learns_on_a_full_grid_within_lopsided_bounds():
    learner = {"hidden": [64, 64], "batch_size": 64, "replay_size": 4000, "warmup_steps": 800, "critic_lr": 0.01}
    steps = {"total_steps": 3200, "eval_every": 3200, "log_every": 800, "eval_episodes": 50}
    learner |= {"update_every": 4}
    agent = train(tiny(Wolpertinger, env_id="toys:Aim-v0", num_envs=8, bins=[21, 41], **steps, controller=learner))
    assert [len(np.unique(column)) for column in agent.replay.columns["action"].T] == [21, 41]
    assert agent.logger.column("eval/return")[-1] > -0.25
    assert 0 < agent.logger.column("actions/overruled")[-1] < 1
    assert 0 < agent.logger.column("actions/distance")[-1] < 0.2


@pytest.mark.parametrize("table", [None, [[5.0], [2.0]]])
def test_it_learns_discrete_actions(table):
    np.save("table.npy", table or [])
    source, learner = {"embeddings": "table.npy"} if table else {}, {"critic_lr": 0.02, "saturation_penalty": 0.1}
    agent = train(tiny(Wolpertinger, env_id="toys:Choose-v0", k=1, **source, total_steps=400, controller=learner))
    assert agent.predict(np.eye(2), deterministic=True)[0].tolist() == [-1, 0]


def test_multi_discrete_actions_are_valid_and_all_drawn():
    space = MultiDiscrete([[2, 3], [4, 1]], start=[[5, -1], [0, 0]], dtype=np.int32)
    spaces, actions = Spaces(Box(0, 1), space), action_set(space, 24)
    for rows in (actions.draw(500, np.random.default_rng(0)), actions.nearest(protos(1, 4))[0]):
        decoded = spaces.decode(rows.numpy())
        assert all(map(space.contains, decoded))
        assert len(np.unique(decoded, axis=0)) == 24


def test_only_wolpertinger_and_the_random_policy_take_multi_discrete_actions():
    assert train(tiny(RandomPolicy, env_id="hrl/PuddlePlan-v0")).scores["eval/success"] == 1
    for algorithm in (DQN, TD3, ActorCritic):
        with pytest.raises(ConfigError, match=r"needs \w+ actions, not MultiDiscrete"):
            train(tiny(algorithm, env_id="hrl/PuddlePlan-v0"))


def test_a_policy_needs_no_file_and_can_act_with_another_k_but_a_resume_refuses_another_table(capsys, monkeypatch):
    np.save("table.npy", normal(30, 3))
    write_config(Wolpertinger, **ITEMS, embeddings="table.npy", k=2)
    assert fit("run") == 0
    np.save("table.npy", normal(30, 4))
    assert cli("fit", "--ckpt_path", "run/last.ckpt", "--model.total_steps", 300) != 0
    assert "not the ones that the run has learnt with" in capsys.readouterr().err
    Path("table.npy").unlink()
    assert cli("test", "--ckpt_path", "run/best.ckpt", "--model.k_fraction", 0.5) == 0
    monkeypatch.delattr(gymnasium, "make")
    policy, obs = load("run/best.ckpt", k=30), torch.randn(5, 17)
    points = policy.actions.embed(torch.arange(30).expand(5, -1)[..., None])
    best = policy.controller.critics.with_endings(obs, points)[0, ..., 0].argmax(1)
    assert policy.predict(obs.numpy(), deterministic=True)[0].tolist() == best.tolist()
    with pytest.raises(ConfigError, match="embeddings: a trained Wolpertinger cannot"):
        load("run/best.ckpt", embeddings="other.npy")
    with pytest.raises(ValueError, match="NaN"):
        policy.predict(np.full(17, np.nan))


def test_a_table_leaves_the_threads_alone_and_the_replay_keeps_no_noise():
    class Threads(Callback):
        def on_train_start(self, *_):
            self.count = torch.get_num_threads()

    agent = train(tiny(Wolpertinger, **ITEMS, threads=2, total_steps=2), callbacks=[threads := Threads()])
    assert threads.count == 2
    assert agent.replay.columns["state"].size == 0


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        (ITEMS, np.zeros((29, 3)), r"shape \(30, dimensions\).*\(29, 3\)"),
        (ITEMS, np.zeros(30), r"shape \(30, dimensions\)"),
        (ITEMS, np.full((30, 2), "a"), "expected numbers"),
        (ITEMS, np.where(np.eye(30)[:, 4:6], np.nan, 0), r"2 row\(s\) hold NaN or infinity; the first is 4"),
        (ITEMS | {"embeddings": "missing.npy"}, None, "cannot read missing.npy"),
        (ITEMS | {"k": 31}, None, "31 is more than the 30 actions"),
        (ITEMS | {"k": 1, "k_fraction": 1.0}, None, "Set one of them to null"),
        (ITEMS | {"bins": 5}, None, "discrete already"),
        (ITEMS | {"switch": {"after_episodes": 1, "env_kwargs": {"catalogue_seed": [0, 1]}}}, None, "1} changes the"),
        ({"bins": 0}, None, "model.bins: input should be greater"),
        ({"bins": None}, None, "model.bins: say into how many"),
        ({"bins": [4, 4]}, None, "or a list of 1"),
        ({"bins": 10**12, "k_fraction": 0.5}, None, "do not fit in memory"),
        ({}, np.zeros((3, 2)), "a table needs Discrete actions"),
    ],
)
def test_mistakes_are_named(options, table, message):
    if table is not None:
        np.save("table.npy", table)
        options = options | {"embeddings": "table.npy"}
    with pytest.raises(ConfigError, match=message):
        train(tiny(Wolpertinger, **options))
