"""For panels: charts of what a method recorded with `ctx.measure`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from evosmith import Archive

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_measures(axes: "Axes", run: Archive, seed: int, labels: Mapping[str, str], scale: float = 1) -> None:
    """Draws measures against the round, times `scale`. `labels` holds each measure's label by its name."""
    from matplotlib.ticker import MaxNLocator

    for name, label in labels.items():
        rows = run.sql("SELECT round, value FROM measures WHERE seed = ? AND name = ? ORDER BY round", [seed, name])
        axes.plot([row["round"] for row in rows], [scale * row["value"] for row in rows], marker="o", label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlabel("Round")
    if len(labels) > 1:
        axes.legend()


def has_measure(run: Archive, seed: int, name: str) -> bool:
    """Whether that seed of the run recorded the measure `name`."""
    return bool(run.sql("FROM measures WHERE seed = ? AND name = ? LIMIT 1", [seed, name]))
