"""The report's figures, as SVG."""

import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from statistics import fmean
from typing import TYPE_CHECKING, Any

from evosmith import History, Variant
from evosmith_plugins.cli.output import one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Gap = tuple[str, float, tuple[float, float]]
"""A label, a difference and its interval."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333"]
MARKERS = "osD^vP*"


def style() -> AbstractContextManager[None]:
    import matplotlib
    from cycler import cycler

    settings: dict[Any, Any] = {
        "svg.fonttype": "none",
        "svg.hashsalt": "evosmith",
        "text.parse_math": False,  # A name with dollar signs in it stays a name.
        "font.family": "sans-serif",
        "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.prop_cycle": cycler(color=COLOURS),
        "legend.frameon": False,
        "lines.linewidth": 1.4,
        "lines.markersize": 4.5,
    }
    return matplotlib.rc_context(settings)


def new_figure(height: float = 2.7) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((7.0, height), layout="constrained")


def as_svg(figure: "Figure") -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def differences(gaps: Sequence[Gap]) -> str:
    figure = new_figure(0.75 + 0.3 * len(gaps))
    axes = figure.subplots()
    axes.axvline(0, color="#999999", linewidth=0.8, linestyle="--")
    for row, (_, value, (low, high)) in enumerate(gaps):
        colour = COLOURS[2] if low > 0 else COLOURS[5] if high < 0 else "#666666"
        axes.errorbar(
            100 * value, row, xerr=[[100 * (value - low)], [100 * (high - value)]], fmt="o", color=colour, capsize=3
        )
    axes.set_yticks(range(len(gaps)), [one_line(label, 48) for label, _, _ in gaps])
    axes.set(xlabel="Difference in score (points)", ylim=(len(gaps) - 0.5, -0.5))
    return as_svg(figure)


def score_against_cost(variants: Sequence[Variant], seeds: int) -> str:
    figure = new_figure()
    axes = figure.subplots()
    for number, variant in enumerate(variants):
        if score := variant.score:
            bars = [[100 * (score.mean - score.interval[0])], [100 * (score.interval[1] - score.mean)]]
            x = variant.costs.total.tokens / seeds / 1000
            axes.errorbar(
                x, 100 * score.mean, bars, linestyle="", capsize=3, elinewidth=0.8, **_look(number, variant.name)
            )
    axes.set(xlabel="Tokens for learning and solving (thousands, per seed)", ylabel="Score (%)", ylim=(-3, 103))
    axes.set_xlim(left=0)
    _legend(figure)
    return as_svg(figure)


def learning_curves(histories: Mapping[str, Sequence[History]]) -> str:
    """Each seed is a thin line. A point is a round: its batch's score, and the size of the library that it used."""
    from matplotlib.ticker import MaxNLocator

    figure = new_figure()
    scores, sizes = figure.subplots(1, 2, sharex=True)
    for number, (name, seeds) in enumerate(histories.items()):
        for place, history in enumerate(seeds):
            done, points = 0, []
            for closed in history.rounds:
                done += len(closed.outcomes)
                if scored := [outcome.score for outcome in closed.outcomes if outcome.score is not None]:
                    points.append((done, 100 * fmean(scored), len(history.libraries[closed.library])))
            if points:
                x, score, size = zip(*points, strict=True)
                look = _look(number, name) | {
                    "linewidth": 1.4 if len(seeds) == 1 else 0.9,
                    "markevery": len(x) // 25 + 1,
                }
                scores.plot(x, score, **look | {"label": None if place else look["label"]})
                sizes.plot(x, size, **look | {"label": None})
    scores.set(xlabel="Training attempts", ylabel="Score on the batch (%)", ylim=(-3, 103))
    sizes.set(xlabel="Training attempts", ylabel="Assets in the library")
    for axis in (sizes.xaxis, sizes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _legend(figure)
    return as_svg(figure)


def _look(number: int, name: str) -> dict[str, Any]:
    """A variant looks the same in every figure. Matplotlib would hide a label that starts with an underscore."""
    marker = MARKERS[(number + number // len(COLOURS)) % len(MARKERS)]
    return {"color": COLOURS[number % len(COLOURS)], "marker": marker, "label": f" {one_line(name, 32)}"}


def _legend(figure: "Figure") -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside right center")
