"""Atari games as the DQN paper played them (Mnih et al. 2015)."""

from typing import Any

import ale_py
import gymnasium
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, TimeLimit

gymnasium.register_envs(ale_py)
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # Or it prints a banner.


def is_game(env_id: str) -> bool:
    name = env_id.rpartition(":")[2]
    spec = gymnasium.registry.get(name)
    return str(spec.entry_point).startswith("ale_py.") if spec else name.startswith("ALE/")


def make_game(
    env_id: str,
    frameskip: int = 4,
    obs_type: str = "grayscale",
    repeat_action_probability: float = 0.0,
    max_episode_steps: int | None = None,
    **kwargs: Any,
) -> gymnasium.Env[Any, Any]:
    """A stack of four 84 × 84 frames, each the maximum of its step's last two, after up to 30 no-ops.

    An episode is a whole game with its raw score. With `obs_type="ram"` there are no frames, no-ops or stack.
    """
    pixels = obs_type != "ram"
    kwargs |= {"obs_type": obs_type, "repeat_action_probability": repeat_action_probability}
    env = gymnasium.make(env_id, frameskip=1 if pixels else frameskip, **kwargs)
    if pixels:
        no_ops = 0 if kwargs.get("continuous") else 30
        env = AtariPreprocessing(env, no_ops, frame_skip=frameskip, grayscale_obs=obs_type == "grayscale")
    env = ReportLostLives(env)
    if max_episode_steps not in (None, -1):
        env = TimeLimit(env, max_episode_steps)
    return FrameStackObservation(env, 4) if pixels else env


class ReportLostLives(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Sets `info["life_lost"]`, at which learning stops bootstrapping while the game goes on."""

    _lives = 0

    def reset(self, **kwargs: Any) -> Any:
        observation, info = self.env.reset(**kwargs)
        self._lives = info["lives"]
        return observation, info

    def step(self, action: Any) -> Any:
        *outcome, info = self.env.step(action)
        lost, self._lives = info["lives"] < self._lives, info["lives"]
        return *outcome, info | {"life_lost": lost}
