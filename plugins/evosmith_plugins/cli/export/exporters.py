"""What an exporter is, and the one for Agent Skills."""

import ast
import builtins
import logging

from attrs import frozen

from evosmith import Asset, LearnerContext, Library, settle
from evosmith_kit import Exporter, free_names, parse_python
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
    parts = library.with_dependencies([asset])
    needed = {name for part in parts for name in free_names(parse_python(part.code) or ast.Pass())}
    return sorted(needed - set(dir(builtins)) - {part.name for part in parts})
