"""Interactive tasks. A world is an object that is made for one attempt, and whose methods the agent calls."""

import inspect
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

from evosmith import AgentContext, Config, ConfigError, Dataset, HostFunctions, Outage, Task, Verdict, settle, traits

_HIDDEN_FROM_THE_AGENT = ("score", "close")


class Environment:
    """The base of a toolkit for interactive tasks, which the judge `end_state` scores. `evosmith_toolkits` offers it.

    Each workspace gets a new world, made at the first call. The world's public methods are the agent's functions,
    but for `score()` and an optional `close()`.
    """

    def world_class(self) -> type:
        """The class of the worlds. A subclass must give it."""
        raise NotImplementedError

    def make(self, task: Task) -> Any:
        """A new world. By default the class is called with the task."""
        return self.world_class()(task)

    def check(self, config: Config, dataset: Dataset) -> None:
        if not traits(config.planner).runs_code:
            raise ConfigError('toolkits: an environment is used from code, and this planner runs none. Use "react".')
        cls = self.world_class()
        if not callable(getattr(cls, "score", None)) or not methods_of(cls):
            raise ConfigError(f"toolkits: {cls.__name__} needs a method score(), and a public one for the agent.")
        for task in dataset.listed[:1]:
            try:
                close(self.open(task))
            except Outage as outage:
                raise ConfigError(f"toolkits: {outage}") from None

    def open(self, task: Task) -> Any:
        try:
            return self.make(task)
        except Exception as error:
            raise Outage(f"the environment could not be made for {task.id}: {type(error).__name__}: {error}") from None

    def functions(self, ctx: AgentContext, task: Task) -> HostFunctions:
        @cache
        def world() -> Any:
            made = self.open(task)
            weakref.finalize(anchor, close, made)
            return made

        def action(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
            def act(*args: object, **kwargs: object) -> Any:
                return getattr(world(), name)(*args, **kwargs)

            signature = inspect.signature(method)
            act.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])  # type: ignore[attr-defined]
            act.__doc__ = method.__doc__
            return act

        anchor = set[None]()  # It lives as long as the functions do.
        return {name: action(name, method) for name, method in methods_of(self.world_class()).items()}


def close(world: object) -> None:
    if hasattr(world, "close"):
        world.close()


async def verdict_on(world: Any) -> Verdict:
    """Its `score()`, which is a bool, a score in [0, 1], or a score and a critique. Anything else raises an error."""
    found = await settle(world.score())
    score, critique = found if isinstance(found, tuple) else (found, "")
    if score < 1 and not str(critique):
        critique = "The goal was not reached."
    return Verdict(score, str(critique))


def methods_of(cls: type) -> dict[str, Callable[..., Any]]:
    """Those that the agent may call."""
    methods = inspect.getmembers_static(cls, inspect.isfunction)
    return {name: method for name, method in methods if not name.startswith("_") and name not in _HIDDEN_FROM_THE_AGENT}
