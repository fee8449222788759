"""One self-contained HTML page for a run or a comparison, to which plugins add panels."""

from evosmith import Kind, Offer, hookimpl, hookspec
from evosmith_plugins.cli.report.command import Report
from evosmith_plugins.cli.report.panels import Panel, draws_on_any_run


@hookspec
def evosmith_panels() -> Offer:
    """Offer panels for the report."""
    raise NotImplementedError


@hookimpl
def evosmith_kinds() -> list[Kind]:
    return [Kind("panel", Panel, evosmith_panels, (draws_on_any_run,))]


@hookimpl
def evosmith_commands() -> Offer:
    return {"report": Report}
