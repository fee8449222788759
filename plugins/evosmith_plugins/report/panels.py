"""Charts that plugins add."""

import inspect
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from evosmith import Archive, Offered
from evosmith_plugins.report.charts import as_svg, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Panel(Protocol):
    """Draws one seed of a run on a Matplotlib figure. Its docstring is the caption. An empty figure is left out."""

    def draw(self, run: Archive, seed: int, figure: "Figure") -> None: ...


def drawn(panels: Sequence[Offered], run: Archive, seed: int) -> Iterator[dict[str, str]]:
    for offered in panels:
        figure = new_figure()
        try:
            offered.value().draw(run, seed, figure)
            if figure.axes:
                yield {"caption": inspect.getdoc(offered.value) or offered.name, "svg": as_svg(figure)}
        except Exception as error:  # A plugin's fault must not cost the report.
            yield {"caption": f"The panel {offered.name} could not be drawn: {error!r}", "svg": ""}
