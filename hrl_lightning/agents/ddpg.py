"""DDPG (Lillicrap et al. 2015, arXiv 1509.02971): TD3's update, less TD3's three additions."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from torch import Tensor

from hrl_lightning.agents.controller_options import ControllerOptions
from hrl_lightning.agents.td3 import TD3
from hrl_lightning.data.rollout import Step
from hrl_lightning.options import NonNegative, PositiveCount, PositiveFraction


@dataclass(frozen=True, kw_only=True)
class DDPGOptions(ControllerOptions):
    """A TD3 learner with one critic, no delay, and no noise on the target's action."""

    critics: PositiveCount = 1
    policy_delay: PositiveCount = 1
    target_noise: NonNegative = 0.0


class DDPG(TD3):
    """Deep deterministic policy gradients.

    The policy's state is the exploration noise that it last drew, before `exploration_noise` scales it.
    """

    def __init__(
        self,
        controller: DDPGOptions = DDPGOptions(),
        noise: Literal["gaussian", "ornstein_uhlenbeck"] = "gaussian",
        noise_theta: PositiveFraction = 0.15,
        **kwargs: Any,
    ) -> None:
        """
        Args:
            controller: The networks and how they learn.
            noise: Whether the exploration noise is drawn afresh at each step, or drifts within an episode.
            noise_theta: The share of Ornstein-Uhlenbeck noise that fades at each step.
        """
        super().__init__(controller=controller, **kwargs)
        self.noise_kept = 0.0 if noise == "gaussian" else 1 - noise_theta

    def build(self) -> None:
        super().build()
        self.state_size = self.controller.action_size

    def columns(self, step: Step[np.ndarray]) -> dict[str, np.ndarray]:
        return super().columns(step._replace(state=step.state[:, :0]))  # Nothing is learnt from the noise.

    def propose(self, obs: Tensor, noise: Tensor, rng: np.random.Generator | None) -> tuple[Tensor, Tensor]:
        """The actor's output, with exploration noise if `rng` is given; and the noise to carry on."""
        if rng is None:
            return self.controller(obs), noise
        noise = self.controller.draw_noise(obs, rng).add(noise, alpha=self.noise_kept)
        return self.controller.perturbed(obs, noise), noise

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        action, noise = self.propose(obs, state, rng)
        return self.controller.stray(action, rng) if rng else action, noise
