"""An environment of your own: a boat with inertia, which must come to rest at a buoy."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Boat(gymnasium.Env):
    def __init__(self, drag: float = 0.3) -> None:
        self.drag, plane = drag, spaces.Box(-np.inf, np.inf, (2,), np.float64)
        state = spaces.Box(-np.inf, np.inf, (4,), np.float64)
        self.observation_space = spaces.Dict(observation=state, achieved_goal=plane, desired_goal=plane)
        self.action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.velocity = np.zeros(2), np.zeros(2)
        self.buoy = self.np_random.uniform(-8, 8, 2)  # From np_random, so that a resume can repeat it.
        return self.observe(), {}

    def step(self, action):
        self.velocity = self.velocity + self.drag * (action - self.velocity)
        self.position = self.position + self.velocity
        distance = float(np.linalg.norm(self.position - self.buoy))
        return self.observe(), -distance, False, False, {"is_success": distance < 2}

    def observe(self):
        state = np.concatenate([self.position, self.velocity])
        return {"observation": state, "achieved_goal": self.position, "desired_goal": self.buoy}


gymnasium.register("Boat-v0", Boat, max_episode_steps=40)
