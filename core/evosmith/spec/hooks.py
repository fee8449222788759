"""The hooks. One for each kind offers components by name, and one announces events."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pluggy
from attrs import frozen

from evosmith.spec import protocols
from evosmith.spec.events import Event

hookspec = pluggy.HookspecMarker("evosmith")
"""Marks the function that declares the hook of a new `Kind`."""

hookimpl = pluggy.HookimplMarker("evosmith")
"""Marks a plugin's function, such as `evosmith_planners`, as the hook of that name."""

Offer: TypeAlias = Mapping[str, type]
"""What a hook returns: components' classes, by the names that a config uses."""


@frozen
class Kind:
    """A kind of component: the protocol that it satisfies, and the hookspec that offers it.

    `checks` join its conformance suite. Each is given a component and a context, and raises `AssertionError`.
    """

    name: str
    protocol: type
    hook: Callable[[], Offer]
    checks: tuple[Callable[[Any, Any], Any], ...] = ()


@hookspec
def evosmith_models() -> Offer:
    """Offer models."""


@hookspec
def evosmith_sandboxes() -> Offer:
    """Offer sandboxes."""


@hookspec
def evosmith_toolkits() -> Offer:
    """Offer toolkits."""


@hookspec
def evosmith_sources() -> Offer:
    """Offer sources of starting assets."""


@hookspec
def evosmith_planners() -> Offer:
    """Offer planners."""


@hookspec
def evosmith_memories() -> Offer:
    """Offer memories."""


@hookspec
def evosmith_selectors() -> Offer:
    """Offer selectors."""


@hookspec
def evosmith_judges() -> Offer:
    """Offer judges, which also serve as graders."""


@hookspec
def evosmith_schedulers() -> Offer:
    """Offer schedulers."""


@hookspec
def evosmith_learners() -> Offer:
    """Offer learners."""


@hookspec
def evosmith_mutators() -> Offer:
    """Offer mutators."""


@hookspec
def evosmith_gates() -> Offer:
    """Offer gates."""


@hookspec
def evosmith_lineages() -> Offer:
    """Offer lineages."""


@hookspec
def evosmith_loaders() -> Offer:
    """Offer task loaders."""


@hookspec
def evosmith_executors() -> Offer:
    """Offer executors."""


@hookspec
def evosmith_statistics() -> Offer:
    """Offer ways to put intervals around a comparison's figures."""


@hookspec
def evosmith_commands() -> Offer:
    """Offer CLI commands."""


@hookspec
def evosmith_presets() -> Mapping[str, Path]:
    """Offer presets, each a TOML file."""


@hookspec
def evosmith_kinds() -> Sequence[Kind]:
    """Declare further kinds, which components can then take as options."""


@hookspec
def evosmith_event(event: Event) -> None:
    """Watch a run."""


KINDS = (
    Kind("model", protocols.Model, evosmith_models),
    Kind("sandbox", protocols.Sandbox, evosmith_sandboxes),
    Kind("toolkit", protocols.Toolkit, evosmith_toolkits),
    Kind("source", protocols.Source, evosmith_sources),
    Kind("planner", protocols.Planner, evosmith_planners),
    Kind("memory", protocols.Memory, evosmith_memories),
    Kind("selector", protocols.Selector, evosmith_selectors),
    Kind("judge", protocols.Judge, evosmith_judges),
    Kind("scheduler", protocols.Scheduler, evosmith_schedulers),
    Kind("learner", protocols.Learner, evosmith_learners),
    Kind("mutator", protocols.Mutator, evosmith_mutators),
    Kind("gate", protocols.Gate, evosmith_gates),
    Kind("lineage", protocols.Lineage, evosmith_lineages),
    Kind("loader", protocols.Loader, evosmith_loaders),
    Kind("executor", protocols.Executor, evosmith_executors),
    Kind("statistics", protocols.Statistics, evosmith_statistics),
    Kind("command", protocols.Command, evosmith_commands),
)
