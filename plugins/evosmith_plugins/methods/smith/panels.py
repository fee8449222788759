"""SMITH in the report."""

from typing import TYPE_CHECKING

from attrs import frozen

from evosmith import Archive
from evosmith_kit import has_measure, plot_measures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen
class Difficulty:
    """SMITH's curriculum: the rated difficulty of each attempted task, and the level that was admitted."""

    def draw(self, run: Archive, seed: int, figure: "Figure") -> None:
        if not has_measure(run, seed, "curriculum_level"):
            return
        rating = run.notes(seed)["curriculum"]["difficulty"]
        axes = figure.subplots()
        plot_measures(axes, run, seed, {"curriculum_level": "admitted level"})
        tried = [(closed.number, outcome) for closed in run.history(seed).rounds for outcome in closed.outcomes]
        tried = [(number, outcome) for number, outcome in tried if outcome.score is not None]
        for solved, label, marker, colour in ((True, "solved", "^", "C2"), (False, "failed", "x", "C5")):
            points = [(number, rating[o.task]) for number, o in tried if (o.score == 1) == solved]
            rounds, levels = [x for x, _ in points], [y for _, y in points]
            axes.scatter(rounds, levels, marker=marker, color=colour, label=label, zorder=3)
        axes.set(ylabel="Difficulty", ylim=(0, axes.get_ylim()[1] + 0.5))
        figure.legend(loc="outside right center")


@frozen
class MemoryMix:
    """SMITH's retrievals: the share from the starting library (semantic) and from what was learned (episodic)."""

    def draw(self, run: Archive, seed: int, figure: "Figure") -> None:
        if has_measure(run, seed, "semantic_share"):
            axes = figure.subplots()
            plot_measures(axes, run, seed, {"semantic_share": "semantic", "episodic_share": "episodic"}, 100)
            axes.set(ylabel="Retrievals (%)", ylim=(-3, 103))
