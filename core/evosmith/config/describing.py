"""Writes components as JSON, with digests of their files and code, and says where two such descriptions differ."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from inspect import isfunction
from pathlib import Path
from types import FunctionType
from typing import Any

import attrs
from attrs import frozen

from evosmith.config import plugin_code
from evosmith.config.plugin_code import BUILT_IN
from evosmith.config.registry import Registry
from evosmith.spec.errors import ConfigError
from evosmith.spec.serialise import digest, to_json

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
            if getattr(value, "is_private", False) and isinstance(given, tuple):
                given = [item.name if isinstance(item, Path) else item for item in given]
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
                self._code[key] = plugin_code.code_digest(definition) if is_followed else ""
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
    """The name of a file or folder, and a digest of what it holds."""
    try:
        if path.is_dir():
            files = [(file.relative_to(path).as_posix(), _content(file)) for file in plugin_code.files_in(path)]
            return {"folder": path.name, "digest": digest(files)}
        if not path.is_file():
            return {"file": path.name, "digest": None}
        found = {"file": path.name, "digest": _content(path)}
        if path.suffix == ".py" and (imported := plugin_code.imported_beside(path)):
            found["imports"] = digest([_content(file) for file in imported])
        return found
    except OSError as error:
        raise ConfigError(f"{error.filename} cannot be read: {error.strerror}. Allow that, or move it.") from None


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return digest(path.stat().st_size, hashlib.file_digest(file, "blake2b").hexdigest())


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
