"""Interactive tasks. A world is an object that is made for one attempt, and whose methods the agent calls."""

import inspect
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

from evosmith import Config, ConfigError, Context, Dataset, HostFunctions, Outage, Task

_NOT_THE_AGENTS = ("score", "close")


class Environment:
    """A toolkit whose functions act on a new world in each workspace. The world is made at the first call."""

    def world_class(self) -> type:
        raise NotImplementedError

    def make(self, task: Task) -> Any:
        return self.world_class()(task)

    def check(self, config: Config, dataset: Dataset) -> None:
        if not getattr(config.planner, "runs_code", True):
            raise ConfigError('toolkits: an environment is used from code, and this planner runs none. Use "react".')
        if not callable(getattr(cls := self.world_class(), "score", None)) or not _actions(cls):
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

    def functions(self, ctx: Context, task: Task) -> HostFunctions:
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
        return {name: action(name, method) for name, method in _actions(self.world_class()).items()}


def close(world: object) -> None:
    getattr(world, "close", lambda: None)()


def _actions(cls: type) -> dict[str, Callable[..., Any]]:
    methods = inspect.getmembers_static(cls, inspect.isfunction)
    return {name: method for name, method in methods if not name.startswith("_") and name not in _NOT_THE_AGENTS}
