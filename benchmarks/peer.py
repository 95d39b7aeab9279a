"""Trains one agent of Stable-Baselines3 or SBX, for `peers.py`, and prints what it measured as JSON."""

import importlib
import json
import sys
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecFrameStack


class Laps(BaseCallback):
    """Marks the steps and the time after each `lap` steps."""

    def __init__(self, lap: int) -> None:
        super().__init__()
        self.lap, self.result = lap, []

    def _on_step(self) -> bool:
        if self.num_timesteps % self.lap == 0:
            self.result.append((self.num_timesteps, time.perf_counter()))
        return True


class UntilScore(BaseCallback):
    """Stops at the first evaluation that reaches `score`, and counts the seconds that evaluations take."""

    def __init__(self, env_id: str, score: float, every: int, episodes: int) -> None:
        super().__init__()
        self.env_id, self.score, self.every, self.episodes = env_id, score, every, episodes
        self.result = {"evaluating": 0.0, "steps": None}

    def _on_step(self) -> bool:
        if self.num_timesteps % self.every >= self.training_env.num_envs or self.num_timesteps < self.every:
            return True
        start = time.perf_counter()
        envs = gymnasium.make_vec(self.env_id, self.episodes)
        obs = envs.reset(seed=self.model.seed * 10**6 + self.num_timesteps)[0]
        returns, playing = np.zeros(self.episodes), np.ones(self.episodes, bool)
        while playing.any():
            obs, reward, terminated, truncated, _ = envs.step(self.model.predict(obs, deterministic=True)[0])
            returns += reward * playing
            playing &= ~(terminated | truncated)
        self.result["evaluating"] += time.perf_counter() - start
        if returns.mean() >= self.score:
            self.result["steps"] = self.num_timesteps
        return self.result["steps"] is None


def make_envs(env_id: str, count: int, seed: int):
    if not env_id.startswith("ALE/"):
        return make_vec_env(env_id, count, seed)
    kwargs = {"frameskip": 1, "repeat_action_probability": 0.0}
    return VecFrameStack(make_atari_env(f"ale_py:{env_id}", count, seed, env_kwargs=kwargs), 4)


def main(library: str, threads: int, seed: int, settings: dict, lap=None, until=None, device="cpu") -> None:
    torch.set_num_threads(threads)
    algorithm = getattr(importlib.import_module(library), settings.pop("algorithm"))
    env_id, steps = settings.pop("env_id"), settings.pop("steps")
    envs = make_envs(env_id, settings.pop("num_envs", 1), seed)
    if deviation := settings.pop("noise", None):
        zeros = np.zeros(envs.action_space.shape)
        settings["action_noise"] = NormalActionNoise(zeros, zeros + deviation)
    policy = "CnnPolicy" if env_id.startswith("ALE/") else "MlpPolicy"
    callback = Laps(lap) if lap else UntilScore(env_id, *until)
    algorithm(policy, envs, seed=seed, device=device, **settings).learn(steps, callback)
    print(json.dumps(callback.result))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
