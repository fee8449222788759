"""Finds a stored run's files again, after its project has been moved or copied, or a file edited or deleted."""

import logging
import os
from base64 import b64decode
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from evosmith.config import plugin_code
from evosmith.config.describing import describe_path
from evosmith.config.secrets import may_hold_key
from evosmith.spec.errors import ConfigError
from evosmith.spec.serialise import digest
from evosmith.store.reading import Archive

log = logging.getLogger("evosmith")

MOST_COPIED_BYTES = 2 * 2**20


@frozen
class Move:
    """A store was made under the folder `old`, and is now under `new`. Its project is taken to have moved with it."""

    old: Path
    new: Path

    @classmethod
    def of(cls, store: str | Path, made_in: str | None, folders: Sequence[str]) -> "Move":
        """Where the store's place was not recorded, it is taken to have been in the last of the run's `folders`."""
        new = Path(store).absolute()
        old = Path(made_in) if made_in else Path(folders[-1], new.name)
        while old.name and old.name == new.name:
            old, new = old.parent, new.parent
        return cls(old, new)

    @classmethod
    def of_run(cls, run: Archive, store: str | Path) -> "Move":
        return cls.of(store, run.fact("store"), run.fact("folders"))

    def apply(self, data: Any) -> Any:
        """Stored settings, with each absolute path changed to its new place, if something is there."""
        if isinstance(data, dict):
            return {self.apply(key): self.apply(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.apply(item) for item in data]
        if isinstance(data, str) and self.old != self.new and Path(data).is_relative_to(self.old):
            moved = self.new / Path(data).relative_to(self.old)
            if os.path.exists(moved):
                return str(moved)
        return data

    def folders(self, stored: Sequence[str]) -> list[Path]:
        """Where to look for a relative path. The old places count too, as the store may have moved alone."""
        return list(dict.fromkeys(map(Path, [*self.apply(list(stored)), *stored, Path.cwd()])))


def copies_of(paths: Mapping[str, Path]) -> dict[str, Any]:
    """The content of the files and folders that a config names, by the name that it gives them.

    Left out is one that is large, seems to hold a key, or is code that looks at where it lies.
    """
    copies = {}
    for name, path in paths.items():
        files = _files_of(path)
        if not files or sum(file.stat().st_size for file in files) > MOST_COPIED_BYTES:
            continue
        contents = {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}
        needs_its_place = path.suffix == ".py" and any(b"__file__" in content for content in contents.values())
        if not needs_its_place and not any(map(may_hold_key, contents.values())):
            copies[name] = {"description": describe_path(path), "name": path.name, "files": contents}
    return copies


def stand_ins(
    run: Archive, store: str | Path, *, only_missing: bool = False, known: Container[str] = ()
) -> dict[str, Path]:
    """The run's own copies of the files and folders that are gone or, unless `only_missing`, have been edited.

    Those whose names are `known` are passed over.
    """
    move, found = Move.of_run(run, store), {}
    folders = move.folders(run.fact("folders"))
    for name, copy in move.apply(run.fact("copies") or {}).items():
        places = [folder / Path(name).expanduser() for folder in folders]
        path = next(filter(os.path.exists, places), None)
        if name in known or (path and (only_missing or describe_path(path) == copy["description"])):
            continue
        if not only_missing:
            fate = "has changed" if path else "has been removed"
            log.warning("%s %s since the run began. The copy that the run recorded is used.", name, fate)
        found[name] = _unpack(copy, Path(store, run.name, "copies", digest(name)))
    return found


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        return plugin_code.files_in(path)
    if not path.is_file():
        return []
    return [path, *plugin_code.imported_beside(path)] if path.suffix == ".py" else [path]


def _unpack(copy: Mapping[str, Any], folder: Path) -> Path:
    try:
        for name, content in copy["files"].items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(b64decode(content))
    except OSError as error:
        raise ConfigError(f"The recorded {copy['name']} cannot be written to {folder}: {error.strerror}.") from None
    return (folder / str(copy["name"])).absolute()
