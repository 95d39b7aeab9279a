"""Tiny environments, each made to show one thing. Their ids are `toys:NAME-v0`."""

import dataclasses
import enum
import os
import random
import signal
from collections import deque
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium import spaces


class Toy(gymnasium.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Box(-1, 1, (1,))


class Constant(Toy):
    """Pays 1 a step and shows nothing. It ends by its time limit or, if asked, by termination."""

    def __init__(self, terminates=False, reward=1.0):
        self.terminates, self.reward = terminates, reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        return np.zeros(2, np.float32), self.reward, self.terminates, False, {}


class Counter(Toy):
    """Shows its episode's tag and step, pays the step's number, and lasts 3 to 8 steps; even lengths terminate."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tag, self.length, self.time = self.np_random.integers(10**6), self.np_random.integers(3, 9), 0
        return np.float32([self.tag / 2**20, 0]), {}

    def step(self, action):
        self.time += 1
        over, even = self.time == self.length, self.length % 2 == 0
        return (
            np.float32([self.tag / 2**20, self.time]),
            float(self.time),
            over and even,
            over and not even,
            {"is_success": np.True_} if even else {},
        )


class Aim(gymnasium.Env):
    """One step, paid for an action near a shown target, within lopsided bounds that it enforces."""

    action_space = spaces.Box(np.float32([0.1, -300]), np.float32([0.3, 100]))
    observation_space = spaces.Dict({"target": spaces.Box(-1, 1, (2,)), "flip": spaces.Discrete(2, start=5)})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        target = self.np_random.uniform(-0.7, 0.7, 2).astype(np.float32)
        self.obs = {"target": target, "flip": self.np_random.integers(5, 7)}
        return self.obs, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        scaled = (action - [0.2, -100]) / [0.1, 200]
        wanted = self.obs["target"] * (1 if self.obs["flip"] == 5 else -1)
        return self.obs, -float(np.abs(scaled - wanted).sum()), True, False, {}


class Line(Toy):
    """A point on a line, with no goal in its observation, that is paid for being near 3."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return np.float32([self.x, 0]), {}

    def step(self, action):
        self.x += 0.5 * float(action[0])
        return np.float32([self.x, action[0]]), -abs(self.x - 3), False, False, {}


Stage = enum.Enum("Stage", ["EASY", "HARD"])


class Span(NamedTuple):
    low: float
    high: float


@dataclasses.dataclass(slots=True)
class Curriculum:
    stage: Stage = Stage.EASY
    span: Span = dataclasses.field(default_factory=lambda: Span(0.0, 0.0))


class Remembering(Toy):
    """Deterministic, with state that outlives episodes, generators of its own and a part that cannot be copied."""

    def __init__(self):
        self.episodes, self.recent, self.tally = 0, deque(maxlen=3), {}
        self.curriculum, self.drift = Curriculum(), torch.zeros(())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.legacy, self.stdlib = np.random.RandomState(seed), random.Random(seed)
            self.generator = torch.Generator().manual_seed(seed)
        self.episodes += 1
        if self.episodes == 2:
            self.curriculum.stage = Stage.HARD
        self.curriculum.span = Span(self.curriculum.span.high, self.curriculum.span.high + self.curriculum.stage.value)
        self.drift = self.drift + torch.rand((), generator=self.generator)
        self.simulator = self._simulate(
            self.np_random.normal()
            + self.legacy.rand()
            + self.stdlib.random()
            + self.curriculum.span.low / 50
            + self.drift.item() / 50
        )
        return np.float32([next(self.simulator), np.sin(self.episodes)]), {}

    def _simulate(self, x):
        while True:
            x = 0.9 * x + (yield x)

    def step(self, action):
        x = self.simulator.send(float(action[0]))
        self.recent.append(x)
        self.tally[x > 0] = self.tally.get(x > 0, 0) + 1
        return np.float32([x, np.sin(self.episodes + self.tally[x > 0])]), -abs(sum(self.recent)), False, False, {}


class Unrepeatable(Counter):
    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, reward + random.SystemRandom().random(), *rest

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=random.SystemRandom().randrange(2**31))


class Faulty(Line):
    """At the step that TOY_FAULT names, as `step:SIGTERM` or `step:nan`, signals its process or pays NaN."""

    steps = 0

    def step(self, action):
        obs, reward, *rest = super().step(action)
        self.steps += 1
        step, _, fault = os.environ.get("TOY_FAULT", "0:").partition(":")
        on_rank = os.environ.get("TOY_RANK") == os.environ.get("LOCAL_RANK")
        if self.steps == int(step) and on_rank and not Path("faulted").exists():
            Path("faulted").touch()  # Once, not in each environment and each resume.
            if fault == "nan":
                reward = np.nan
            else:
                os.kill(os.getpid(), signal.Signals[fault])
        return obs, reward, *rest


class Choose(gymnasium.Env):
    """One step, paid for the action that a cue names. The cue is shown in a space of the given kind."""

    action_space = spaces.Discrete(2, start=-1)

    def __init__(self, kind="one-hot"):
        picture = spaces.Box(0, 255, (36, 40, 3), np.uint8)
        stripes = [np.indices(picture.shape)[axis].astype(np.uint8) // 8 % 2 * 255 for axis in (0, 1)]
        self.observation_space, self.cues = {
            "discrete": (spaces.Discrete(2, start=3), [3, 4]),
            "one-hot": (spaces.Box(0, 1, (2,)), np.eye(2, dtype=np.float32)),
            "image": (picture, stripes),
            "dictionary": (
                spaces.Dict({"eye": picture, "more": spaces.Tuple([spaces.MultiBinary(2), spaces.Discrete(3)])}),
                [{"eye": cue, "more": (np.ones(2, np.int8), 2)} for cue in stripes],
            ),
        }[kind]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.cues[self.cue], {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.cues[self.cue], float(action + 1 == self.cue), True, False, {}


class Film(Counter):
    """Counter as a picture, which is noise. Every third step costs a life and pays 5."""

    observation_space = spaces.Box(0, 255, (36, 36), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.integers(256, size=(36, 36), dtype=np.uint8), {}

    def step(self, action):
        _, _, terminated, truncated, _ = super().step(action)
        lost, picture = self.time % 3 == 0, self.np_random.integers(256, size=(36, 36), dtype=np.uint8)
        return picture, 5.0 * lost, terminated, truncated, {"life_lost": lost}


class ThreeActions(gymnasium.ActionWrapper):
    """Cuts a box's diagonal in three, so that DQN can play the continuous toys."""

    def __init__(self, env):
        super().__init__(env)
        self.action_space = spaces.Discrete(3)

    def action(self, action):
        box = self.env.action_space
        return np.linspace(box.low, box.high, 3, dtype=box.dtype)[action]


for toy, limit in {
    Choose: None,
    Film: None,
    Constant: 5,
    Counter: None,
    Aim: None,
    Line: 20,
    Remembering: 7,
    Unrepeatable: None,
    Faulty: 20,
}.items():
    gymnasium.register(f"{toy.__name__}-v0", toy, max_episode_steps=limit)
