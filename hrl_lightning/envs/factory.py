"""Makes the vector environments that rollouts drive."""

import pkgutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers import FrameStackObservation, OrderEnforcing, RecordEpisodeStatistics, RecordVideo, TimeLimit

from hrl_lightning.envs import atari
from hrl_lightning.envs.journal import JournalledVectorEnv
from hrl_lightning.envs.spaces import Spaces
from hrl_lightning.errors import ConfigError, suggestion

Wrappers = list[str | dict[str, dict[str, Any]]]
_KEEP_OBSERVATIONS = (
    *(gymnasium.RewardWrapper, gymnasium.ActionWrapper),
    *(OrderEnforcing, RecordEpisodeStatistics, RecordVideo, TimeLimit),
)


@dataclass(frozen=True)
class EnvFactory:
    """An environment's id, arguments and wrappers."""

    env_id: str
    kwargs: dict[str, Any]
    wrappers: Wrappers

    @property
    def is_atari(self) -> bool:
        return atari.is_game(self.env_id)

    def with_kwargs(self, kwargs: dict[str, Any]) -> EnvFactory:
        return replace(self, kwargs=self.kwargs | kwargs)

    def make(self) -> gymnasium.Env[Any, Any]:
        if self.is_atari and "AtariPreprocessing" in str(self.wrappers):
            raise ConfigError("model.env_wrappers: Atari games are preprocessed already. Remove AtariPreprocessing.")
        make: Any = atari.make_game if self.is_atari else gymnasium.make
        try:
            env = make(self.env_id, **{"disable_env_checker": True} | self.kwargs)
        except gymnasium.error.UnregisteredEnv as error:
            hint = suggestion(self.env_id.rpartition(":")[2], gymnasium.registry)
            raise ConfigError(
                f"model.env_id: cannot make {self.env_id!r}, which is not registered.{hint} "
                "For one of your own, name its module too: my_module:MyEnv-v0."
            ) from error
        except (gymnasium.error.Error, ImportError) as error:
            raise ConfigError(f"model.env_id: cannot make {self.env_id!r}. {error}") from error
        except (TypeError, ValueError, KeyError) as error:
            reason = str(error).partition(" was raised from")[0]
            raise ConfigError(f"model.env_kwargs: {self.env_id} refuses {self.kwargs}: {reason}") from error
        for entry in self.wrappers:
            for name, kwargs in ({entry: {}} if isinstance(entry, str) else entry).items():
                try:
                    env = pkgutil.resolve_name(name)(env, **kwargs)
                except (ImportError, AttributeError, TypeError, ValueError, AssertionError) as error:
                    raise ConfigError(f"model.env_wrappers: cannot apply {name}: {error}") from error
        return env

    def inspect(self, goal: Sequence[float] | None = None) -> tuple[Spaces, Any]:
        """The environment's spaces and its `compute_reward`, if it has one. Checks that `goal` can be set."""
        with closing(self.make()) as env:
            spaces = Spaces(env.observation_space, env.action_space)
            if goal is not None and not spaces.goal_size:
                raise ConfigError(
                    f"model.eval_goal: {self.env_id} has no desired_goal in its observations. If it takes a goal as "
                    "an argument, give that in model.env_kwargs."
                )
            if goal is not None and not (len(goal) == spaces.goal_size and _takes_goal(env, goal)):
                raise ConfigError(
                    f"model.eval_goal: {self.env_id} does not take {goal} in reset(options={{'goal': ...}}). "
                    f"Its goals have {spaces.goal_size} coordinates."
                )
            return spaces, env.get_wrapper_attr("compute_reward") if env.has_wrapper_attr("compute_reward") else None

    def evaluation_options(self, goal: Sequence[float] | None) -> dict[str, Any] | None:
        """What an evaluation passes to `reset`: this goal, or else the task's own if it has one."""
        if goal is None:
            with closing(self.make()) as env:
                goal = getattr(env.unwrapped, "evaluation_goal", None)
        return None if goal is None else {"goal": goal}

    def action_embeddings(self) -> Any:
        with closing(self.make()) as env:
            return env.get_wrapper_attr("action_embeddings") if env.has_wrapper_attr("action_embeddings") else None

    def frame_stack(self) -> int:
        """How many frames an observation holds, if it is known to share all but the newest with the one before."""
        with closing(self.make()) as env:
            while isinstance(env, _KEEP_OBSERVATIONS):
                env = env.env
            return env.stack_size if isinstance(env, FrameStackObservation) and env.padding_type == "reset" else 1

    def make_vector(self, count: int) -> VectorEnv:
        """`count` environments that have a `state_dict` and leave resets to the caller."""
        spec = gymnasium.registry.get(self.env_id.rpartition(":")[2])
        is_plain = not self.wrappers and "render_mode" not in self.kwargs
        if spec and str(spec.vector_entry_point).startswith("hrl_lightning.") and is_plain:
            return gymnasium.make_vec(spec.id, count, autoreset_mode=AutoresetMode.DISABLED, **self.kwargs)
        return JournalledVectorEnv(self.make, count)


def _takes_goal(env: gymnasium.Env[Any, Any], goal: Sequence[float]) -> bool:
    return np.allclose(env.unwrapped.reset(options={"goal": goal})[0]["desired_goal"], goal)
