"""What an exporter is, and the one for Agent Skills."""

import logging

from attrs import frozen

from evosmith import Asset, LearnerContext, Library, settle
from evosmith_kit import Exporter
from evosmith_kit.programs import statements
from evosmith_kit.tooling.scopes import globals_bound, outside_names
from evosmith_plugins.cli.folders import stays_inside
from evosmith_plugins.interchange.skills import skill_files

log = logging.getLogger("evosmith")


async def says_how_it_was_measured_in_files_that_stay_inside(exporter: Exporter, ctx: LearnerContext) -> None:
    files = await settle(exporter.files(ctx, "sample", "It scored 73%."))
    assert all(map(stays_inside, files)), f"a path leaves the folder: {list(files)}"
    assert any(b"73%" in data for data in files.values()), "no file says how the library was measured"


exporter_checks = (says_how_it_was_measured_in_files_that_stay_inside,)


@frozen
class AgentSkills:
    """An Agent Skills folder for each asset. A tool's has a script."""

    def files(self, ctx: LearnerContext, name: str, measured: str) -> dict[str, bytes]:
        for asset in ctx.library:
            if needs := engine_names(ctx.library, asset):
                log.warning("The script of %s uses %s, and so runs only in Evosmith.", asset.name, needs[0])
        return skill_files(ctx.library, list(ctx.library), measured)


def engine_names(library: Library, asset: Asset) -> list[str]:
    """What the asset's code takes from the engine, such as `task`, a toolkit's function or an MCP server."""
    if not asset.code:
        return []
    parts = {part.name: statements(part.code) for part in library.with_dependencies([asset])}
    defined = {name for body in parts.values() for name in globals_bound(*body)}
    return sorted({name for body in parts.values() for name in outside_names(*body)} - defined)
