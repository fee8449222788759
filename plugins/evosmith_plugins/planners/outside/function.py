"""A Python callable as the agent."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from attrs import define, field

from evosmith import (
    AgentContext,
    Config,
    ConfigError,
    Dataset,
    EvosmithError,
    Mistake,
    Outage,
    Task,
    nearest,
    settle,
)
from evosmith_plugins.interchange.calling import describe_tool
from evosmith_plugins.planners.outside.attempt import AgentInputs, AgentOutput, run_agent
from evosmith_plugins.planners.outside.briefing import as_text
from evosmith_plugins.user_code import defined_in

ARGUMENTS = ("task", "files", "instructions", "tools")


@define
class OwnFunction:
    """Calls `function`: an object, or a name in `file`. It takes any of `task`, `files`, `instructions` and `tools`.

    It returns the answer. A plain function runs in a thread, and an async one awaits its tools.
    An exception leaves the attempt unscored, unless it is a tool's error or another `Mistake`.
    """

    is_outside: ClassVar = True

    function: str | Callable[..., Any] = "solve"
    file: Path | None = None
    _loaded: Callable[..., Any] | None = field(default=None, init=False, repr=False, eq=False)

    def check(self, config: Config, dataset: Dataset) -> None:
        for name, parameter in inspect.signature(self._loaded or self._find()).parameters.items():
            is_required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
            if is_required and name not in ARGUMENTS:
                raise ConfigError(f"planner: the function takes {name!r}. {nearest(name, ARGUMENTS)}")

    def start(self) -> None:
        self._loaded = self._find()

    async def solve(self, ctx: AgentContext, task: Task) -> str | None:
        return await run_agent(ctx, self, task, self._run)

    def _find(self) -> Callable[..., Any]:
        if callable(self.function):
            return self.function
        if self.file is None:
            raise ConfigError('planner: say where the function is, as in file = "agent.py".')
        found: Callable[..., Any] = defined_in(self.file, self.function)
        return found

    async def _run(self, inputs: AgentInputs) -> AgentOutput:
        function = self._loaded or self._find()
        loop = asyncio.get_running_loop()

        def tool(name: str, about: str) -> Callable[..., Any]:
            async def awaited(*args: object, **kwargs: object) -> Any:
                return await inputs.call(name, *args, **kwargs)

            def blocking(*args: object, **kwargs: object) -> Any:
                return asyncio.run_coroutine_threadsafe(awaited(*args, **kwargs), loop).result()

            made = awaited if inspect.iscoroutinefunction(function) else blocking
            made.__name__, made.__doc__ = name, about
            return made

        about = {name: inspect.getdoc(offered) or "" for name, offered in inputs.functions.items()}
        about |= {asset.name: describe_tool(asset) for asset in inputs.tools}
        known = {
            "task": inputs.task.transcript,
            "files": dict(inputs.task.files),
            "instructions": "\n\n".join(filter(None, map(as_text, inputs.assets))),
            "tools": {name: tool(name, text) for name, text in about.items()},
        }
        taken = {name: known[name] for name in inspect.signature(function).parameters if name in known}
        thread = ThreadPoolExecutor(1)  # The loop's own pool is smaller than most runs' concurrency.
        try:
            answer = await settle(await loop.run_in_executor(thread, partial(function, **taken)))
        except Mistake as mistake:
            return AgentOutput(None, error=str(mistake))
        except EvosmithError:
            raise
        except Exception as error:
            raise Outage(f"the agent's function raised {type(error).__name__}: {error}") from None
        finally:
            thread.shutdown(wait=False)
        return AgentOutput(None if answer is None else str(answer))
