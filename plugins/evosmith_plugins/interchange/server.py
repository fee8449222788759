"""Tools as an MCP server, on the official SDK."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from importlib.metadata import version
from typing import Any

from attrs import frozen

from evosmith import Asset, ConfigError, EvosmithError, nearest
from evosmith_kit import ToolCode
from evosmith_kit.tooling.tools import input_schema
from evosmith_plugins.extras import require_extra
from evosmith_plugins.interchange.calling import describe_tool


@frozen
class McpTool:
    """A tool to serve. `call` takes its arguments by name."""

    name: str
    description: str
    schema: dict[str, Any]
    call: Callable[[dict[str, Any]], Awaitable[Any]]

    @classmethod
    def of(cls, tool: Asset, call: Callable[[dict[str, Any]], Awaitable[Any]]) -> "McpTool":
        schema = tool.data.get("input_schema") or input_schema(ToolCode(tool).function)
        return cls(tool.name, describe_tool(tool), schema, call)


def require_mcp() -> None:
    require_extra("mcp", ("mcp",), "MCP")


def mcp_server(tools: Sequence[McpTool], instructions: str = "") -> Any:
    """A tool's value stands under `result`. It declares no output schema, since a model's type hints may be wrong."""
    from mcp import types
    from mcp.server.lowlevel import Server

    by_name = {tool.name: tool for tool in tools}

    async def list_tools(_: Any, __: Any) -> types.ListToolsResult:
        listed = [types.Tool(name=t.name, description=t.description, input_schema=t.schema) for t in tools]
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in by_name:
                raise EvosmithError(f"There is no tool {params.name!r}. {nearest(params.name, by_name)}")
            value = await by_name[params.name].call(params.arguments or {})
        except EvosmithError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content={"result": value})

    return Server(
        "evosmith",
        version=version("evosmith"),
        instructions=instructions or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def over_stdio(server: Any) -> None:
    from mcp.server.stdio import stdio_server

    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


@asynccontextmanager
async def over_http(server: Any, host: str = "127.0.0.1", port: int = 0, path: str = "/mcp") -> AsyncIterator[str]:
    """Serves for the length of the block, and gives the URL. On loopback, the SDK refuses foreign origins."""
    import uvicorn

    class ServerWithoutSignals(uvicorn.Server):
        def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
            return nullcontext()  # Ctrl-C belongs to the run.

    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error}. Choose another.") from None
    app = server.streamable_http_app(streamable_http_path=path, host=host, stateless_http=True, json_response=True)
    web = ServerWithoutSignals(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1))
    with listener:
        address = f"[{host}]" if ":" in host else host
        url = f"http://{address}:{listener.getsockname()[1]}{path}"
        serving = asyncio.ensure_future(web.serve([listener]))
        try:
            yield url
        finally:
            web.should_exit = True
            await serving
