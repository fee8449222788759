"""A user's Python functions as tools."""

import ast
import asyncio
import builtins
import inspect
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from textwrap import dedent
from typing import Any

from attrs import field, frozen

from evosmith import Asset, Config, ConfigError, Context, Dataset, HostFunctions, Task, digest, settle
from evosmith_kit import free_names, read_asset_file, tools_in_sources
from evosmith_kit.programs import imported_packages
from evosmith_kit.tooling.tools import input_schema
from evosmith_plugins.sources.stubs import stub
from evosmith_plugins.user_code import module_at


@frozen
class Functions:
    """Each public function in `files`, and each of `objects`, as a tool whose code runs in the sandbox."""

    files: tuple[Path, ...] = ()
    objects: tuple[Callable[..., Any], ...] = ()

    def check(self, config: Config, dataset: Dataset) -> None:
        tools = self._tools()
        known = {*dir(builtins), "task", "final_answer", "read_file", "web_search", "fetch_page", "shell"}
        may_import = getattr(config.sandbox, "packages", None) or hasattr(config.sandbox, "image")
        for tool in tools:
            unknown = free_names(ast.parse(tool.code)) - known - {other.name for other in tools}
            if needs := sorted(unknown if may_import else unknown | imported_packages(tool.code)):
                raise _lacking(tool, needs[0])

    async def assets(self, ctx: Context) -> list[Asset]:
        """A package's name need not be its module's, so only the sandbox can say what it has."""
        tools = self._tools()
        importers = {module: tool for tool in tools for module in sorted(imported_packages(tool.code))}
        async with ctx.workspace(Task("imports", "")) as workspace:
            for module, tool in importers.items():
                if (await workspace.run(f"import {module}")).error:
                    raise _lacking(tool, module)
        return tools

    def _tools(self) -> list[Asset]:
        sources = {str(path): read_asset_file(path) for path in _files(self.files, self.objects)}
        return tools_in_sources(sources | {f"{each.__name__}()": _source(each) for each in self.objects})


@frozen
class Hosted:
    """Each public function in `files`, and each of `objects`, as a tool that runs on the host, outside any sandbox.

    It can use any package, and is called with whatever JSON values a model's code passes.
    """

    files: tuple[Path, ...] = ()
    objects: tuple[Callable[..., Any], ...] = ()
    _found: dict[str, Callable[..., Any]] = field(factory=dict, init=False, repr=False, eq=False)

    def start(self) -> None:
        self._found.update(self._functions())

    def assets(self, ctx: Context) -> list[Asset]:
        tools = []
        for name, function in self._found.items():
            (definition,) = ast.parse(_source(function).replace("async def", "def", 1)).body
            assert isinstance(definition, ast.FunctionDef)
            tools.append(stub(name, inspect.getdoc(function) or "", input_schema(definition), self._door, name))
        return tools

    def functions(self, ctx: Context, task: Task) -> HostFunctions:
        async def call(name: str, arguments: dict[str, Any]) -> Any:
            async def do() -> str:
                return json.dumps(await settle(await asyncio.to_thread(self._found[name], **arguments)), default=str)

            return json.loads(await ctx.effect("host", [ctx.identity(self), name, arguments], str, do))

        return {self._door: call}

    @property
    def _door(self) -> str:
        return f"_host_{digest(sorted(self._found))[:8]}"

    def _functions(self) -> Iterator[tuple[str, Callable[..., Any]]]:
        for module in map(module_at, _files(self.files, self.objects)):
            for name, value in inspect.getmembers(module, inspect.isfunction):
                if value.__module__ == module.__name__ and not name.startswith("_"):
                    yield name, value
        yield from ((each.__name__, each) for each in self.objects)


def _lacking(tool: Asset, name: str) -> ConfigError:
    return ConfigError(
        f"library: {tool.name} needs {name}, which the sandbox does not have. Define it in the same file, "
        'add its package to sandbox.packages, or run the function on the host, with use = "host".'
    )


def _files(files: tuple[Path, ...], objects: tuple[object, ...]) -> tuple[Path, ...]:
    if not (files or objects) or not all(path.is_file() for path in files):
        raise ConfigError('library: name the files that hold the functions, as in files = ["tools.py"].')
    return files


def _source(function: Callable[..., Any]) -> str:
    try:
        if (source := dedent(inspect.getsource(function))) and function.__name__.isidentifier():
            return source
    except (OSError, TypeError):
        pass
    raise ConfigError(f"library: the source of {function!r} cannot be found. Define it with def, in a file.")
