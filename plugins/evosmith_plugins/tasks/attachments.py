"""The files that tasks come with."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import define, field

from evosmith import ConfigError
from evosmith_plugins.tasks.cells import as_text, unpacked
from evosmith_plugins.tasks.columns import named, setting

MAX_ATTACHMENT_BYTES = 64 * 2**20
MAX_ATTACHED_BYTES = 2 * 2**30
_DATABASES = ("db_id", "db", "database", "db_name")


@define
class Attachments:
    """Reads each file once, however many tasks have it."""

    _read: dict[Path, bytes] = field(factory=dict)
    _databases: dict[tuple[Path, str], Path | None] = field(factory=dict)
    _total: int = 0

    def listed(self, cell: Any, folder: Path, where: str) -> dict[str, bytes]:
        """The files in a list of paths, or in paths with `;` between them, from `folder`."""
        files = {}
        for name in _names(cell):
            if _leaves_its_folder(name):
                raise ConfigError(
                    f"{where}: the file {name} is outside {folder}. Give its path from there, "
                    "or from another folder that you name in tasks.attachments."
                )
            try:
                files[Path(name).as_posix()] = self._bytes(folder / name, where)
            except (OSError, ValueError) as error:
                raise ConfigError(
                    f"{where}: the attached file cannot be read ({error}). {_fix(name, folder)}"
                ) from None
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

    def _bytes(self, path: Path, where: str) -> bytes:
        if path not in self._read:
            if path.stat().st_size > MAX_ATTACHMENT_BYTES:
                raise ConfigError(
                    f"{where}: the file {path.name} is over {MAX_ATTACHMENT_BYTES >> 20} MB. Attach a smaller one."
                )
            self._read[path] = path.read_bytes()
            self._total += len(self._read[path])
        if self._total > MAX_ATTACHED_BYTES:
            raise ConfigError(
                f"{where}: the attachments up to here are over {MAX_ATTACHED_BYTES >> 30} GB. Take a sample."
            )
        return self._read[path]


def _names(cell: Any) -> Iterator[str]:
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
