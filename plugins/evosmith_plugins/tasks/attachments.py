"""The files that tasks come with."""

import glob
import logging
import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from attrs import define, evolve, field

from evosmith import ConfigError, File, Folder
from evosmith_plugins.tasks.cells import as_text, unpacked
from evosmith_plugins.tasks.columns import named, setting

log = logging.getLogger("evosmith")

MAX_ATTACHMENT_BYTES = 2 * 2**30
MAX_ATTACHED_BYTES = 20 * 2**30
MAX_ATTACHED_FILES = 1_000_000
MAX_FOUND_DATABASE_BYTES = 64 * 2**20  # Of one that the user did not attach by name.
_DATABASES = ("db_id", "db", "database", "db_name")
_NEVER_ATTACHED = (".evosmith", "__pycache__")


@define
class Attachments:
    """Finds and digests each file once, however many tasks have it.

    `private` are files that hold answers, which no folder or pattern takes in.
    """

    private: Sequence[Path] = ()
    _found: dict[tuple[object, ...], dict[str, File]] = field(factory=dict)
    _files: dict[Path, File] = field(factory=dict)
    _databases: dict[tuple[Path, str], Path | None] = field(factory=dict)
    _counted: set[Path] = field(factory=set)
    _total: int = 0
    _warned: set[str] = field(factory=set)

    def listed(self, cell: Any, folder: Path, where: str) -> Folder:
        """The files, folders and patterns in a list, or with `;` between them, from `folder`.

        `a/./b` is put in the task's folder as `b`, and `!PATTERN` leaves out what fits it.
        """
        names = list(paths_in(cell))
        exclusions = [name for name in names if name.startswith("!") and not os.path.lexists(folder / name)]
        left_out = tuple(name[1:].rstrip("/") for name in exclusions)
        entries: dict[str, File] = {}
        for name in names:
            if name in exclusions:
                continue
            if (folder, name, left_out) not in self._found:
                self._found[folder, name, left_out] = self._find(name, folder, left_out, where)
            entries |= self._found[folder, name, left_out]
        files = Folder(entries)
        if links := files.links_out():
            self._warn_once(f"Links that lead out of a task's folder are left out: {', '.join(links):.300}.")
            files = files.without(links)
        return files

    def database(self, row: dict[str, Any], folder: Path) -> Path | None:
        """The SQLite file that a column such as `db_id` names, if it is in `folder` or up to two folders down."""
        name = next((as_text(row[column]) for column in named(row, _DATABASES)), "")
        if not name or "\0" in name or _leaves_its_folder(name):
            return None
        if (folder, name) not in self._databases:
            patterns = [
                f"{below}{glob.escape(name)}{suffix}"
                for below in ("", "*/", "*/*/")
                for suffix in (".sqlite", ".sqlite3", ".db", "")
            ]
            found = (path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file())
            self._databases[folder, name] = next(found, None)
        return self._databases[folder, name]

    def _find(self, name: str, folder: Path, left_out: Sequence[str], where: str) -> dict[str, File]:
        if _leaves_its_folder(name):
            raise ConfigError(
                f"{where}: the file {name} is outside {folder}. Give its path from there, "
                "or from another folder that you name in tasks.attachments."
            )
        above, marker, below = f"{name}/".partition("/./")
        root, pattern = (folder / above, below.rstrip("/")) if marker else (folder, name)

        def keep(path: Path) -> bool:
            return self._is_wanted(path, root, left_out) and self._count(path, where)

        try:
            paths = [root / pattern]
            if not os.path.lexists(paths[0]) and glob.escape(pattern) != pattern:
                paths = [root / found for found in sorted(glob.glob(pattern, root_dir=root, recursive=True))]
                paths = [path for path in paths if self._is_wanted(path, root, left_out)]
                if not paths:
                    raise ConfigError(f"{where}: nothing in {root} fits {pattern}. {_fix(name, folder)}")
                if outside := [path for path in paths if not _is_within(path, folder)]:
                    self._warn_once(f"Links that lead out of {folder} are left out, such as {outside[0]}.")
                    paths = [path for path in paths if path not in outside]
            entries: dict[str, File] = {}
            for path in paths:
                kept_as = path.relative_to(root).as_posix()
                if kept_as in entries:  # It is in a folder that fitted too.
                    continue
                if not _is_within(path, folder):
                    raise ConfigError(
                        f"{where}: {name} is a link that leads out of {folder}, to {path.resolve()}. "
                        "Put the file itself there, or name a folder that holds it in tasks.attachments."
                    )
                if not path.is_dir():
                    entries[kept_as] = self._file(path, where)
                    continue
                prefix = "" if kept_as == "." else f"{kept_as}/"
                if prefix:
                    entries[kept_as] = File("folder", 0o755)
                entries |= {prefix + inner: _portable(file) for inner, file in Folder.read(path, keep).entries.items()}
        except (OSError, ValueError, RuntimeError) as error:
            raise ConfigError(f"{where}: the attached file cannot be read ({error}). {_fix(name, folder)}") from None
        return entries

    def _file(self, path: Path, where: str) -> File:
        if path not in self._files:
            self._count(path.resolve(strict=True), where)
            if not path.is_file():
                raise ConfigError(f"{where}: {path} is neither a file nor a folder. Attach one of those.")
            self._files[path] = _portable(File.at(path))
        return self._files[path]

    def _is_wanted(self, path: Path, root: Path, left_out: Sequence[str]) -> bool:
        name = path.relative_to(root)
        if any(part in _NEVER_ATTACHED for part in name.parts):
            return False
        for pattern in left_out:
            candidates = [p.as_posix() for p in (name, *name.parents)] if "/" in pattern else name.parts
            if any(fnmatchcase(candidate, pattern) for candidate in candidates):
                return False
        if any(path.name == secret.name and path.resolve() == secret.resolve() for secret in self.private):
            self._warn_once(f"{path} holds the tasks or their answers, so it is not attached with its folder.")
            return False
        return True

    def _count(self, path: Path, where: str) -> bool:
        """Refuses what is past a limit, before it is read."""
        if path not in self._counted:
            self._counted.add(path)
            size = path.lstat().st_size
            self._total += size
            if size > MAX_ATTACHMENT_BYTES:
                raise ConfigError(
                    f"{where}: the file {path.name} is over {MAX_ATTACHMENT_BYTES >> 30} GB. Attach a smaller one."
                )
        if self._total > MAX_ATTACHED_BYTES or len(self._counted) > MAX_ATTACHED_FILES:
            raise ConfigError(
                f"{where}: the attachments up to here are over {MAX_ATTACHED_BYTES >> 30} GB, "
                f"or {MAX_ATTACHED_FILES:,} files. Take a sample."
            )
        return True

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)


def _portable(file: File) -> File:
    """With one of the two modes that git keeps, so that a task is the same in every checkout."""
    if file.kind == "link":
        return file
    return evolve(file, mode=0o755 if file.kind == "folder" or file.mode & 0o100 else 0o644)


def _is_within(path: Path, folder: Path) -> bool:
    """In Hugging Face's cache, every file of a snapshot is a link into the `blobs` beside the snapshots."""
    real, home = path.resolve(), folder.resolve()
    is_cached = real.parent.name == "blobs" and home.is_relative_to(real.parent.with_name("snapshots"))
    return real.is_relative_to(home) or is_cached


def paths_in(cell: Any) -> Iterator[str]:
    value = unpacked(cell)
    for item in value if isinstance(value, list) else as_text(value).split(";"):
        if name := as_text(item):
            yield name.replace("\\", "/")


def _leaves_its_folder(name: str) -> bool:
    return Path(name).is_absolute() or ".." in Path(name).parts


def _fix(name: str, folder: Path) -> str:
    """Names the folder nearby that has the file, if one does."""
    if "\0" not in name and Path(name).name:
        for below in ("*/", "*/*/", "../*/"):
            for path in sorted(folder.glob(below + glob.escape(name))):
                home = path.parents[len(Path(name).parts) - 1].resolve()
                return f"There is one in another folder. To use that folder: {setting('attachments', str(home))}"
    return (
        f"If the files are in another folder: {setting('attachments', 'FOLDER')}. "
        f"If that column does not name files: {setting('columns.files', '')}"
    )
