"""DQN, REINFORCE, actor-critic and the random policy; and what they share with option-critic."""

import math

import numpy as np
import pytest
import torch
from helpers import same, tiny, train
from torch import tensor
from torch.distributions import Categorical, Normal

from hrl_lightning import load, losses
from hrl_lightning.agents import DQN, REINFORCE, TD3, ActorCritic, OptionCritic, RandomPolicy
from hrl_lightning.agents.policy_agent import Outcomes
from hrl_lightning.data.replay import Segment
from hrl_lightning.errors import ConfigError
from hrl_lightning.networks.policies import GaussianPolicies, SoftmaxPolicies

LINEAR = {"network": {"hidden": []}, "total_steps": 2, "eval_episodes": 1}
FAST = {"optimizer": {"lr": 0.01}}
QUICK = {
    DQN: FAST,
    OptionCritic: {"num_options": 2, "policy_lr": 0.03},
    ActorCritic: {"actor_optimizer": {"lr": 0.01}, "n_step": 1},
    REINFORCE: {"actor_optimizer": {"lr": 0.01}},
}


def set_bias(layer, values):
    layer.weight.data.zero_()
    layer.bias.data = tensor(values)


@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [(algorithm, "dictionary") for algorithm in QUICK] + [(DQN, "discrete"), (DQN, "one-hot"), (OptionCritic, "image")],
)
def test_it_learns_from_any_observation_and_its_saved_policy_plays_the_same(algorithm, kind):
    task = {"env_id": "toys:Choose-v0", "env_kwargs": {"kind": kind}, "num_envs": 8, "eval_episodes": 20}
    settings = QUICK[algorithm] | ({"update_every": 8} if algorithm in (DQN, OptionCritic) else {})
    agent = train(tiny(algorithm, **task, **settings, total_steps=640, eval_every=640))
    assert agent.logger.column("eval/return") == [1]
    agent.trainer.save_checkpoint("policy.ckpt", weights_only=True)
    policy = load("policy.ckpt")
    assert [policy.predict(cue, deterministic=True)[0] for cue in policy.factory.make().unwrapped.cues] == [-1, 0]


@pytest.mark.parametrize("algorithm", [OptionCritic, ActorCritic, REINFORCE])
def test_gaussian_policies_learn_valid_actions(algorithm):
    settings = (
        QUICK[algorithm]
        | {"network": {"hidden": [64]}}
        | (FAST | {"update_every": 32, "policy_lr": None} if algorithm is OptionCritic else {})
    )
    steps = {"num_envs": 32, "total_steps": 6400, "eval_every": 6400, "eval_episodes": 30}
    agent = train(tiny(algorithm, env_id="toys:Aim-v0", **steps, **settings))
    assert agent.logger.column("eval/return")[0] > -0.35  # An action of zero gets -0.7.


@pytest.mark.parametrize(("terminates", "value"), [(False, 5), (True, 1)])
@pytest.mark.parametrize("algorithm", [DQN, OptionCritic, ActorCritic])
def test_values_bootstrap_through_a_time_limit_but_not_a_termination(algorithm, terminates, value):
    critic = {"critic_optimizer": {"lr": 0.03}, "n_step": 2} if algorithm is ActorCritic else FAST
    constant = {"env_id": "toys:Constant-v0", "env_kwargs": {"terminates": terminates}, "gamma": 0.8}
    agent = train(tiny(algorithm, **constant, **critic, total_steps=700, eval_every=700))
    name = "train/value" if algorithm is ActorCritic else "train/q"
    assert agent.logger.column(name)[-1] == pytest.approx(value, rel=0.03)


@pytest.mark.parametrize(("double", "next_value"), [(False, 30), (True, 10)])
def test_dqns_loss(double, next_value):
    agent = train(tiny(DQN, **LINEAR, double=double, gamma=0.5, huber=False))
    set_bias(agent.critic.head, [1.0, 5.0, 2.0])
    set_bias(agent.target_critic.head, [20.0, 10.0, 30.0])
    obs, valid = torch.zeros(1, 2), tensor([[True, True, False]])
    steps = Segment(
        obs, None, tensor([[[2], [0], [0]]]), tensor([[1.0, 4.0, 9.0]]), obs[:, None], valid, tensor([False])
    )
    loss, logged = agent.loss(steps)
    assert (loss.item(), logged["q"].item()) == ((1 + 0.5 * 4 + 0.25 * next_value - 2) ** 2, 2)


def test_a_dueling_head_centres_its_advantages():
    agent = train(tiny(DQN, **LINEAR, dueling=True))
    set_bias(agent.critic.head, [10.0, 1.0, 2.0, 6.0])
    assert agent.critic(torch.zeros(1, 2)).tolist() == [[8, 9, 13]]


@pytest.mark.parametrize("num_envs", [1, 3, 10])
def test_updates_and_target_moves_keep_their_rates(num_envs, monkeypatch):
    moves, settings = [], {"replay": {"warmup_steps": 30}, "update_every": 3, "target": {"every": 7, "tau": 0.25}}
    agent = tiny(DQN, num_envs=num_envs, total_steps=240, **settings)
    monkeypatch.setattr(torch, "_foreach_lerp_", lambda _, __, tau: moves.append((agent.global_step, tau)))
    assert train(agent).global_step == 70
    assert moves == [(math.ceil(7 * move / 3), 0.25) for move in range(1, 31)]


def test_a_hard_target_is_a_copy_and_a_soft_one_moves_by_tau():
    settings = {"replay": {"warmup_steps": 10}, "update_every": 2}
    first = train(tiny(DQN, total_steps=10, **settings)).critic.head.weight
    for tau in (1.0, 0.25):
        agent = train(tiny(DQN, total_steps=12, target={"every": 2, "tau": tau}, **settings))
        assert not agent.critic.head.weight.equal(first)
        torch.testing.assert_close(agent.target_critic.head.weight, first.lerp(agent.critic.head.weight, tau))


def test_epsilon_follows_steps_and_is_not_advanced_by_use():
    agent = train(tiny(DQN, epsilon={"start": 1, "end": 0.4, "steps": 100}, total_steps=50))
    values, rng = tensor([[0.0, 1.0, 0.0]]).expand(9000, 3), np.random.default_rng(0)
    for agent.clock.steps, epsilon in [(50, 0.7), (50, 0.7), (999, 0.4)]:
        shares = np.bincount(agent.choose(values, rng)[:, 0]) / 9000
        assert shares == pytest.approx([epsilon / 3, 1 - 2 * epsilon / 3, epsilon / 3], abs=0.02)
    assert (agent.choose(values, None) == 1).all()


@pytest.mark.parametrize("name", ["adam", "rmsprop"])
def test_gradients_are_clipped(name):
    agent = train(tiny(DQN, optimizer={"name": name, "max_grad_norm": 0.01}))
    assert type(agent.trainer.optimizers[0]).__name__.lower() == name
    assert torch.nn.utils.get_total_norm([w.grad for w in agent.critic.parameters()]) == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize(("decay", "first"), [(1.0, 1 + 0.5 * (2 + 0.5 * 20)), (0.5, 1 + 0.5 * (5 + 6)), (0.0, 6.0)])
def test_lambda_returns_stop_at_every_kind_of_end(decay, first):
    rewards, next_values = tensor([[1.0], [2.0], [3.0], [4.0]]), tensor([[10.0], [20.0], [30.0], [40.0]])
    terminated, ended = tensor([[0], [0], [1], [0]]).bool(), tensor([[0], [1], [1], [0]]).bool()
    assert losses.lambda_returns(rewards, next_values, terminated, ended, 0.5, decay)[:, 0].tolist() == [
        first,
        12,
        3,
        24,
    ]


def test_the_policy_gradient_of_a_step():
    agent = train(tiny(ActorCritic, env_id="toys:Choose-v0", **LINEAR, entropy_bonus=0.1))
    set_bias(agent.head.linear, [0.0, 0.0])
    set_bias(agent.critic.head, [1.0])
    loss, _ = agent.actor_loss(Outcomes(torch.zeros(2, 2), tensor([[1], [0]]), tensor([4.0, 99.0]), tensor([1.0, 0.0])))
    loss.backward()
    assert loss.item() == pytest.approx(3 * math.log(2) - 0.1 * math.log(2))
    assert agent.head.linear.bias.grad.tolist() == pytest.approx([1.5, -1.5])
    assert agent.critic.head.bias.grad is None


@pytest.mark.parametrize("baseline", [False, True])
@pytest.mark.parametrize("update_every", [1, 10])
def test_reinforce_learns_once_from_each_whole_episode(baseline, update_every):
    agent = tiny(REINFORCE, env_id="toys:Counter-v0", num_envs=3, gamma=1, baseline=baseline, update_every=update_every)
    episodes, improve = {}, agent.improve

    def watch(outcomes):
        assert outcomes.weight[outcomes.obs[:, 1] == 0].sum() == pytest.approx(1)
        for (tag, time), value, weight in zip(outcomes.obs.tolist(), outcomes.returns, outcomes.weight, strict=True):
            if weight:
                episodes.setdefault(tag, []).append((time, value.item()))
        improve(outcomes)

    agent.improve = watch
    assert len(train(agent).trainer.optimizers) == 1 + baseline
    for steps in episodes.values():
        assert steps == [(time, sum(range(time + 1, len(steps) + 1))) for time in range(len(steps))]
    assert 201 - 3 * (8 + update_every // 3) <= sum(map(len, episodes.values())) < 201


def test_policies_agree_with_torchs_distributions():
    rng, features = np.random.default_rng(0), 100 * torch.randn(1, 5, generator=torch.manual_seed(0))
    softmax, gaussian = SoftmaxPolicies(5, 2, 3, temperature=2.0), GaussianPolicies(5, 2, 1, temperature=4.0)
    with torch.no_grad():
        one, other = softmax(features)[0]
        expected = Categorical(logits=softmax.linear(features)[0, :3] / 2)
        assert np.bincount(softmax.act(one.expand(9000, 3), rng)[:, 0]) / 9000 == pytest.approx(
            expected.probs, abs=0.02
        )
        assert softmax.log_probability(one, tensor([2])) == pytest.approx(expected.log_prob(tensor(2)))
        assert softmax.entropy(one) == pytest.approx(expected.entropy())
        assert softmax.overlap(one, other) == pytest.approx((expected.probs * other.exp()).sqrt().sum())

        gaussian.log_deviation[1] -= 0.7
        one, other = gaussian(features)[0]
        expected, grid = Normal(one[0], 1.0), torch.linspace(-9, 9, 1801)
        assert gaussian.act(one.expand(9000, 2), rng).std() == pytest.approx(1, rel=0.03)
        assert gaussian.log_probability(one, tensor([1.7])) == pytest.approx(expected.log_prob(tensor(1.7)))
        assert gaussian.entropy(one) == pytest.approx(expected.entropy())
        densities = expected.log_prob(grid) + Normal(other[0], other[1].exp()).log_prob(grid)
        assert gaussian.overlap(one, other) == pytest.approx(0.01 * (densities / 2).exp().sum().item(), rel=1e-4)


@pytest.mark.parametrize(("env_id", "floor"), [("toys:Choose-v0", 0.5), ("toys:Aim-v0", -1.16)])
def test_the_random_policy_is_uniform_and_its_score_repeats(env_id, floor):
    scores = [train(RandomPolicy(env_id=env_id, eval_episodes=400)).logger.column("eval/return") for _ in range(2)]
    assert same(*scores)
    assert scores[0] == pytest.approx([floor], abs=0.07)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: DQN(env_id="Pendulum-v1"), "needs Discrete actions"),
        (lambda: TD3(env_id="ALE/Pong-v5", env_kwargs={"continuous": True}), "takes no images"),
        (lambda: DQN(env_id="toys:Film-v0", network={"convolutions": [[4, 37, 1]]}), "network.convolutions"),
        (lambda: DQN(env_id="ALE/Pong-v5", replay={"size": 1e9}), "model.replay.size"),
        (lambda: DQN(env_id="ALE/Pong-v5", env_wrappers=["gymnasium.wrappers.AtariPreprocessing"]), "already"),
        (lambda: OptionCritic(env_id="CartPole-v1", update_every=0.5), "model.update_every"),
        (lambda: OptionCritic(env_id="CartPole-v1", replay={"size": 4}), "model.replay.size"),
    ],
)
def test_what_cannot_work_is_refused_by_name(make, message):
    with pytest.raises(ConfigError, match=message):
        train(make())
