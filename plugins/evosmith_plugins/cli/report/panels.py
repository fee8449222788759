"""Charts that plugins add."""

import inspect
from collections.abc import Iterator, Sequence
from tempfile import TemporaryDirectory

import evosmith
from evosmith import Archive, LearnerContext, Offered
from evosmith_kit import Panel
from evosmith_plugins.cli.report.charts import as_svg, new_figure


def drawn(panels: Sequence[Offered], run: Archive, seed: int) -> Iterator[dict[str, str]]:
    for offered in panels:
        figure = new_figure()
        try:
            offered.value().draw(run, seed, figure)
            if figure.axes:
                yield {"caption": inspect.getdoc(offered.value) or offered.name, "svg": as_svg(figure)}
        except Exception as error:  # A plugin's fault must not cost the report.
            yield {"caption": f"The panel {offered.name} could not be drawn: {error!r}", "svg": ""}


def draws_on_any_run(panel: Panel, ctx: LearnerContext) -> None:
    """A report offers every panel every run, also one that has nothing of its method."""
    config = {"preset": "baseline", "planner": "direct", "sandbox": "monty"}
    with TemporaryDirectory() as store:
        evosmith.run(config, tasks=[("One?", "1")], set={"tasks.split.test": 1}, model="scripted", store=store)
        with evosmith.open_run(store=store) as run:
            panel.draw(run, 0, new_figure())
