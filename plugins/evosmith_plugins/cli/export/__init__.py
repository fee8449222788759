"""Taking a library out: as files, or as an MCP server."""

from evosmith import Kind, Offer, hookimpl
from evosmith_kit import Exporter
from evosmith_kit.kinds import evosmith_exporters
from evosmith_plugins.cli.export.command import Export
from evosmith_plugins.cli.export.exporters import AgentSkills, exporter_checks
from evosmith_plugins.cli.export.package import PythonPackage
from evosmith_plugins.cli.export.serve import Serve


@hookimpl
def evosmith_kinds() -> list[Kind]:
    return [Kind("exporter", Exporter, evosmith_exporters, exporter_checks)]


@hookimpl(specname="evosmith_exporters")
def offer_exporters() -> Offer:
    return {"skills": AgentSkills, "python": PythonPackage}


@hookimpl
def evosmith_commands() -> Offer:
    return {"export": Export, "serve": Serve}
