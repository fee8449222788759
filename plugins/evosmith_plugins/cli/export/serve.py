"""The `serve` command."""

import asyncio
import logging
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import frozen

from evosmith import Agent, Asset, Mistake, Task, to_data
from evosmith_kit import ExampleMemory, identifier
from evosmith_plugins.cli.arguments import add_run, add_set
from evosmith_plugins.cli.export.command import without_a_model
from evosmith_plugins.cli.progress import watching
from evosmith_plugins.interchange.calling import HAND_BACK, call_code, callable_tools, result_of
from evosmith_plugins.interchange.server import McpTool, mcp_server, over_http, over_stdio, require_mcp

log = logging.getLogger("evosmith")

MOST_AT_ONCE = 16
_SEARCH = {
    "type": "object",
    "properties": {"query": {"type": "string"}, "k": {"type": "integer", "minimum": 1, "default": 5}},
    "required": ["query"],
}
_FILE = {
    "type": "object",
    "properties": {"skill": {"type": "string"}, "path": {"type": "string"}},
    "required": ["skill", "path"],
}


@frozen
class Serve:
    """Offer a run's tools, and a search over its skills and lessons, as an MCP server."""

    def configure(self, parser: ArgumentParser) -> None:
        add_run(parser)
        parser.add_argument("--http", action="store_true", help="serve over HTTP, not standard input and output")
        parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1. There is no authentication.")
        parser.add_argument("--port", type=int, default=8765, help="default: 8765. 0 takes a free one.")
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        require_mcp()
        with watching(live=False), suppress(KeyboardInterrupt):
            asyncio.run(_serve(without_a_model(args, {}), args))
        return 0


async def _serve(agent: Agent, args: Namespace) -> None:
    slots = asyncio.Semaphore(MOST_AT_ONCE)

    async def call(tool: Asset, arguments: dict[str, Any]) -> Any:
        async with slots:
            with agent.context() as ctx:
                async with ctx.workspace(Task("call", ""), [tool, HAND_BACK]) as workspace:
                    return await result_of(workspace, call_code(tool.name, (), arguments))

    async def search(arguments: dict[str, Any]) -> list[dict[str, Any]]:
        query, k = arguments.get("query"), arguments.get("k", 5)
        if not (isinstance(query, str) and isinstance(k, int) and k > 0):
            raise Mistake("Give a query as text, and k as a whole number above 0.")
        kinds = sorted({asset.kind for asset in agent.library if not asset.code})
        if not kinds:
            return []
        with agent.context() as ctx:
            found = [hit.asset for hit in await ctx.search(query, kinds, k) if hit.asset.name != ExampleMemory.NAME]
            if ExampleMemory.NAME in agent.library:  # Of that, only the examples that are nearest to the query.
                found += [asset for asset in await ctx.select(query) if asset.name == ExampleMemory.NAME]
        shown = ("kind", "name", "description", "text", "examples")
        return [{key: to_data(getattr(asset, key)) for key in shown} | {"files": [*asset.files]} for asset in found]

    async def read_file(arguments: dict[str, Any]) -> str | dict[str, str]:
        skill, path = agent.library.get(str(arguments.get("skill"))), str(arguments.get("path"))
        if skill is None or path not in skill.files:
            raise Mistake("Give a skill's name and one of its files, as the search lists them.")
        try:
            return skill.files[path].decode()
        except UnicodeDecodeError:
            return {"base64": to_data(skill.files[path])}

    async with agent:
        tools = [McpTool.of(tool, partial(call, tool)) for tool in callable_tools(agent.library)]
        about = "Finds the skills, lessons and worked examples that suit a task. Give the task's text as the query."
        tools.append(McpTool(identifier("search_skills", agent.library), about, _SEARCH, search))
        if any(asset.files and not asset.code for asset in agent.library):
            about = "Gives one of a skill's files: its text, or its bytes in base64."
            tools.append(McpTool(identifier("read_skill_file", agent.library), about, _FILE, read_file))
        server = mcp_server(tools, "\n\n".join(asset.text for asset in agent.library.pinned if not asset.code))
        if not args.http:
            await over_stdio(server)
            return
        async with over_http(server, args.host, args.port) as url:
            log.info("Serving %s at %s", ", ".join(tool.name for tool in tools), url)
            await asyncio.Event().wait()
