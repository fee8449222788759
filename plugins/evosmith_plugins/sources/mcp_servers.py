"""A running MCP server's tools."""

import asyncio
import os
import sys
from typing import Any

from attrs import define, field, validators

from evosmith import (
    AgentContext,
    Asset,
    ConfigError,
    HostFunctions,
    LearnerContext,
    Mistake,
    Outage,
    Task,
    digest,
    nearest,
)
from evosmith_kit import as_given, identifier
from evosmith_plugins.interchange.server import require_mcp
from evosmith_plugins.named_files import named_files
from evosmith_plugins.sources.mcp_results import error_of, value_of
from evosmith_plugins.sources.stubs import stub_of_schema


@define
class Mcp:
    """The tools of the server at `url`, or of the one that `command` starts: all, or those in `tools`.

    They run in that server, and a model's code calls them. `env` names the variables that a command is given.
    `token_env` names one with a bearer token for the URL.
    Without `always_shown`, a tool is shown only if it is retrieved.
    """

    command: tuple[str, ...] = ()
    url: str | None = None
    tools: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    token_env: str | None = None
    seconds: float = field(default=60.0, validator=validators.gt(0))
    always_shown: bool = True
    _client: Any = field(default=None, init=False, repr=False)
    _listed: list[Any] = field(factory=list, init=False, repr=False)
    _version: str = field(default="", init=False, repr=False)
    _connection: "asyncio.Task[None] | None" = field(default=None, init=False, repr=False)

    require = staticmethod(require_mcp)

    def __attrs_post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either url = "http://..." or command = ["PROGRAM", "ARGUMENT"].')

    async def start(self) -> str:
        for variable in (*self.env, self.token_env):
            if variable and variable not in os.environ:
                raise ConfigError(f"library: the variable {variable} is not set. Export it.")
        # The SDK's client must be entered and left by one task.
        ready = asyncio.Event()
        self._connection = asyncio.create_task(self._stay_connected(ready))
        self._connection.add_done_callback(lambda _: ready.set())
        await ready.wait()
        if self._connection.done():
            error = self._connection.exception()
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            raise ConfigError(f"library: the MCP server {self._name} does not answer ({error!r}). Check that it runs.")
        names = [tool.name for tool in self._listed]
        for name in self.tools:
            if name not in names:
                raise ConfigError(f"library: the MCP server {self._name} has no tool {name!r}. {nearest(name, names)}")
        return f"MCP server: {self._name}."

    def depends_on(self) -> dict[str, Any]:
        """The files that start the server, and all that can be known of one that is elsewhere."""
        tools = [[tool.name, tool.description, tool.input_schema, tool.output_schema] for tool in self._chosen]
        return {"files": named_files(self.command), "version": self._version, "tools": digest(tools)}

    async def close(self) -> None:
        if self._connection:
            self._connection.cancel()
            await asyncio.gather(self._connection, return_exceptions=True)

    def assets(self, ctx: LearnerContext) -> list[Asset]:
        found: dict[str, Asset] = {}
        for tool in self._chosen:
            name = identifier(tool.name, found)
            found[name] = stub_of_schema(name, tool.description or "", tool.input_schema, self._host_name, tool.name)
        return [as_given(tool) if self.always_shown else tool for tool in found.values()]

    def functions(self, ctx: AgentContext, task: Task) -> HostFunctions:
        async def call(name: str, arguments: dict[str, Any]) -> Any:
            if name not in [tool.name for tool in self._chosen]:
                raise Mistake(f"there is no tool {name!r}")
            request = [ctx.identity(self), name, arguments]
            outcome = await ctx.effect("mcp", request, dict, lambda: self._call(name, arguments))
            if "error" in outcome:
                raise Mistake(outcome["error"])
            return outcome["value"]

        return {self._host_name: call}

    @property
    def _chosen(self) -> list[Any]:
        return [tool for tool in self._listed if tool.name in self.tools or not self.tools]

    @property
    def _name(self) -> str:
        return self.url or " ".join(self.command)

    @property
    def _host_name(self) -> str:
        """The name by which the stubs call this source."""
        return f"_mcp_{digest(sorted(tool.name for tool in self._chosen))[:8]}"

    async def _stay_connected(self, ready: asyncio.Event) -> None:
        from mcp import Client

        async with asyncio.timeout(self.seconds) as opening, Client(self._transport()) as self._client:
            self._version = getattr(self._client.server_info, "version", "")
            page = await self._client.list_tools()
            self._listed = list(page.tools)
            while page.next_cursor:
                page = await self._client.list_tools(cursor=page.next_cursor)
                self._listed += page.tools
            opening.reschedule(None)
            ready.set()
            await asyncio.Event().wait()

    def _transport(self) -> Any:
        import httpx2
        from mcp import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if self.url and self.token_env:
            headers = {"Authorization": f"Bearer {os.environ[self.token_env]}"}
            return streamable_http_client(self.url, http_client=httpx2.AsyncClient(headers=headers, timeout=None))
        if self.url:
            return self.url
        program, *args = self.command
        given = StdioServerParameters(command=program, args=args, env={name: os.environ[name] for name in self.env})
        return stdio_client(given, sys.__stderr__ or sys.stderr)

    async def _call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        from mcp import MCPError, types

        try:
            result = await self._client.call_tool(name, arguments, self.seconds)
        except Exception as error:
            if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                return {"error": str(error)}
            raise Outage(f"the MCP server {self._name} failed: {error!r}") from None
        if result.is_error:
            return {"error": error_of(result)}
        return {"value": value_of(result)}
