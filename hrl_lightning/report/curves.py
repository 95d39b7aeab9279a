"""Learning curves, and the table that compares runs."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from hrl_lightning.report.intervals import bootstrap, interquartile_mean
from hrl_lightning.report.runs import Group, differing

_AXIS_LABELS = {"steps": "Environment steps", "episodes": "Training episodes", "time": "Seconds"}


def usual_metrics(groups: list[Group]) -> list[str]:
    """The scores, and each critic's mean Q."""
    logged = set().union(*(group.metrics for group in groups))
    scores = [name for name in ("eval/success", "eval/return", "train/return") if name in logged]
    return scores + sorted(name for name in logged if name.endswith(("/q", "/value")))


def curve(groups: list[Group], metric: str, axis: str) -> Figure:
    """For each group, the interquartile mean of its seeds, in its 95% interval."""
    figure = Figure((7, 4.2 + 0.2 * len(groups)), layout="constrained")
    axes = figure.subplots()
    for number, group in enumerate(groups):
        places, values = group.curves(metric, axis)
        if not places.size:
            continue
        colour, seeds = f"C{number}", values.shape[1]
        label = f"{group.label} ({seeds} seed{'s' * (seeds > 1)})"
        axes.plot(places, interquartile_mean(values), color=colour, label=label, marker="o" if len(places) < 20 else "")
        if seeds > 1:
            low, high = bootstrap(values, interquartile_mean)
            axes.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0 if len(places) > 1 else 4)
    axes.set(xlabel=_AXIS_LABELS[axis], ylabel=metric)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    if axes.lines:
        figure.legend(loc="outside lower center", frameon=False)
    return figure


def table(groups: list[Group], metrics: list[str]) -> str:
    """Markdown, with a column for each group. A metric's cell is its last value that every seed has reached."""
    rows = [["", *(group.label for group in groups)], ["---"] * (len(groups) + 1)]
    rows.append(["Seeds", *(str(len(group.folders)) for group in groups)])
    rows += [[name, *(_last(group, name) for group in groups)] for name in ("env_steps", "time/elapsed", *metrics)]
    rows += [[name, *(str(group.options.get(name, "")) for group in groups)] for name in differing(groups)]
    return "".join(f"| {' | '.join(' '.join(cell.split()) for cell in row)} |\n" for row in rows)


def _last(group: Group, metric: str) -> str:
    places, values = group.curves(metric)
    if not places.size:
        return ""
    text = _number(interquartile_mean(values[-1]))
    if not np.ptp(values[-1]):
        return text
    low, high = bootstrap(values[-1], interquartile_mean)
    return f"{text} ({_number(low)} to {_number(high)})"


def _number(value: np.ndarray) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
