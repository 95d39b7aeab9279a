"""The half of an agent that acts, which is all that a loaded policy uses."""

from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from hrl_lightning.data.evaluation import play_episodes
from hrl_lightning.data.recording import Episode, Recorder
from hrl_lightning.data.rollout import Policy
from hrl_lightning.envs.factory import EnvFactory
from hrl_lightning.envs.spaces import Spaces


class Acting(LightningModule):
    """`predict` and evaluation, around an algorithm's `forward`."""

    state_size = 0
    """How many numbers the policy carries from one step of an episode to the next."""
    spaces: Spaces

    def __init__(self, factory: EnvFactory, eval_goal: list[float] | None) -> None:
        super().__init__()
        self.factory, self.eval_goal = factory, eval_goal
        self.recorder = Recorder(0)
        """Keeps episodes of the latest evaluation, if it is replaced by one that has room."""
        self.chance = np.random.default_rng(torch.initial_seed())
        """For a policy's draws outside training. Each evaluation seeds it afresh."""

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        """Actions, within ±1 or as indices, and the new state, which starts at zero. Explores if given `rng`."""
        raise NotImplementedError

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def act(
        self, obs: np.ndarray, state: np.ndarray, rng: np.random.Generator | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`forward` on arrays: the one path by which training, evaluation and `predict` act."""
        with torch.inference_mode():
            action, new_state = self.forward(self.tensor(obs), self.tensor(state), rng)
        return action.cpu().numpy(), new_state.cpu().numpy()

    def predict(
        self,
        observation: Any,
        state: np.ndarray | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The environment's action for one raw observation or a batch, and the state to pass in with the next.

        Args:
            observation: As the environment returns it.
            state: What the last call returned; None starts an episode.
            episode_start: For each environment, whether an episode starts here.
            deterministic: Whether to leave out the exploration noise.
        """
        is_batch = self.spaces.is_batch(observation)
        obs = self.spaces.encode(observation)
        if not np.isfinite(obs).all():
            raise ValueError("The observation holds NaN or infinity.")
        shape = (len(obs), self.state_size)
        state = np.zeros(shape, np.float32) if state is None else np.asarray(state, np.float32)
        if state.shape != shape:
            raise ValueError(f"Expected a state of shape {shape} for these observations, got {state.shape}.")
        if episode_start is not None:
            state = np.where(np.reshape(episode_start, (-1, 1)), 0, state)
        action, state = self.act(obs, state, None if deterministic else self.chance)
        action = self.spaces.decode(action)
        return action if is_batch else action[0], state

    def play(self, seeds: np.ndarray, policy: Policy | None = None) -> np.ndarray:
        """The scores of one evaluation episode for each seed, as rows of `EPISODE_FIELDS`."""
        self.chance = np.random.default_rng([1, *seeds])  # Not the stream of any episode.
        policy, goal = policy or self.act, self.eval_goal
        return play_episodes(policy, self.state_size, self.spaces, self.factory, seeds, goal, self.recorder)

    def evaluate(self, recorder: Recorder, episodes: int, seed: int = 0) -> np.ndarray:
        """`play` on seeds that no run's own evaluations use."""
        self.recorder = recorder
        return self.play(np.random.SeedSequence(seed).generate_state(episodes))

    def explain(self, episode: Episode) -> dict[str, np.ndarray]:
        """What the policy had in mind at each step, by name, for trajectories and pictures."""
        return {}
