"""TD3 (Fujimoto et al. 2018, arXiv 1802.09477), for plain and goal environments."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hrl_lightning.agents.base import Agent
from hrl_lightning.agents.controller import Controller, Minibatch, Transition
from hrl_lightning.agents.controller_options import NETWORK_OPTIONS, ControllerOptions
from hrl_lightning.agents.posture import Posture
from hrl_lightning.errors import ConfigError
from hrl_lightning.losses import n_step_return
from hrl_lightning.options import PositiveCount


class TD3(Agent):
    """Twin delayed deep deterministic policy gradients."""

    network_options = NETWORK_OPTIONS

    def __init__(
        self,
        controller: ControllerOptions = ControllerOptions(),
        n_step: PositiveCount = 1,
        posture: Posture = Posture(),
        **kwargs: Any,
    ) -> None:
        """
        Args:
            controller: The networks and how they learn.
            n_step: How many rewards a target sums before it bootstraps.
            posture: A penalty for leaving a posture.
        """
        super().__init__(**kwargs)
        if self.goal_options.bound_values and posture != Posture():
            raise ConfigError("model.goals.bound_values: its bounds would hide the posture's costs. Set it to false.")
        self.controller_options, self.n_step, self.posture = controller, n_step, posture

    def build(self) -> None:
        self.spaces.require_continuous_actions()
        self.build_controller(self.spaces.action_radius)

    def build_controller(self, action_radius: np.ndarray) -> None:
        spaces = self.spaces
        spaces.require_vectors()
        self.posture.check(spaces.state_size)
        sizes, bounded = (spaces.state_size, spaces.goal_size, spaces.goal_size), self.goal_options.bound_values
        self.controller = Controller("controller", self.controller_options, sizes, action_radius, bounded=bounded)

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self.controller(obs, rng), state

    def gives_up(self, obs: np.ndarray, state: np.ndarray) -> np.ndarray:
        return self.posture.has_fallen(obs)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return self.controller.make_optimizers()

    def prepare(self) -> None:
        self.replay = self.make_replay(self.controller_options.replay_size, "controller.replay_size")

    def sample(self) -> list[Minibatch]:
        batch, device = [], None if self.goals.rewrites else self.replay_device
        for number in self.controller.due(self):
            rows = self.replay.draw(self.controller_options.batch_size, self.rng)
            steps = self.replay.segments(rows, self.n_step, device=device)
            batch.append(self.controller.minibatch(self, number, self.goals.rewrite(steps, self.replay)))
        return batch

    def learn(self, batch: list[Minibatch]) -> None:
        optimizers: Any = self.optimizers()
        for minibatch in batch:
            self.controller.update(self, optimizers, self.transition(minibatch), minibatch)

    def transition(self, minibatch: Minibatch) -> Transition:
        steps = minibatch.segment
        rewards = self.posture.charge(steps.reward, steps)
        reward, discount = n_step_return(rewards, steps.valid, steps.terminated, self.controller_options.gamma)
        return Transition(steps.obs, steps.action[:, 0], reward, discount, steps.next_obs[:, -1])
