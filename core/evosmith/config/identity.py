"""The one rule for when work may be reused: all that could change its result is the same.

That is a component's options, the content of the files and folders that they name, what its `depends_on()`
returns, and its code. Where any of it is kept does not count, nor does a new option while it has its default.

The rule is applied at two scales. A whole run is reused if `Identities.changes` finds nothing. A single effect, such
as a model call, is reused if its request is the same, and with it the identity of the component that answers.
An identity leaves Evosmith's own code out, since an upgrade does not change what a provider said. A judge's is
the exception, as there the code is the answer.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from inspect import isfunction, ismethod
from pathlib import Path
from types import FunctionType
from typing import Any

import attrs
from attrs import frozen

from evosmith.config import plugin_code
from evosmith.config.plugin_code import BUILT_IN
from evosmith.config.registry import Registry
from evosmith.spec.serialise import digest, to_json

# These say how fast and how far a run goes, not what it does, so a resumed run may change them.
PACE = ("budget", "concurrency", "executor")
# The tasks count by their content, and the rest of these by the components that they lead to.
NAMES_ONLY = ("tasks", "plugins", "preset", "ablations", "ablate")
MOST_ITEMS = 100  # A longer list, such as a run's rows of tasks, is recorded by its digest.
MOST_LISTED = 8


def options_of(cls: type) -> "list[attrs.Attribute[Any]]":
    return [option for option in attrs.fields(cls) if option.init] if attrs.has(cls) else []


class Describer:
    """Writes components as JSON settings. A file is read once, so it is described as it was at the start."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._paths: dict[Path, Any] = {}
        self._code: dict[tuple[str, str], str] = {}

    def describe(self, value: Any, like: Any = None) -> Any:
        """`value` with every default written out, and the digest of every file and folder.

        `like` is an earlier description. What that could not yet record is left out, so that the two compare.
        """
        if isinstance(value, Path):
            return self._path(value, like)
        if isinstance(value, list | tuple):
            earlier = like if isinstance(like, list) and len(like) == len(value) else [None] * len(value)
            items = [self.describe(item, old) for item, old in zip(value, earlier, strict=True)]
            return items if len(items) <= MOST_ITEMS else {"items": len(items), "digest": digest(items)}
        known = like if isinstance(like, dict) else {}
        if isinstance(value, dict):
            return {str(key): self.describe(item, known.get(key)) for key, item in value.items()}
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, FunctionType):
            code = value.__code__
            constants = [constant for constant in code.co_consts if isinstance(constant, str | int | float)]
            return {"use": value.__qualname__, "digest": digest(code.co_code, code.co_names, constants)}
        if isinstance(value, type):
            return {"use": value.__qualname__, "methods": self.describe([*filter(isfunction, vars(value).values())])}
        options = {}
        for option in options_of(type(value)):
            name, given = str(option.alias), getattr(value, option.name)
            if known and name not in known and self._has_default(value, option):
                continue
            if isinstance(given, Path) and hasattr(value, "load") and given.is_dir():
                given = str(given)  # A loader's tasks count by their content, and its folders may hold much else.
            options[name] = self.describe(given, known.get(name))
        if options and not self.registry.offers(type(value)):
            return options
        return {"use": self.registry.name_of(value), **options}

    def code_of(self, definitions: Iterable[Any], *, built_in: bool) -> str:
        """A digest of the code behind classes and functions: either Evosmith's, or third parties'. "" if none."""
        found = set()
        for definition in definitions:
            key = definition.__module__ or "", definition.__qualname__
            package = key[0].partition(".")[0]
            if (package in BUILT_IN) != built_in:
                continue
            if key not in self._code:
                is_followed = package in self.registry.packages or not plugin_code.is_from_library(definition)
                sources = plugin_code.sources_of(definition) if is_followed else {}
                self._code[key] = digest(sources) if sources else ""
            found.add(self._code[key])
        found.discard("")
        return digest(sorted(found)) if found else ""

    def _has_default(self, owner: object, option: "attrs.Attribute[Any]") -> bool:
        default: Any = option.default
        if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
            default = default.factory(owner) if default.takes_self else default.factory()
        return bool(self.describe(getattr(owner, option.name)) == self.describe(default))

    def _path(self, path: Path, like: Any) -> Any:
        if path not in self._paths:
            self._paths[path] = describe_path(path)
        now = self._paths[path]
        # Store format 1 began by recording a folder's place, and a Python file without its imports.
        if isinstance(like, str) and "folder" in now:
            return like
        if isinstance(like, dict) and "imports" not in like:
            return {key: value for key, value in now.items() if key != "imports"}
        return now


def describe_path(path: Path) -> dict[str, Any]:
    if path.is_dir():
        files = plugin_code.files_in(path)
        return {"folder": path.name, "digest": digest([(f.relative_to(path).as_posix(), _content(f)) for f in files])}
    if not path.is_file():
        return {"file": path.name, "digest": None}
    found = {"file": path.name, "digest": _content(path)}
    if path.suffix == ".py" and (imported := plugin_code.imported_beside(path)):
        found["imports"] = digest([_content(file) for file in imported])
    return found


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return digest(path.stat().st_size, hashlib.file_digest(file, "blake2b").hexdigest())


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
class Change:
    """`where` is a key's path in the config."""

    where: str
    then: Any
    now: Any

    @property
    def slot(self) -> str:
        """The top-level key."""
        return self.where.split(".")[0].split("[")[0]

    @property
    def is_content(self) -> bool:
        """Whether a file or folder of one name holds something else."""
        return bool(_path_name(self.now)) and _path_name(self.now) == _path_name(self.then)

    def __str__(self) -> str:
        if self.is_content:
            return f"{self.where} ({_path_name(self.now)}) has been edited"
        return f"{self.where} was {_brief(self.then)} and is {_brief(self.now)}"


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
        return Record(self._describer.describe(self._config), parts, digest(plugin_code.engine_sources()))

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
    return [value if isinstance(value, type | FunctionType) else type(value)]


def _tables_in(settings: object) -> Iterator[dict[str, Any]]:
    if isinstance(settings, dict):
        yield settings
        settings = list(settings.values())
    if isinstance(settings, list):
        for item in settings:
            yield from _tables_in(item)


def differences(then: Any, now: Any, where: str = "") -> Iterator[Change]:
    """Where two sets of settings differ."""
    are_tables = isinstance(then, dict) and isinstance(now, dict) and not _path_name(now)
    if are_tables and then.get("use") == now.get("use"):
        for key in then | now:
            yield from differences(then.get(key), now.get(key), f"{where}.{key}".lstrip("."))
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, (old, new) in enumerate(zip(then, now, strict=True)):
            yield from differences(old, new, f"{where}[{index}]")
    elif then != now:
        yield Change(where, then, now)


def listed(items: Iterable[object], separator: str = ", ") -> str:
    """The first few, for a message."""
    texts = [str(item) for item in items]
    more = f"{separator}and {len(texts) - MOST_LISTED} more" if len(texts) > MOST_LISTED else ""
    return separator.join(texts[:MOST_LISTED]) + more


def _path_name(description: object) -> str | None:
    if isinstance(description, Mapping) and "digest" in description:
        return description.get("file") or description.get("folder")
    return None


def _brief(value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, dict):
        value = value.get("use") or _path_name(value) or value
    return f"{to_json(value):.60}"
