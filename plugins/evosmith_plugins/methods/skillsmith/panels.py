"""SkillSmith in the report."""

from typing import TYPE_CHECKING

from attrs import frozen

from evosmith import Archive
from evosmith_plugins.methods.skillsmith.ecology import EcologyState

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 20


@frozen
class Interactions:
    """SkillSmith's ecology: each asset's utility, and each pair's interaction β. Blue is synergy, and red conflict."""

    def draw(self, run: Archive, seed: int, figure: "Figure") -> None:
        ecology = EcologyState(run.notes(seed).get("ecology", {}))
        assets = sorted((a for a in run.library(seed) if not a.pinned), key=ecology.utility, reverse=True)[:MOST_SHOWN]
        if not (ecology.state and assets):
            return
        figure.set_figheight(max(2.0, 1 + 0.22 * len(assets)))
        places = range(len(assets))
        utilities, matrix = figure.subplots(1, 2, sharey=True)
        utilities.barh(places, [ecology.utility(asset) for asset in assets], height=0.6)
        utilities.set_yticks(places, [f"{n + 1}. {_label(asset.name)}" for n, asset in enumerate(assets)])
        utilities.set(xlabel="Utility", xlim=(0, 1))
        betas = [[ecology.beta(a, b) for b in assets] for a in assets]
        reach = max(0.1, *(abs(beta) for row in betas for beta in row))
        cells = matrix.pcolormesh(places, places, betas, cmap="RdBu", vmin=-reach, vmax=reach, shading="nearest")
        matrix.set_xticks(places, [str(n + 1) for n in places])
        matrix.set_ylim(len(assets) - 0.5, -0.5)
        figure.colorbar(cells, label="β")


def _label(name: str) -> str:
    printable = "".join(filter(str.isprintable, name))
    return printable if len(printable) <= 30 else printable[:27] + "..."
