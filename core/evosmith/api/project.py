"""Finds a stored run's files again, after its project has been moved or copied, or a file edited or deleted."""

import logging
from base64 import b64decode
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from evosmith.config import plugin_code
from evosmith.config.describing import describe_path
from evosmith.config.secrets import may_hold_key
from evosmith.spec.errors import ConfigError
from evosmith.spec.serialise import digest
from evosmith.store.reading import Archive

log = logging.getLogger("evosmith")

MOST_COPIED_BYTES = 2 * 2**20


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
    found = {}
    for stored_name, copy in (run.fact("copies") or {}).items():
        name, path = run._move.apply(stored_name), run.find_file(stored_name)
        is_usable = path is not None and (only_missing or describe_path(path) == copy["description"])
        if is_usable or name in known:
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
