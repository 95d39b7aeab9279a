"""Images: Atari, rendered frames, and the replay that stores each frame once."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from helpers import same, tiny, train

from hrl_lightning.agents import DQN
from hrl_lightning.data.frames import FrameReplay
from hrl_lightning.data.replay import Replay
from hrl_lightning.data.rollout import Rollout
from hrl_lightning.envs.factory import EnvFactory
from hrl_lightning.envs.pixels import FrameDifference
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.networks.trunk import NetworkOptions, Trunk


@pytest.mark.parametrize(("stack", "streams", "capacity"), [(4, 1, 5), (4, 3, 31), (2, 2, 2), (1, 2, 9), (9, 2, 500)])
def test_the_frame_replay_equals_a_plain_one(stack, streams, capacity):
    factory = EnvFactory("toys:Film-v0", {}, [{"gymnasium.wrappers.FrameStackObservation": {"stack_size": stack}}])
    rollout = Rollout(factory.make_vector(streams), factory.inspect()[0], 0)
    example = rollout.blank_step()._asdict()
    plain, shared = Replay(capacity, example, streams), FrameReplay(capacity, example, streams, "", stack)
    rollout.reset(range(streams))
    for time in range(60):
        rollout.begin(lambda obs, state: (np.zeros((streams, 1), int), state))
        step = rollout.finish()[0]._asdict()
        for replay in (plain, shared):
            replay.add(step)
            if time % 17 == 0:
                replay.end_episodes()
        if time % 17 == 0:
            rollout.reset(range(time, time + streams))
            saved, shared = shared.state_dict(), FrameReplay(capacity, example, streams, "", stack)
            shared.load_state_dict(saved)
        rows = np.arange(plain.added - len(plain), plain.added)
        assert same(shared.segments(rows, 3), plain.segments(rows, 3))
    assert len(shared.state_dict()["first"]["rows"]) <= (capacity + stack * streams) / 2 + streams


def test_a_million_atari_steps_take_about_7_gb():
    agent = train(
        tiny(
            DQN,
            env_id="ALE/Pong-v5",
            env_kwargs={"max_episode_steps": 1},
            env_wrappers=[{"gymnasium.wrappers.ClipReward": {"max_reward": 1}}],
            total_steps=2,
            eval_episodes=1,
        )
    )
    assert 7.0e9 < agent.replay.nbytes / agent.replay.capacity * 1e6 < 7.4e9
    assert agent.clip_rewards


def test_a_lost_life_stops_returns_but_not_the_episode_and_logs_keep_raw_scores():
    agent = train(tiny(DQN, env_id="toys:Film-v0", num_envs=1, clip_rewards=True, log_every=1))
    steps = agent.steps_from(np.arange(200))
    assert set(steps.reward[:, 0].tolist()) == {0, 1}
    assert steps.terminated[steps.reward[:, 0] == 1].all()
    assert (agent.replay.segments(np.arange(200), 5).valid.sum(1) <= 3).all()
    lengths = agent.logger.column("train/length")
    assert agent.logger.column("train/return") == [length // 3 * 5 for length in lengths]
    assert max(lengths) > 6


@pytest.mark.parametrize("env_id", ["ALE/Breakout-v5", "BreakoutNoFrameskip-v4", "ale_py:ALE/Breakout"])
@pytest.mark.filterwarnings("ignore:.*Using the latest versioned")
def test_atari_is_preprocessed_once_whatever_its_name(env_id):
    env = EnvFactory(env_id, {}, []).make()
    obs, start = env.reset(seed=0)
    assert (obs.shape, obs.dtype) == ((4, 84, 84), np.uint8)
    assert env.unwrapped.ale.getFloat("repeat_action_probability") == 0
    assert 1 <= start["episode_frame_number"] <= 30
    infos, over = [], False
    while not over:
        *_, over, _, info = env.step(1)
        infos.append(info)
    assert infos[9]["episode_frame_number"] == start["episode_frame_number"] + 40
    assert sum(info["life_lost"] for info in infos) == start["lives"] == 5


def test_pixel_cartpole_sees_the_change_between_successive_frames():
    env = FrameDifference(gymnasium.make("CartPole-v1", render_mode="rgb_array"), (400, 600))
    for _ in range(2):
        assert not env.reset(seed=0)[0].any()
        for _ in range(4):
            before, obs = env.render() @ [0.299, 0.587, 0.114], env.step(1)[0]
            assert np.abs(obs - (env.render() @ [0.299, 0.587, 0.114] - before) / 2).max() < 1.5
        assert obs.min() < -50 < 50 < obs.max()


@pytest.mark.parametrize(
    ("shape", "axes"), [((40, 36, 3), (2, 0, 1)), ((3, 40, 36), (0, 1, 2)), ((20, 20, 12), (2, 0, 1))]
)
def test_an_image_reaches_its_convolutions_as_channels_of_a_height_and_width(shape, axes):
    spaces = Spaces(Box(0, 255, shape, np.uint8), Discrete(2))
    trunk, seen = Trunk(spaces.parts, NetworkOptions()), []
    trunk.convolutions[0][0].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    image = spaces.observation.sample()
    assert trunk(torch.tensor(spaces.encode(image))).shape == (1, 512)
    assert seen[0][0].numpy() == pytest.approx(image.transpose(axes) / 255)
