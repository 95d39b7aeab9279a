"""Plays recorded episodes again in an environment that renders, into a file or a window."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import imageio.v2 as imageio
import numpy as np

from hrl_lightning.agents import Agent
from hrl_lightning.data.recording import Episode
from hrl_lightning.errors import ConfigError, RunError
from hrl_lightning.report.palette import SUBGOAL, option_colour, rgb
from hrl_lightning.report.pictures import sets_subgoals_on_map
from hrl_lightning.training.files import draft

FORMATS = (".mp4", ".gif")
BANNER_HEIGHT, LEAST_WIDTH = 32, 320


class Film:
    """An agent's environment, rendering. Making one proves that it can."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.factory = agent, agent.factory.with_kwargs({"render_mode": "rgb_array"})
        name = agent.factory.env_id
        with closing(agent.factory.make()) as env:
            if "rgb_array" not in env.metadata.get("render_modes", []):
                raise ConfigError(f"{name} draws no pictures: it has no render_mode rgb_array.")
        with closing(self.factory.make()) as env:
            self.fps = env.metadata.get("render_fps", 30)
            try:
                env.reset(seed=0)
                env.render()
            except Exception as error:  # Each graphics library fails in its own way.
                advice = (
                    "Without a display, install Mesa (apt install libegl1 libgl1-mesa-dri) and set MUJOCO_GL=egl."
                    if hasattr(env.unwrapped, "mujoco_renderer")
                    else "Install the renderer that it names."
                )
                raise RunError(f"{name} cannot render: {str(error).rstrip('.')}. {advice}") from error

    def frames(self, episodes: list[Episode]) -> Iterator[np.ndarray]:
        options = self.factory.evaluation_options(self.agent.eval_goal)
        for episode in episodes:
            with closing(self.factory.make()) as env:
                env.reset(seed=episode.seed, options=options)
                yield from self._replay(env, episode)

    def _replay(self, env: Any, episode: Episode) -> Iterator[np.ndarray]:
        details, view = self.agent.explain(episode), getattr(env.unwrapped, "top_view", None)
        actions, total = self.agent.spaces.decode(episode.action), 0.0
        for time in range(len(actions) + 1):
            frame, step = np.array(env.render()), min(time, len(actions) - 1)
            text, colour = f"step {time}  return {total:.1f}", "#202020"
            if "options" in details:
                text, colour = f"option {details['options'][step]}  {text}", option_colour(details["options"][step])
            if view and sets_subgoals_on_map(self.agent):
                body, target = view.pixel(episode.obs[time]), view.pixel(details["subgoals"][step])
                cv2.line(frame, body, target, rgb(SUBGOAL), 1, cv2.LINE_AA)
                cv2.circle(frame, target, 5, rgb(SUBGOAL), cv2.FILLED, cv2.LINE_AA)
            elif "subgoals" in details:
                text += "  subgoal " + " ".join(f"{value:.1f}" for value in details["subgoals"][step, :3])
            yield _captioned(frame, text, colour)
            if time < len(actions):
                reward = env.step(actions[time])[1]
                total += reward
                if not np.isclose(reward, episode.reward[time], atol=1e-4):
                    raise RunError(
                        f"{self.factory.env_id} does not repeat an episode from its seed and actions, so it cannot be "
                        "filmed. Draw its random numbers from self.np_random."
                    )


def _captioned(frame: np.ndarray, text: str, colour: str) -> np.ndarray:
    """Enlarged if it is small, under a banner, and with the even sides that H.264 needs."""
    zoom = -(-LEAST_WIDTH // frame.shape[1])
    frame = frame.repeat(zoom, 0).repeat(zoom, 1)
    banner = np.full((BANNER_HEIGHT, frame.shape[1], 3), rgb(colour), np.uint8)
    cv2.putText(banner, text, (8, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    frame = np.concatenate([banner, frame])
    return frame[: len(frame) // 2 * 2, : frame.shape[1] // 2 * 2]


def write(frames: Iterable[np.ndarray], path: Path, fps: float) -> None:
    settings: dict[str, Any] = {"fps": fps, "macro_block_size": 2}
    if path.suffix.lower() == ".gif":
        settings = {"duration": max(1000 / fps, 20), "loop": 0}  # Browsers slow down any shorter frame.
    with draft(path) as partial, imageio.get_writer(partial, **settings) as writer:
        for frame in frames:
            writer.append_data(frame)


class Window:
    """Making one proves that there is a display."""

    def __init__(self) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame  # After that, which it reads on import.

        self._pygame = pygame
        pygame.display.init()
        if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
            raise ConfigError("--window: there is no display. Record with --video FILE.mp4 instead.")

    def show(self, frames: Iterable[np.ndarray], fps: float) -> None:
        """Until the frames end or the window is closed."""
        pygame, clock = self._pygame, self._pygame.time.Clock()
        for frame in frames:
            pygame.display.init()  # An environment that draws with pygame quits it as it closes.
            screen = pygame.display.get_surface() or pygame.display.set_mode(frame.shape[1::-1])
            pygame.surfarray.blit_array(screen, frame.swapaxes(0, 1))
            pygame.display.flip()
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                break
            clock.tick(fps)
        pygame.display.quit()
