"""A starting library from what a user already has: Python functions, skill folders and MCP servers."""

from evosmith import Offer, hookimpl
from evosmith_plugins.imports.functions import Functions, Hosted
from evosmith_plugins.imports.mcp_servers import Mcp
from evosmith_plugins.imports.skills import Skills


@hookimpl
def evosmith_sources() -> Offer:
    return {"python": Functions, "host": Hosted, "skills": Skills, "mcp": Mcp}
