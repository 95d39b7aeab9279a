"""A policy as an ONNX graph: the agent's own `forward`, between its environment's observations and actions."""

import copy
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hrl_lightning.actions.table import Table
from hrl_lightning.agents import Agent, RandomPolicy, Wolpertinger
from hrl_lightning.errors import ConfigError
from hrl_lightning.training.files import replace

EXAMPLE_BATCH = 3


class Chance:
    """Stands in for a generator, and serves its draws from the columns of uniform numbers that the caller gives."""

    def __init__(self, uniform: Any) -> None:
        self.uniform, self.used = uniform, 0

    def random(self, size: Any) -> Any:
        self.used += size[1]
        return self.uniform[:, self.used - size[1] : self.used]

    def integers(self, count: int, size: Any) -> Any:
        return torch.as_tensor(self.random(size) * count).long()


class _Graph(nn.Module):
    """Takes its inputs by name: each array of the observation, and those that a subclass adds."""

    outputs: tuple[str, ...]

    def __init__(self, agent: Any) -> None:
        super().__init__()
        self.agent, self.spaces = agent, agent.spaces

    def examples(self) -> dict[str, Tensor]:
        """Numbers are float32, but discrete values and bytes keep their type."""
        leaves = self.spaces.named_leaves().items()
        examples = {name: torch.tensor(np.stack([leaf.sample()] * EXAMPLE_BATCH)) for name, leaf in leaves}
        return {name: value.float() if value.is_floating_point() else value for name, value in examples.items()}

    def rows(self, inputs: dict[str, Tensor]) -> Tensor:
        parts = self.spaces.flatten([inputs[name] for name in self.spaces.named_leaves()], torch.as_tensor)
        return torch.cat([part.float() for part in parts], 1)


class Policy(_Graph):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        # DDPG's state is only its exploration noise, which a deterministic policy hands back untouched.
        state, agent.chance = torch.zeros(EXAMPLE_BATCH, agent.state_size), Chance(torch.zeros(EXAMPLE_BATCH, 64))  # type: ignore[assignment]
        self.has_state = agent(self.rows(super().examples()), state)[1] is not state
        self.draws: int = agent.chance.used  # type: ignore[attr-defined]
        self.outputs = ("action", "next_state") if self.has_state else ("action",)

    def examples(self) -> dict[str, Tensor]:
        widths = {"state": self.agent.state_size * self.has_state, "chance": self.draws}
        return super().examples() | {name: torch.zeros(EXAMPLE_BATCH, width) for name, width in widths.items() if width}

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        rows, self.agent.chance = self.rows(inputs), Chance(inputs.get("chance"))
        action, state = self.agent(rows, inputs.get("state", rows.new_zeros(rows.shape[0], self.agent.state_size)))
        self.agent.chance = None
        return (self.spaces.scale(action, torch.as_tensor), state)[: len(self.outputs)]


class _Points(_Graph):
    """Its points are in the units in which neighbours are nearest: a table's own, or else those of ±1."""

    def __init__(self, agent: Wolpertinger) -> None:
        super().__init__(agent)
        units = (agent.actions.centre, agent.actions.radius) if isinstance(agent.actions, Table) else (0.0, 1.0)
        self.centre, self.radius = map(torch.as_tensor, units)


class ProtoAction(_Points):
    outputs = ("proto_action",)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.centre + self.radius * self.agent.controller(self.rows(inputs))


class CandidateValues(_Points):
    outputs = ("values",)

    def examples(self) -> dict[str, Tensor]:
        return super().examples() | {"candidates": torch.zeros(EXAMPLE_BATCH, 5, self.agent.controller.action_size)}

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        controller = self.agent.controller
        points = (inputs["candidates"] - self.centre) / self.radius.where(self.radius > 0, 1.0)
        encoded = controller.encoder(self.rows(inputs))[:, None].expand(-1, points.shape[1], -1)
        return controller.critics(torch.cat([encoded, points], 2).flatten(0, 1)).amin(0).view(points.shape[:2])


def export(agent: Agent, path: Path) -> dict[Path, str]:
    """Write the policy, and say what each file takes and gives."""
    if not importlib.util.find_spec("onnxscript"):
        raise ConfigError('export needs the extra `onnx`: in the checkout, run pip install ".[onnx]".')
    if isinstance(agent, RandomPolicy):
        raise ConfigError("A random policy has no network to export.")
    agent = copy.copy(agent)  # Its `chance` is replaced.
    if isinstance(agent, Wolpertinger):
        graphs = {path: ProtoAction(agent), path.with_suffix(".critic.onnx"): CandidateValues(agent)}
        return {file: _write(graph, file) for file, graph in graphs.items()}
    return {path: _write(Policy(agent), path)}


def _write(graph: _Graph, path: Path) -> str:
    inputs, batch = graph.examples(), torch.export.Dim("batch")
    shapes = {name: {0: batch} | ({1: torch.export.Dim("k")} if name == "candidates" else {}) for name in inputs}
    names: dict[str, Any] = {"input_names": [*inputs], "output_names": graph.outputs}
    program: Any = torch.onnx.export(
        graph.eval(), (), kwargs={"inputs": inputs}, dynamic_shapes={"inputs": shapes}, verbose=False, **names
    )
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # They hold this machine's paths.
    with replace(path, "wb") as file:
        file.write(model.SerializeToString())
    return f"{', '.join(inputs)} -> {', '.join(graph.outputs)}"
