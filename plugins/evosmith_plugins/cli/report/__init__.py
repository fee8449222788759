"""One self-contained HTML page for a run or a comparison, to which plugins add panels."""

from evosmith import Kind, Offer, hookimpl
from evosmith_kit import Panel
from evosmith_kit.kinds import evosmith_panels
from evosmith_plugins.cli.report.command import Report
from evosmith_plugins.cli.report.panels import draws_on_any_run


@hookimpl
def evosmith_kinds() -> list[Kind]:
    return [Kind("panel", Panel, evosmith_panels, (draws_on_any_run,))]


@hookimpl
def evosmith_commands() -> Offer:
    return {"report": Report}
