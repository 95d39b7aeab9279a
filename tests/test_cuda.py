"""Training on a GPU. Skipped where there is none."""

import numpy as np
import pytest
import torch
from helpers import ALGORITHMS, SaveAt, same, tiny, train, training_state
from test_resume import ADDITIONS, ENVIRONMENTS

from hrl_lightning import load
from hrl_lightning.agents import DDPG, DQN, HIRO, TD3, OptionCritic, Wolpertinger

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
ON_GPU = {"accelerator": "cuda", "devices": 1}
NATURE = {"network": {"hidden": None, "convolutions": None}}
CASES = {algorithm.__name__: (algorithm, {}) for algorithm in ALGORITHMS} | {
    "ant": (HIRO, ENVIRONMENTS["ant"] | ADDITIONS[HIRO]),
    "relabelled goals": (TD3, ENVIRONMENTS["ant"]),
    "batch norm": (DDPG, ENVIRONMENTS["batch norm"]),
    "plans": (Wolpertinger, ENVIRONMENTS["plans"]),
    "table": (Wolpertinger, ENVIRONMENTS["large table"]),
    "switch": (OptionCritic, ENVIRONMENTS["switch"]),
    "atari": (DQN, ENVIRONMENTS["atari"] | NATURE),
    "atari in bfloat16": (OptionCritic, ENVIRONMENTS["atari"] | NATURE | {"fast_matmul": True}),
}
either_way = pytest.mark.parametrize("compiles", [False, True], ids=["eager", "compiled"])


@either_way
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_gpu_learns_what_the_cpu_does(algorithm, compiles):
    on_cpu, on_gpu = train(tiny(algorithm)), train(tiny(algorithm, compile=compiles), **ON_GPU)
    assert on_gpu.global_step == on_cpu.global_step > 0
    torch.testing.assert_close(on_gpu.state_dict(), on_cpu.state_dict(), atol=1e-3, rtol=0)


@either_way
@pytest.mark.parametrize("case", CASES)
def test_resume_is_exact_and_the_policy_loads_on_the_cpu(case, compiles):
    algorithm, changes = CASES[case]

    def finish(name, **settings):
        agent = train(tiny(algorithm, total_steps=300, compile=compiles, **changes), **ON_GPU, **settings)
        agent.trainer.save_checkpoint(name, weights_only=False)
        return agent

    agent = finish("whole.ckpt", callbacks=[SaveAt(74)])
    torch.compiler.reset()  # As in a new process.
    finish("rest.ckpt", seed=99, ckpt_path="74.ckpt")
    assert same(training_state("rest.ckpt"), training_state("whole.ckpt"))

    policy = load("whole.ckpt")
    assert policy.device.type == "cpu"
    assert same(policy.state_dict(), agent.state_dict())
    assert np.isfinite(policy.play(np.arange(1))[0, 0])
