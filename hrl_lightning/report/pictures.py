"""Pictures of a policy and its evaluation episodes."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from hrl_lightning.agents import HIRO, Agent, OptionCritic, Wolpertinger
from hrl_lightning.data.recording import Episode, Recorder
from hrl_lightning.envs import four_rooms, mazes, top_view
from hrl_lightning.report.palette import SUBGOAL, option_colour
from hrl_lightning.report.trajectories import arrays

EPISODES = 8
"""How many recorded episodes the pictures use."""
MOST_LINES = 8


def draw_all(agent: Agent, recorder: Recorder) -> Iterator[tuple[str, Figure]]:
    """Each picture that suits this agent and task, with its name."""
    episodes = recorder.episodes[:EPISODES]
    yield "returns", returns(recorder.returns)
    yield "episode", timeline(agent, episodes[0])
    with closing(agent.factory.make()) as env:
        task = env.unwrapped
    unwrapped = not agent.factory.wrappers  # A wrapper may move the coordinates that the maps rely on.
    if isinstance(maze := getattr(task, "maze", None), mazes.Maze) and unwrapped:
        yield "paths", paths(agent, episodes, maze)
    if isinstance(agent, OptionCritic) and isinstance(task, four_rooms.FourRoomsEnv) and unwrapped:
        yield "options", option_maps(agent, task.goal)
    if isinstance(agent, Wolpertinger):
        yield "proto_actions", proto_actions(agent, episodes)


def sets_subgoals_on_map(agent: Agent) -> bool:
    return isinstance(agent, HIRO) and agent.subgoal_dims[:2] == [0, 1] and not agent.factory.wrappers


def _figure(width: float, height: float, rows: int = 1, columns: int = 1, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def returns(values: np.ndarray) -> Figure:
    figure, [[axes]] = _figure(5, 3.5)
    rounded = values.astype(np.float32).astype(float)  # Alike but for rounding is alike.
    axes.hist(rounded, bins=21, edgecolor="white")  # An odd number centres the bar of returns that are all alike.
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(axis="y", integer=True)
    axes.axvline(values.mean(), color="black", linestyle="--")
    axes.set(xlabel="Return", ylabel="Episodes", title=f"{len(values)} episode(s), mean {values.mean():,.1f}")
    return figure


def timeline(agent: Agent, episode: Episode) -> Figure:
    """An episode's states, subgoals or options, actions and rewards, step by step."""
    named = arrays(agent, episode)
    shown: list[str] = [name for name in ("observations", "subgoals", "options", "actions", "rewards") if name in named]
    shown = [name for name in shown if name != "observations" or not agent.spaces.has_images]
    figure, grid = _figure(8, 0.6 + 1.5 * len(shown), len(shown), sharex=True)
    for name, axes in zip(shown, grid[:, 0], strict=True):
        values = named[name].reshape(len(named[name]), -1)
        if name == "observations" and values.shape[1] > 1 and (values.sum(1) == 1).all() and values.max() == 1:
            name, values = "one-hot state", values.argmax(1)[:, None]
        if name == "actions" and values.shape[1] > 3:  # As lines, they would be a tangle.
            image = axes.imshow(values.T, aspect="auto", cmap="coolwarm", interpolation="none")
            figure.colorbar(image, ax=axes, pad=0.01)
            axes.set_ylabel("action dimension")
            continue
        lines = axes.plot(values[:, :MOST_LINES], linewidth=1, drawstyle="steps-post", marker="." * (len(values) < 30))
        if len(lines) > 1:
            axes.legend(lines, range(len(lines)), loc="upper left", bbox_to_anchor=(1, 1), ncols=2, fontsize=6)
        axes.set_ylabel(name + (f"\n(first {MOST_LINES} of {values.shape[1]})" if values.shape[1] > MOST_LINES else ""))
        axes.locator_params(axis="y", integer=values.dtype.kind in "iu", nbins=4)
    grid[0, 0].set_title(f"Episode {episode.number}, return {episode.total_reward:,.1f}")
    grid[-1, 0].set_xlabel("Step")
    return figure


def paths(agent: Agent, episodes: list[Episode], maze: mazes.Maze) -> Figure:
    """Every episode's path over the maze, and an arrow for each subgoal of the first."""
    view, (figure, [[axes]]) = top_view.TopView(maze), _figure(5.5, 5.8)
    axes.imshow(view.background, extent=view.extent)
    for corner in maze.cells(mazes.BLOCK) - mazes.CELL / 2:
        axes.add_patch(Rectangle(corner, mazes.CELL, mazes.CELL, color="tab:red", alpha=0.3, label="Block, at first"))
    for episode in episodes:
        first = episode is episodes[0]
        axes.plot(*episode.obs[:, :2].T, color="saddlebrown", alpha=1 if first else 0.3, label="Path" if first else "")
    obs, goal = episodes[0].obs, episodes[0].obs[0, agent.spaces.desired][:2]
    axes.add_patch(Circle(tuple(goal), mazes.SUCCESS_DISTANCE, fill=False, color="tab:green"))
    axes.plot(*goal, "*", color="tab:green", markersize=14, label="Goal")
    if sets_subgoals_on_map(agent):
        targets = agent.explain(episodes[0])["subgoals"][:, :2]
        chosen = np.flatnonzero(np.diff(targets, axis=0, prepend=np.nan).any(1))
        starts, scale = obs[chosen, :2], {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.004}
        axes.quiver(*starts.T, *(targets[chosen] - starts).T, color=SUBGOAL, label="Subgoal", zorder=3, **scale)
    axes.set(xlim=view.extent[:2], ylim=view.extent[2:], title=f"{len(episodes)} episode(s)")
    figure.legend(loc="outside lower center", ncols=4)
    return figure


@torch.no_grad()
def option_maps(agent: OptionCritic, goal: int) -> Figure:
    """Each option's likeliest action, longer the likelier and coloured where the critic picks it; and its β."""
    count, (rows, columns) = agent.num_options, np.array(four_rooms.CELLS).T
    obs = agent.tensor(np.eye(len(rows), dtype=np.float32))
    features = agent.critic.trunk(obs)
    policies, picked = agent.all_policies(obs, features).exp().cpu().numpy(), agent.critic(obs).argmax(1).cpu().numpy()
    terminations = np.full((count, *four_rooms.GRID.shape), np.nan)
    terminations[:, rows, columns] = agent.terminations(features).T.cpu().numpy()

    figure, grid = _figure(2.8 * count + 1, 5.8, 2, count)
    for option, (above, below) in enumerate(grid.T):
        above.imshow(four_rooms.GRID == "#", cmap="Greys", vmax=1.5)
        policy = policies[:, option]
        down, right = (np.array(four_rooms.WAYS)[policy.argmax(1)] * policy.max(1, keepdims=True)).T
        colours = np.where(picked == option, option_colour(option), "#b0b0b0")
        scale = {"angles": "xy", "scale_units": "xy", "scale": 1.15, "pivot": "middle", "width": 0.011}
        above.quiver(columns, rows, right, down, color=colours, **scale)
        below.set_facecolor("#606060")
        image = below.imshow(terminations[option], vmin=0, vmax=1, cmap="Blues")
        for axes, what in ((above, "policy"), (below, "termination")):
            axes.plot(columns[goal], rows[goal], "*", color="gold", markeredgecolor="black", markersize=13)
            axes.set(xticks=[], yticks=[], title=f"Option {option}: {what}")
    figure.colorbar(image, ax=grid[1], label="β")
    return figure


def proto_actions(agent: Wolpertinger, episodes: list[Episode]) -> Figure:
    """What the actor proposed against what the critic picked, in the embedding's first dimensions."""
    details = [agent.explain(episode) for episode in episodes]
    proto, picked = (np.concatenate([each[name] for each in details]) for name in ("proto_actions", "action_points"))
    dims = min(proto.shape[1], 4)
    figure, [row] = _figure(3.2 * dims + 0.8, 3.8, 1, dims, sharex=True, sharey=True)
    for dim, axes in enumerate(row):
        axes.axline((picked[0, dim],) * 2, slope=1, color="lightgrey", zorder=0)
        axes.scatter(proto[:, dim], picked[:, dim], s=10, alpha=0.5)
        axes.set(xlabel="Proto-action", title=f"Dimension {dim}")
    row[0].set_ylabel("Action picked")
    return figure
