"""Taking a library out: as files, or as an MCP server."""

from evosmith import Kind, Offer, hookimpl, hookspec
from evosmith_plugins.cli.export.command import Export
from evosmith_plugins.cli.export.exporters import AgentSkills, Exporter, exporter_checks
from evosmith_plugins.cli.export.package import PythonPackage
from evosmith_plugins.cli.export.serve import Serve


@hookspec
def evosmith_exporters() -> Offer:
    """Offer formats for `evosmith export`."""
    raise NotImplementedError


@hookimpl
def evosmith_kinds() -> list[Kind]:
    return [Kind("exporter", Exporter, evosmith_exporters, exporter_checks)]


@hookimpl(specname="evosmith_exporters")
def offer_exporters() -> Offer:
    return {"skills": AgentSkills, "python": PythonPackage}


@hookimpl
def evosmith_commands() -> Offer:
    return {"export": Export, "serve": Serve}
