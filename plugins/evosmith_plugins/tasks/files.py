"""The loader behind `[tasks]`."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize

from attrs import frozen

from evosmith import ConfigError, Dataset, Task, digest, nearest
from evosmith_plugins.tasks.columns import Columns, is_usual, plain
from evosmith_plugins.tasks.formats import read_rows
from evosmith_plugins.tasks.splits import NAMES, Split, divide, interleave

log = logging.getLogger("evosmith")

MAX_ATTACHMENT_BYTES = 64 * 2**20
USUAL_SPLIT = Split(0.4, 0.2, 0.4)
_SPLIT_NAMES = {name: name for name in NAMES} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}


@frozen
class Entry:
    """A task as its file gives it."""

    task: Task
    reference: str | None
    split: str | None
    where: str


@frozen
class Files:
    """Tasks from CSV, JSON or JSON Lines files. `seed` decides the split, whatever the run's seeds are."""

    files: tuple[Path, ...] = ()
    split: Split | None = None
    seed: int = 0
    columns: Columns = Columns()
    encoding: str | None = None

    def load(self) -> Dataset:
        entries = self._entries()
        splits = self._splits(entries)
        taught = {digest(task.prompt, task.files) for task in splits["train"] + splits["validation"]}
        if seen := [task.id for task in splits["test"] if digest(task.prompt, task.files) in taught]:
            log.warning("%d test tasks are also training or validation tasks (%s is one).", len(seen), seen[0])
        references = {entry.task.key: entry.reference for entry in entries if entry.reference is not None}
        train, validation, test = (tuple(splits[name]) for name in NAMES)
        return Dataset(train, validation, test, references, tuple(entry.task.key for entry in entries))

    def _entries(self) -> list[Entry]:
        """Every task, in the order of the files."""
        by_split = self.split.files if self.split else {}
        if by_split and self.files:
            raise ConfigError("tasks: both `files` and a file for each split are given. Keep one of the two.")
        if not (by_split or self.files):
            raise ConfigError('tasks.files: there are no tasks. Pass --tasks FILE, or add [tasks] files = ["FILE"].')
        # With several files, each is a category unless its rows say otherwise.
        names = [path.stem for path in self.files]
        names = names if len(set(names)) == len(names) else [f"{path.parent.name}/{path.stem}" for path in self.files]
        entries = [entry for split, path in by_split.items() for entry in self._read(path, split, "", split)]
        for path, name in zip(self.files, names, strict=True):
            entries += self._read(path, name, name if len(names) > 1 else "", None)
        first: dict[str, Entry] = {}
        for entry in entries:
            if (earlier := first.setdefault(entry.task.key, entry)) is not entry:
                if (earlier.reference, earlier.split) != (entry.reference, entry.split):
                    raise ConfigError(f"{entry.where}: the same task as {earlier.where}, with another answer or split.")
                log.warning("%s repeats %s, and is left out.", entry.where, earlier.where)
        return list(first.values())

    def _read(self, path: Path, name: str, category: str, split: str | None) -> Iterator[Entry]:
        rows = read_rows(path, self.encoding, self.columns.recognises)
        columns = self.columns.locate(dict.fromkeys(key for _, row in rows for key in row), str(path))
        spellings: dict[str, str] = {}  # `Sums` and `sums` are one category, spelt as it was first.
        for number, (where, row) in enumerate(rows, 1):
            cells = {field: _as_text(row.get(column)) for field, column in columns.items()}
            if not cells["prompt"]:
                raise ConfigError(f"{where}: {columns['prompt']!r} is empty. Fill it in, or remove the row.")
            # A worked solution beside the answer would give the answer away.
            rest = {k: v for k, v in row.items() if k not in columns.values() and not is_usual(k, "reference")}
            named = cells.get("category") or category
            task = Task(
                id=cells.get("id") or f"{name}-{number}",
                prompt=cells["prompt"],
                files=dict(_attachments(row.get(columns.get("files", "")), path.parent, where)),
                category=spellings.setdefault(normalize("NFKC", named).casefold(), named),
                metadata=json.loads(json.dumps(rest, default=float)),
            )
            yield Entry(task, cells.get("reference") or None, split or _split_name(cells.get("split"), where), where)

    def _splits(self, entries: list[Entry]) -> dict[str, list[Task]]:
        if not any(entry.split for entry in entries):
            return divide([entry.task for entry in entries], self.split or USUAL_SPLIT, self.seed)
        for entry in entries:
            if not entry.split:
                raise ConfigError(f"{entry.where}: this task has no split, though others do. Give it one.")
        splits = {name: [entry.task for entry in entries if entry.split == name] for name in NAMES}
        for name in NAMES:  # The file decides which split a task is in. A count can still make a split smaller.
            if type(count := getattr(self.split, name, None)) is int:
                splits[name] = interleave(splits[name], self.seed)[:count]
        return splits


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=float)
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def _split_name(value: str | None, where: str) -> str | None:
    if value and plain(value) not in _SPLIT_NAMES:
        raise ConfigError(
            f"{where}: {value!r} is not a split. {nearest(value, NAMES)} "
            "To ignore the column: --set tasks.columns.split="
        )
    return _SPLIT_NAMES[plain(value)] if value else None


def _attachments(cell: Any, folder: Path, where: str) -> Iterator[tuple[str, bytes]]:
    """A list of paths, or paths with `;` between them, from the task file's folder."""
    names = cell if isinstance(cell, list) else _as_text(cell).split(";")
    for name in filter(None, (_as_text(name).replace("\\", "/") for name in names)):
        path = folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ConfigError(
                f"{where}: the file {name} is outside {folder}. Move it there, and give its path from there."
            )
        try:
            if path.stat().st_size > MAX_ATTACHMENT_BYTES:
                raise ConfigError(
                    f"{where}: the file {name} is over {MAX_ATTACHMENT_BYTES >> 20} MB. Attach a smaller one."
                )
            yield Path(name).as_posix(), path.read_bytes()
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"{where}: the attached file cannot be read ({error}). "
                "If that column does not name files: --set tasks.columns.files="
            ) from None
