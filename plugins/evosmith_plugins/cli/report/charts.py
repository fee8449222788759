"""The report's figures, as SVG."""

import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from math import ceil
from statistics import fmean
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from evosmith import History, Variant
from evosmith_plugins.cli.output import one_line
from evosmith_plugins.cli.report.members import Member

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Gap = tuple[str, float, tuple[float, float]]
"""A label, a difference and its interval."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333"]
MARKERS = "osD^vP*"
BETTER, WORSE, UNCLEAR = COLOURS[2], COLOURS[5], "#666666"

# Inches. Two of our charts stand side by side, and one is still legible on a phone.
WIDTH, PANEL_WIDTH = 4.8, 7.0


def style() -> AbstractContextManager[None]:
    import matplotlib
    from cycler import cycler

    settings: dict[Any, Any] = {
        "svg.fonttype": "none",
        "svg.hashsalt": "evosmith",
        "text.parse_math": False,  # A name with dollar signs in it stays a name.
        "font.family": "sans-serif",
        "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.prop_cycle": cycler(color=COLOURS),
        "legend.frameon": False,
        "lines.linewidth": 1.4,
        "lines.markersize": 4.5,
    }
    return matplotlib.rc_context(settings)


def new_figure(height: float = 2.7, width: float = PANEL_WIDTH) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def as_svg(figure: "Figure") -> str:
    text = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def differences(gaps: Sequence[Gap]) -> str:
    labels = ["\n".join(wrap(one_line(label, 72), 26)) for label, _, _ in gaps]
    lines = max(label.count("\n") + 1 for label in labels)
    figure = new_figure(0.75 + (0.15 + 0.17 * lines) * len(gaps), WIDTH)
    axes = figure.subplots()
    axes.axvline(0, color="#999999", linewidth=0.8, linestyle="--")
    for row, (_, value, (low, high)) in enumerate(gaps):
        colour = UNCLEAR
        if low > 0:
            colour = BETTER
        elif high < 0:
            colour = WORSE
        axes.errorbar(100 * value, row, xerr=_bars(value, (low, high)), fmt="o", color=colour, capsize=3)
    axes.set_yticks(range(len(gaps)), labels)
    axes.set(xlabel="Difference in score (points)", ylim=(len(gaps) - 0.5, -0.5))
    return as_svg(figure)


def score_against_cost(variants: Sequence[Variant], seeds: int) -> str | None:
    """The cost is in dollars if every variant has a price, since their models may differ."""
    is_priced = all(variant.costs.total.usd for variant in variants if variant.score)
    figure = new_figure(2.6, WIDTH)
    axes = figure.subplots()
    for number, variant in enumerate(variants):
        score, total = variant.score, variant.costs.total
        if score and total.tokens:
            cost = (total.usd or 0) if is_priced else total.tokens / 1000
            look: dict[str, Any] = _look(number) | {"label": _label(variant.name), "linestyle": "", "elinewidth": 0.8}
            axes.errorbar(cost / seeds, 100 * score.mean, _bars(score.mean, score.interval), capsize=3, **look)
    unit = "dollars" if is_priced else "thousands of tokens"
    axes.set(xlabel=f"Cost of learning and solving, per seed ({unit})", ylabel="Score (%)", ylim=(-3, 103))
    axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
    return _with_legend(figure)


def training_scores(members: Sequence[Member], variants: Sequence[str]) -> str | None:
    """A method that judges itself has a dashed line, and the legend says so."""
    figure = new_figure(2.6, WIDTH)
    axes = figure.subplots()
    for member in members:
        label = _label(member.variant or "training score")
        look = _look(variants.index(member.variant))
        if member.own_judge:
            label += " (its own judgement)"
            look |= {"linestyle": "--", "markerfacecolor": "white"}
        _line(axes, _batch_scores(member.history), label, look)
    axes.set(xlabel="Training attempts", ylabel="Score on the round's tasks (%)", ylim=(-3, 103))
    return _with_legend(figure)


def library_growth(members: Sequence[Member], variants: Sequence[str]) -> str | None:
    from matplotlib.ticker import MaxNLocator
    from matplotlib.transforms import offset_copy

    figure = new_figure(2.6, WIDTH)
    axes = figure.subplots()
    if any(len(member.history.libraries) > 1 for member in members):
        for member in members:
            look = _look(variants.index(member.variant)) | {"drawstyle": "steps-post"}
            _line(axes, library_sizes(member.history), _label(member.variant or "library"), look)
    top = max(axes.get_ylim()[1], 1)
    # Sizes are whole numbers, so one variant's line would often hide another's. Each is moved by a hair.
    labels = list(dict.fromkeys(line.get_label() for line in axes.lines))
    for line in axes.lines:
        shift = (labels.index(line.get_label()) - (len(labels) - 1) / 2) * min(2, 7 / len(labels))
        line.set_transform(offset_copy(axes.transData, figure, shift, shift, units="points"))
    axes.set(xlabel="Training attempts", ylabel="Assets in the library", ylim=(-0.05 * top, 1.05 * top))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return _with_legend(figure)


def _batch_scores(history: History) -> list[tuple[int, float]]:
    attempts, points = 0, []
    for closed in history.rounds:
        attempts += len(closed.outcomes)
        if scores := [outcome.score for outcome in closed.outcomes if outcome.score is not None]:
            points.append((attempts, 100 * fmean(scores)))
    return points


def library_sizes(history: History) -> list[tuple[int, float]]:
    """The attempts so far and the library's size: at the start, and as each round left it."""
    if not history.rounds:
        return []
    attempts = 0
    points: list[tuple[int, float]] = [(0, len(history.start))]
    for closed in history.rounds:
        attempts += len(closed.outcomes)
        made = [proposal.library for proposal in closed.proposals if proposal.library]
        points.append((attempts, len(history.libraries[made[-1] if made else closed.library])))
    return points


def _line(axes: "Axes", points: Sequence[tuple[int, float]], label: str, look: dict[str, Any]) -> None:
    from matplotlib.ticker import MaxNLocator

    if points:
        x, y = zip(*points, strict=True)
        axes.plot(x, y, label=label, markevery=slice(None, None, -(len(x) // 25 + 1)), **look)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))


def _bars(value: float, interval: tuple[float, float]) -> list[list[float]]:
    return [[100 * max(value - interval[0], 0)], [100 * max(interval[1] - value, 0)]]


def _look(number: int) -> dict[str, Any]:
    """A variant looks the same in every figure."""
    marker = MARKERS[(number + number // len(COLOURS)) % len(MARKERS)]
    return {"color": COLOURS[number % len(COLOURS)], "marker": marker}


def _label(name: str) -> str:
    """Matplotlib would hide a label that starts with an underscore."""
    return f" {one_line(name, 40)}"


def _with_legend(figure: "Figure") -> str | None:
    """None if nothing was plotted. The legend has one entry for all of a variant's seeds."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if not entries:
        return None
    across = min(max(76 // (max(map(len, entries)) + 7), 1), 3)
    figure.set_figheight(figure.get_figheight() + 0.22 * ceil(len(entries) / across))
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=across)
    return as_svg(figure)
