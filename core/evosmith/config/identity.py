"""The one rule for when work may be reused: all that could change its result is the same.

That is a component's options, the content of the files and folders that they name, what its `depends_on()`
returns, and its code. Where any of it is kept does not count, nor does a new option while it has its default.

The rule is applied at two scales. A whole run is reused if `Identities.changes` finds nothing. A single effect, such
as a model call, is reused if its request is the same, and with it the identity of the component that answers.
An identity leaves Evosmith's own code out, since an upgrade does not change what a provider said. A judge's is
the exception, as there the code is the answer.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from inspect import ismethod
from pathlib import Path
from types import FunctionType
from typing import Any

from attrs import frozen

from evosmith.config import plugin_code
from evosmith.config.describing import Change, Describer, differences, options_of
from evosmith.spec.serialise import digest

# These say how fast and how far a run goes, not what it does, so a resumed run may change them.
PACE = ("budget", "concurrency", "executor")
# Tasks and logs count by their content, and the rest of these by the components that they lead to.
NAMES_ONLY = ("tasks", "logs", "plugins", "preset", "ablations", "ablate")


@frozen
class Part:
    """One component of a run. `code` is a digest of third parties' code, and `built_in_code` of Evosmith's.

    None means that the run did not record it.
    """

    name: str
    options: Any
    identity: str
    code: str | None = None
    built_in_code: str | None = None
    depends_on: Any = None


@frozen
class Record:
    """What a run was made with: its config as `Describer` wrote it, its components, and the engine's code."""

    config: dict[str, Any]
    parts: tuple[Part, ...]
    engine_code: str | None = None

    @classmethod
    def from_config(cls, config: dict[str, Any], without: Sequence[str]) -> "Record":
        """For a run that recorded only its config. A component's identity was then the digest of its options."""
        parts = [Part(table.get("use", ""), table, digest(table)) for table in _tables_in(config)]
        return cls(config, tuple(part for part in parts if part.name not in without))


class Identities:
    """The identity of each of a run's components, for the requests of their effects.

    A component that one of the `earlier` records has, unchanged, keeps the identity that it had there.
    It is made once the components have started, since `depends_on()` may need that.
    """

    def __init__(
        self, describer: Describer, config: Any, components: Sequence[object], earlier: Sequence[Record] = ()
    ) -> None:
        self._describer, self._config, self._known = describer, config, set(map(id, components))
        self._earlier = [part for record in earlier for part in record.parts]
        self._parts: dict[int, tuple[object, Part]] = {}  # The component is held, so that its id is not used again.

    def of(self, component: object) -> str:
        return self._part(component).identity

    def code_behind(self, functions: Iterable[object]) -> str:
        """A digest of third parties' code among `functions`, or "" if there is none."""
        return self._describer.code_of(
            [found for function in functions for found in _definitions(function)], built_in=False
        )

    @cached_property
    def record(self) -> Record:
        parts = tuple(map(self._part, self._components))
        return Record(self._describer.describe(self._config), parts, plugin_code.engine_digest())

    def changed_settings(self, then: Record) -> list[Change]:
        """The options, files and folders that differ from those of an earlier run."""
        now = self._describer.describe(self._config, like=then.config)
        keys = [key for key in now if key not in (*PACE, *NAMES_ONLY)]
        return [change for key in keys for change in differences(then.config.get(key, now[key]), now[key], key)]

    def changed_code(self, then: Record) -> list[str]:
        """What has changed beneath the options, in words."""
        found = []
        is_upgraded = then.engine_code != self.record.engine_code
        for component in self._components:
            now = self._part(component)
            namesakes = [part for part in then.parts if part.name == now.name and part.code is not None]
            if not namesakes:
                continue
            old = next((part for part in namesakes if self._fits(part, component)), namesakes[0])
            if old.code != now.code or (old.built_in_code != now.built_in_code and not is_upgraded):
                found.append(f"the code of {now.name} has changed")
            if old.depends_on != now.depends_on:
                found += map(str, differences(old.depends_on, now.depends_on, f"what {now.name} depends on"))
        if is_upgraded:
            found.append("Evosmith's own code has changed")
        return list(dict.fromkeys(found))

    def changes(self, then: Record) -> list[str]:
        """All that could make this run differ from an earlier one."""
        return [*map(str, self.changed_settings(then)), *self.changed_code(then)]

    def new_options(self, then: Record) -> list[str]:
        """The keys that an earlier run did not have, and that change nothing, as they have their defaults."""
        comparable = self._describer.describe(self._config, like=then.config)
        found = differences(comparable, self.record.config, "")
        return [change.where for change in found if change.then is None and not change.where.startswith(NAMES_ONLY)]

    @cached_property
    def _components(self) -> list[object]:
        slots = [option.name for option in options_of(type(self._config)) if option.name not in (*PACE, *NAMES_ONLY)]
        found = {id(item): item for slot in slots for item in _objects_in(getattr(self._config, slot))}
        return [item for item in found.values() if id(item) in self._known]

    def _part(self, component: object) -> Part:
        if id(component) not in self._parts:
            self._parts[id(component)] = component, self._new_part(component)
        return self._parts[id(component)][1]

    def _new_part(self, component: object) -> Part:
        nested = list(_objects_in(component))
        definitions = [definition for item in nested for definition in _definitions(item)]
        code, built_in_code = (
            self._describer.code_of(definitions, built_in=False),
            self._describer.code_of(definitions, built_in=True),
        )
        declared = [item.depends_on() for item in nested if ismethod(getattr(item, "depends_on", None))]
        depends_on = self._describer.describe(declared[0] if len(declared) == 1 else declared or None)
        options, name = self._describer.describe(component), self._describer.registry.name_of(component)

        is_judge = hasattr(component, "judge")
        identity = digest(options, code, depends_on, built_in_code if is_judge else "")
        for old in self._earlier:
            is_same = old.code is None or (old.code, old.depends_on) == (code, depends_on)
            if is_judge and (old.built_in_code or "") != built_in_code:
                is_same = False
            if is_same and old.name in (name, "") and self._fits(old, component):
                identity = old.identity
                break
        return Part(name, options, identity, code, built_in_code, depends_on)

    def _fits(self, old: Part, component: object) -> bool:
        return bool(self._describer.describe(component, like=old.options) == old.options)


def _objects_in(value: object) -> Iterator[Any]:
    """`value` and whatever its options hold, at any depth, that is not plain data."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects_in(item)
    elif not isinstance(value, str | bytes | int | float | Path | None):
        yield value
        for option in options_of(type(value)):
            yield from _objects_in(getattr(value, option.name))


def _definitions(value: Any) -> list[Any]:
    """The classes and functions whose code runs when `value` is used."""
    if isinstance(value, partial):
        return [found for part in (value.func, *filter(callable, value.args)) for found in _definitions(part)]
    if ismethod(value):
        return [value.__func__, *_definitions(value.__self__)]
    if hasattr(value, "__wrapped__") and not isinstance(value, type | FunctionType):  # As by `functools.cache`.
        return _definitions(value.__wrapped__)
    return [value if isinstance(value, type | FunctionType) else type(value)]


def _tables_in(settings: object) -> Iterator[dict[str, Any]]:
    if isinstance(settings, dict):
        yield settings
        settings = list(settings.values())
    if isinstance(settings, list):
        for item in settings:
            yield from _tables_in(item)
