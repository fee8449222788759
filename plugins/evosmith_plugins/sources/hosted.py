"""A user's Python functions as tools that run on the host."""

import asyncio
import inspect
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from attrs import field, frozen

from evosmith import AgentContext, Asset, ConfigError, HostFunctions, LearnerContext, Task, digest, settle
from evosmith_kit import as_given
from evosmith_plugins.sources.functions import require_functions
from evosmith_plugins.sources.signatures import TypedFunction, as_json
from evosmith_plugins.sources.stubs import stub_of_function
from evosmith_plugins.user_code import forget, module_at


@frozen
class Hosted:
    """Each public function in `files`, and each of `objects`, as a tool that runs on the host, outside any sandbox.

    It can use any package, and is called with whatever JSON values a model's code passes. A file is imported once for
    the run, so all attempts share its state. Without `always_shown`, a tool is shown only if it is retrieved.
    """

    files: tuple[Path, ...] = ()
    objects: tuple[Callable[..., Any], ...] = ()
    always_shown: bool = True
    _found: dict[str, TypedFunction] = field(factory=dict, init=False, repr=False, eq=False)

    def start(self) -> None:
        require_functions(self.files, self.objects)
        named = [(_name_of(function), function) for function in self.objects]
        for path in self.files:
            named += _public_functions(module_at(path), path)
        self._found.clear()
        for name, function in named:
            if name in self._found:
                raise ConfigError(f"library: two of the host functions are named {name}. Rename one.")
            self._found[name] = TypedFunction.of(function)

    def close(self) -> None:
        for path in self.files:  # Or the next run in this process would start from this one's state.
            forget(path)

    def assets(self, ctx: LearnerContext) -> list[Asset]:
        tools = []
        for name, found in self._found.items():
            tool = stub_of_function(name, found.about, found.parameters, found.shown, found.schema, self._host_name)
            tools.append(as_given(tool) if self.always_shown else tool)
        return tools

    def functions(self, ctx: AgentContext, task: Task) -> HostFunctions:
        async def call(name: str, named: dict[str, Any], *positional: Any) -> Any:
            request = [ctx.identity(self), name, named, *positional]
            return json.loads(await ctx.effect("host", request, str, partial(self._call, name, positional, named)))

        return {self._host_name: call}

    async def _call(self, name: str, positional: tuple[Any, ...], named: dict[str, Any]) -> str:
        value = await settle(await asyncio.to_thread(self._found[name].call, positional, named))
        if inspect.isasyncgen(value):
            value = [item async for item in value]
        return await asyncio.to_thread(as_json, value)  # A generator does its work here.

    @property
    def _host_name(self) -> str:
        """The name by which the stubs call this source. Stored stubs hold one that counts only unwrapped functions."""
        names = [name for name, found in self._found.items() if inspect.isfunction(found.function)]
        return f"_host_{digest(sorted(names or self._found))[:8]}"


def _public_functions(module: ModuleType, path: Path) -> list[tuple[str, Callable[..., Any]]]:
    """Those that the file defines, also behind a decorator or a `partial`, and not those that it imports."""
    found = []
    for name, value in sorted(vars(module).items()):
        if name.startswith("_") or not callable(value) or inspect.isclass(value):
            continue
        inner = inspect.unwrap(value.func if isinstance(value, partial) else value)
        if inspect.isroutine(inner) and inner.__module__ == module.__name__:
            found.append((name, value))
    if not found:
        raise ConfigError(f"library: {path} defines no public function, so it holds no tool. Add one, or move it.")
    return found


def _name_of(function: Callable[..., Any]) -> str:
    name: str = getattr(function, "__name__", "")
    if not name.isidentifier():
        raise ConfigError(f"library: {function!r} has no name for a tool to take. Define it with def.")
    return name
