"""Turns settings into components, strictly: an error names the key's path and the fix."""

import os
import sys
import typing
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal

import attrs

from evosmith.config.describing import Describer, options_of
from evosmith.config.registry import Registry
from evosmith.config.settings import as_table
from evosmith.spec.errors import ConfigError, nearest
from evosmith.spec.hooks import Kind
from evosmith.spec.serialise import digest

_PLAIN = {str: "a string", int: "a whole number", float: "a number", bool: "true or false"}


class Builder:
    """Builds one run's components. Equal settings share an instance, so a model loads once.

    `folders` are where a relative path is looked for, in order. `stand_ins` take the place of the paths that they
    are listed under. `named_paths` collects the files and folders that components' options name.
    """

    def __init__(
        self, registry: Registry, folders: Sequence[Path], stand_ins: Mapping[str, Path] | None = None
    ) -> None:
        self.registry, self.folders, self.describer = registry, folders, Describer(registry)
        self.components: list[Any] = []
        self.named_paths: dict[str, Path] = {}
        self._stand_ins = stand_ins or {}
        self._shared: dict[str, Any] = {}

    def sibling(self) -> "Builder":
        """A builder for another variant, with the same plugins and the same instances."""
        sibling = copy(self)
        sibling.components, sibling.named_paths = [], {}
        return sibling

    def build(self, expected: Any, value: Any, where: str) -> Any:
        origin, args = typing.get_origin(expected), typing.get_args(expected)
        if expected is Any:
            return value
        if (origin or expected) is typing.get_origin(typing.Callable):
            _require(callable(value), "a Python function", value, where)
            return value
        if origin in (UnionType, typing.Union):
            return self._union(args, value, where)
        if origin is Literal:
            if value not in args:
                raise ConfigError(f"{where}: {value!r} is not allowed. {nearest(str(value), map(str, args))}")
            return value
        if origin in (tuple, list, Sequence):
            _require(isinstance(value, list | tuple), f"a list, such as [{value!r}]", value, where)
            items = [self.build(args[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
            return items if origin is list else tuple(items)
        if origin is dict:
            _require(isinstance(value, dict), "a table", value, where)
            return {key: self.build(args[1], item, f"{where}.{key}") for key, item in value.items()}
        if expected in self.registry.kinds:
            return self._component(self.registry.kinds[expected], value, where)
        if expected is Path:
            return self._path(value, where)
        if attrs.has(expected):
            return value if isinstance(value, expected) else self._instance(expected, value, where)
        if expected is float and type(value) is int:
            return float(value)
        fits = type(value) is expected if expected in _PLAIN else isinstance(value, expected)
        _require(fits, _PLAIN.get(expected, f"a {expected.__name__}"), value, where)
        return value

    def option(self, cls: type, key: str, value: Any) -> Any:
        """One of a class's options by itself."""
        options = {str(option.alias): option for option in options_of(cls)}
        if key not in options:
            raise ConfigError(f"{key}: unknown key. {nearest(key, options)}")
        return self.build(_type_of(cls, options[key]), value, key)

    def _union(self, choices: tuple[Any, ...], value: Any, where: str) -> Any:
        if NoneType in choices and (value is None or value == "none"):
            return None
        errors = []
        for choice in (choice for choice in choices if choice is not NoneType):
            try:
                return self.build(choice, value, where)
            except ConfigError as error:
                errors.append(error)
        raise errors[-1]

    def _component(self, kind: Kind, spec: Any, where: str) -> Any:
        if isinstance(spec, str):
            names = [offered.name for offered in self.registry if offered.kind == kind.name]
            spec = as_table(spec, model=kind.name == "model", names=names)
        component = spec
        if isinstance(spec, dict):
            if "use" not in spec:
                raise ConfigError(f'{where}: say which {kind.name} this is, with use = "NAME".')
            cls = self.registry.find(kind.name, str(spec["use"]), where).value
            component = self._instance(cls, {k: v for k, v in spec.items() if k != "use"}, where)
            if kind.name != "loader":  # Its files may be too large, which it must say before they are read.
                key = digest(kind.name, self.describer.describe(component), list(object_ids(spec)))
                component = self._shared.setdefault(key, component)
        else:
            _require(not isinstance(spec, list | int | float), f"the name of a {kind.name}", spec, where)
        wanted = [name for name in vars(kind.protocol) if not name.startswith("_")]
        if missing := [n for n in wanted if not hasattr(type(component), n) and not hasattr(component, n)]:
            raise ConfigError(
                f"{where}: {self.registry.name_of(component)} is not a {kind.name}: it lacks {', '.join(missing)}."
            )
        self._adopt(component)
        return component

    def _adopt(self, component: Any) -> None:
        """Notes a component for checking, starting and closing, after those nested in it."""
        if any(component is known for known in self.components):
            return
        for option in options_of(type(component)):
            value = getattr(component, option.name)
            for inner in value if isinstance(value, list | tuple) else [value]:
                if self.registry.offers(type(inner)):
                    self._adopt(inner)
        self.components.append(component)

    def _instance(self, cls: type, table: Any, where: str) -> Any:
        _require(isinstance(table, dict), "a table", table, where)
        prefix = f"{where}." if where else ""
        options = {str(option.alias): option for option in options_of(cls)}
        for key in table.keys() - options.keys():
            raise ConfigError(f"{prefix}{key}: unknown key. {nearest(key, options)}")
        for key, option in options.items():
            if option.default is attrs.NOTHING and key not in table:
                raise ConfigError(f"{prefix}{key}: this key is required. Add it.")
        values = {key: self.build(_type_of(cls, options[key]), value, prefix + key) for key, value in table.items()}
        try:
            return cls(**values)
        except ValueError as error:
            raise ConfigError(f"{where or 'config'}: {error.args[0]}") from None

    def _path(self, value: Any, where: str) -> Path:
        _require(isinstance(value, str | Path), "a path", value, where)
        tried = list(dict.fromkeys(folder / Path(value).expanduser() for folder in self.folders))
        path = self._stand_ins.get(str(value)) or next(filter(os.path.exists, tried), None)
        if path:
            if not where.startswith(("tasks", "logs", "plugins")):
                self.named_paths[str(value)] = path
            return path
        folder = tried[0].parent
        beside = [path.name for path in folder.glob(f"*{tried[0].suffix}")] if folder.is_dir() else []
        hint = nearest(tried[0].name, beside) if beside else "Check the path."
        raise ConfigError(f"{where}: there is no file {' or '.join(map(str, tried))}. {hint}")


def object_ids(settings: object) -> Iterator[int]:
    """The Python objects in settings. Two of those may look alike, and behave differently."""
    if isinstance(settings, dict | list | tuple):
        for item in settings.values() if isinstance(settings, dict) else settings:
            yield from object_ids(item)
    elif not isinstance(settings, str | int | float | Path | None):
        yield id(settings)


def _type_of(cls: type, option: "attrs.Attribute[Any]") -> Any:
    """Resolves this one annotation: those of private fields may name what is imported only for typing."""
    owner = SimpleNamespace(__annotations__={"option": option.type or Any})
    return typing.get_type_hints(owner, vars(sys.modules[cls.__module__]))["option"]


def _require(holds: bool, expected: str, value: Any, where: str) -> None:
    if not holds:
        raise ConfigError(f"{where}: expected {expected}, but got {value!r:.80}.")
