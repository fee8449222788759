"""Writing a set of files into a user's folder."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from evosmith import ConfigError, EvosmithError
from evosmith_plugins.interchange.skills import Executable


def first_few(names: list[str], most: int = 20) -> list[str]:
    """The names of a task's files, for a reader. A repository has too many to show."""
    return names if len(names) <= most else [*names[:most], f"and {len(names) - most:,} more"]


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and not set(name) & set("\0\\")


def write_files(folder: Path, files: Mapping[str, bytes], force: bool = False) -> None:
    """Everything is checked first. A file that is there and differs is replaced only with `force`."""
    try:
        for name, data in files.items():
            path = folder / name
            if not (stays_inside(name) and path.resolve().is_relative_to(folder.resolve())):
                raise EvosmithError(f"{name!r} would lead out of {folder}. Nothing was written. Use an empty folder.")
            if os.path.lexists(path) and not force and not (path.is_file() and path.read_bytes() == data):
                raise ConfigError(f"{path} exists. Nothing was written. Choose another place, or pass --force.")
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
            if isinstance(data, Executable):
                mode = (folder / name).stat().st_mode
                (folder / name).chmod(mode | (mode & 0o444) >> 2)  # Whoever may read it may run it.
    except OSError as error:
        raise ConfigError(f"{error.filename} cannot be written: {error.strerror}. Choose another place.") from None
