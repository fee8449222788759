"""A starting library from what a user already has: Python functions, skill folders, MCP servers and other runs."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_sources() -> Offer:
    from evosmith_plugins.sources.functions import Functions
    from evosmith_plugins.sources.hosted import Hosted
    from evosmith_plugins.sources.instructions import Instructions
    from evosmith_plugins.sources.mcp_servers import Mcp
    from evosmith_plugins.sources.skills import Skills
    from evosmith_plugins.sources.transfer import Transfer

    return {
        "python": Functions,
        "host": Hosted,
        "skills": Skills,
        "mcp": Mcp,
        "run": Transfer,
        "instructions": Instructions,
    }
