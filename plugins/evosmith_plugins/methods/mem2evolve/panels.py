"""Mem²Evolve in the report."""

from typing import TYPE_CHECKING

from attrs import frozen

from evosmith import Archive
from evosmith_kit import has_measure, plot_measures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen
class FirstPass:
    """Mem²Evolve's new tools: how many passed their tests at once, and the repairs that they took."""

    def draw(self, run: Archive, seed: int, figure: "Figure") -> None:
        if has_measure(run, seed, "first_pass_rate"):
            passes, repairs = figure.subplots(1, 2)
            plot_measures(passes, run, seed, {"first_pass_rate": ""}, 100)
            plot_measures(repairs, run, seed, {"repair_rounds": ""})
            passes.set(ylabel="First-pass rate (%)", ylim=(-3, 103))
            repairs.set(ylabel="Repair rounds per tool", ylim=(-0.05, repairs.get_ylim()[1] + 1))
