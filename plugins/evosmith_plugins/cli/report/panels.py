"""Charts that plugins add."""

import inspect
from collections.abc import Iterator, Sequence
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import evosmith
from evosmith import Archive, LearnerContext, Offered
from evosmith_kit import Panel
from evosmith_plugins.cli.report.charts import as_svg, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def drawn(panels: Sequence[Offered], run: Archive, seed: int) -> Iterator[dict[str, str]]:
    for offered in panels:
        figure = new_figure()
        try:
            offered.value().draw(run, seed, figure)
            if _shows_something(figure):
                yield {"caption": inspect.getdoc(offered.value) or offered.name, "svg": as_svg(figure)}
        except Exception as error:  # A plugin's fault must not cost the report.
            yield {"caption": f"The panel {offered.name} could not be drawn: {error!r}", "svg": ""}


def _shows_something(figure: "Figure") -> bool:
    """Axes and labels alone do not count, nor a line without points or a bar without height."""
    import numpy as np
    from matplotlib.patches import Rectangle

    marks: list[object] = [*figure.images, *figure.lines, *figure.patches]
    for axes in figure.axes:
        marks += [*axes.images, *axes.tables, *axes.texts]
        marks += [line for line in axes.lines if len(line.get_path())]
        marks += [bar for bar in axes.patches if not isinstance(bar, Rectangle) or bar.get_width() * bar.get_height()]
        marks += [points for points in axes.collections if points.get_paths() and np.size(points.get_offsets())]
    return bool(marks) or bool(figure.texts and not figure.axes)


def draws_on_any_run(panel: Panel, ctx: LearnerContext) -> None:
    """A report offers every panel every run, also one that has nothing of its method."""
    config = {"preset": "baseline", "planner": "direct", "sandbox": "monty"}
    with TemporaryDirectory() as store:
        evosmith.run(config, tasks=[("One?", "1")], set={"tasks.split.test": 1}, model="scripted", store=store)
        with evosmith.open_run(store=store) as run:
            panel.draw(run, 0, new_figure())
