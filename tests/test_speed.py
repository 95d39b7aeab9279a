"""What makes training fast must not change what it computes."""

import subprocess
import sys

import pytest
import torch
from helpers import ALGORITHMS, same, tiny, train, training_state

from hrl_lightning.agents import DQN, HIRO, REINFORCE, TD3, ActorCritic
from hrl_lightning.agents.descent import Descent
from hrl_lightning.agents.optimisation import OptimizerOptions
from hrl_lightning.data.clock import Clock
from hrl_lightning.errors import ConfigError


def test_our_adam_and_clipping_have_torchs_bits():
    ours, theirs = (torch.nn.Parameter(torch.linspace(-1, 1, 40)) for _ in range(2))
    lean = OptimizerOptions(lr=0.1, eps=1e-3, weight_decay=0.2, max_grad_norm=2).make([ours])
    stock = torch.optim.Adam([theirs], 0.1, eps=1e-3, weight_decay=0.2, fused=True)
    for _ in range(20):
        Descent(compiles=False).step(lean, lambda: (ours.sin().square().sum(), {}))
        stock.zero_grad()
        theirs.sin().square().sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 2)
        stock.step()
    assert same(ours.detach(), theirs.detach())


def test_a_wide_network_learns_in_full_precision_and_leaves_torchs_setting_alone():
    errors = []

    class Probing(TD3):
        def learn(self, batch):
            matrix = torch.randn(128, 128, generator=torch.Generator().manual_seed(0))
            errors.append((matrix @ matrix - matrix.double() @ matrix.double()).abs().max())

    train(Probing(env_id="Pendulum-v1", total_steps=2, eval_episodes=1, controller={"hidden": [128, 128]}))
    assert 0 < max(errors) < 1e-3  # In bfloat16 it is 0.1.
    assert torch.get_float32_matmul_precision() == "highest"


def test_a_backends_own_precision_stands():
    backend = torch.backends.cuda.matmul
    outer, backend.fp32_precision = backend.fp32_precision, "tf32"
    try:
        assert train(tiny(TD3, fast_matmul=True)).global_step > 0
        assert backend.fp32_precision == "tf32"
    finally:
        backend.fp32_precision = outer


def test_a_burst_gathers_the_updates_of_its_steps():
    clock, due = Clock(stride=2, burst=4), {}
    for clock.steps in range(0, 26, 2):
        if clock.learning:
            due[clock.steps] = list(clock.due(3, start=4))
    assert due == {0: [], 8: [0, 1], 16: [2, 3], 24: [4, 5, 6]}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bursts_do_not_depend_on_where_a_run_evaluates_or_stops(algorithm):
    room = {ActorCritic: {"n_step": 7}, REINFORCE: {"update_every": 14}}.get(algorithm, {})
    if room:
        with pytest.raises(ConfigError, match=r"model\.burst"):
            tiny(algorithm, burst=7)

    def save(name, ckpt_path=None, **changes):
        agent = train(tiny(algorithm, burst=7, **room, **changes), ckpt_path=ckpt_path)
        agent.trainer.save_checkpoint(name, weights_only=False)
        return agent

    assert save("whole.ckpt", eval_every=200).trainer.fit_loop.total_batch_idx + 1 == 15
    save("part.ckpt", total_steps=74, eval_every=30)
    assert save("rest.ckpt", "part.ckpt", eval_every=30).global_step > 0
    assert same(training_state("rest.ckpt"), training_state("whole.ckpt"))


def test_actor_critic_learns_the_same_in_bursts_of_its_own_length():
    assert same(*(train(tiny(ActorCritic, burst=burst)).state_dict() for burst in (1, 4)))


@pytest.mark.parametrize(
    ("algorithm", "changes"), [(TD3, {}), (HIRO, {"subgoal_jitter": 1.0}), (DQN, {"env_id": "toys:Film-v0"})]
)
def test_a_replay_on_the_device_gives_the_same_minibatches(algorithm, changes, monkeypatch):
    def refuse(*_):
        raise TypeError("NumPy cannot read an accelerator's tensor.")

    on_host = train(tiny(algorithm, total_steps=300, **changes))
    monkeypatch.setattr(algorithm, "replay_device", torch.device("cpu"))
    with monkeypatch.context() as strict:
        strict.setattr(torch.Tensor, "__array__", refuse)
        train(tiny(algorithm, total_steps=250, **changes)).trainer.save_checkpoint("part.ckpt", weights_only=False)
        on_device = train(tiny(algorithm, total_steps=300, **changes), ckpt_path="part.ckpt")
    assert on_device.replay._copy
    assert same(on_device.state_dict(), on_host.state_dict())


def test_a_resume_keeps_the_threads_that_the_run_found(monkeypatch):
    monkeypatch.setattr("hrl_lightning.agents.base.free_threads", lambda: 2)
    train(tiny(TD3, threads=None, total_steps=2)).trainer.save_checkpoint("two.ckpt", weights_only=False)
    monkeypatch.setattr("hrl_lightning.agents.base.free_threads", lambda: 1)
    assert train(tiny(TD3, threads=None, total_steps=4), ckpt_path="two.ckpt").threads == 2


@pytest.mark.parametrize(("arg", "answer"), [("--help", "export"), ("fti", "Did you mean fit?")])
def test_help_and_a_mistyped_command_import_no_torch(arg, answer):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hrl_lightning", arg], capture_output=True, text=True
    )
    assert answer in result.stdout + result.stderr
    assert "torch" not in result.stderr
