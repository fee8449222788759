"""The loader behind `[tasks]`."""

import json
import logging
from collections.abc import Iterator, Mapping
from decimal import Decimal
from math import isnan
from pathlib import Path
from typing import Any
from unicodedata import normalize

from attrs import evolve, frozen

from evosmith import ConfigError, Dataset, Task, digest, nearest, too_deep
from evosmith_plugins.tasks.columns import Columns, is_usual
from evosmith_plugins.tasks.formats import read_rows
from evosmith_plugins.tasks.hub import HuggingFace
from evosmith_plugins.tasks.nested import Row, too_nested
from evosmith_plugins.tasks.splits import NAMES, Split, divide, interleave, split_named
from evosmith_plugins.tasks.templates import Template

log = logging.getLogger("evosmith")

MAX_ATTACHMENT_BYTES = 64 * 2**20
MAX_ATTACHED_BYTES = 2 * 2**30
USUAL_SPLIT = Split(0.4, 0.2, 0.4)


@frozen
class Entry:
    """A task as its file gives it."""

    task: Task
    reference: str | None
    split: str | None
    where: str


@frozen
class Source:
    """Rows from one place. `name` starts the ids that they lack, and `folder` holds their attachments."""

    label: str
    rows: list[Row]
    name: str
    category: str = ""
    split: str | None = None
    folder: Path = Path()


@frozen
class Files:
    """Tasks from `files`, from `rows` or from `huggingface`. `seed` decides the split, whatever the run's seeds are.

    `template` and `reference_template` write the prompt and the reference from the columns. `skip` lists ids.
    """

    files: tuple[Path, ...] = ()
    rows: tuple[Any, ...] = ()
    huggingface: HuggingFace | None = None
    split: Split | None = None
    seed: int = 0
    columns: Columns = Columns()
    template: str | None = None
    reference_template: str | None = None
    skip: tuple[str, ...] = ()
    sheet: str | None = None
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

    def _sources(self) -> Iterator[Source]:
        by_split = self.split.files if self.split else {}
        given = {
            "files": self.files,
            "a file for each split": by_split,
            "rows": self.rows,
            "huggingface": self.huggingface,
        }
        if len(named := [name for name, value in given.items() if value]) > 1:
            raise ConfigError(f"tasks: both {named[0]} and {named[1]} are given. Keep one of the two.")
        if not named:
            raise ConfigError('tasks.files: there are no tasks. Pass --tasks FILE, or add [tasks] files = ["FILE"].')
        # With several files, each is a category unless its rows say otherwise.
        names = [path.name.removesuffix(".gz").rpartition(".")[0] for path in self.files]
        names = names if len(set(names)) == len(names) else [f"{path.parent.name}/{path.stem}" for path in self.files]
        for split, path in by_split.items():
            yield self._file(path, split, "", split)
        for path, name in zip(self.files, names, strict=True):
            yield self._file(path, name, name if len(names) > 1 else "", None)
        if self.rows:
            yield Source("tasks", [_row(f"tasks, row {n}", row) for n, row in enumerate(self.rows, 1)], "task")
        for own_split, rows in self.huggingface.read() if self.huggingface else ():
            yield Source("the data set", rows, own_split or "task", split=own_split)

    def _file(self, path: Path, name: str, category: str, split: str | None) -> Source:
        templates = [template for template in self._templates() if template]

        def is_column(cell: str) -> bool:
            return self.columns.recognises(cell) or any(template.uses(cell) for template in templates)

        return Source(
            str(path), read_rows(path, self.encoding, self.sheet, is_column), name, category, split, path.parent
        )

    def _templates(self) -> list[Template | None]:
        sources = {"tasks.template": self.template, "tasks.reference_template": self.reference_template}
        return [Template(key, source) if source else None for key, source in sources.items()]

    def _entries(self) -> list[Entry]:
        """Every task, in the order of the files."""
        entries = [entry for source in self._sources() for entry in self._read(source)]
        first: dict[str, Entry] = {}
        for entry in entries:
            if (earlier := first.setdefault(entry.task.key, entry)) is not entry:
                if (earlier.reference, earlier.split) != (entry.reference, entry.split):
                    raise ConfigError(f"{entry.where}: the same task as {earlier.where}, with another answer or split.")
                log.warning("%s repeats %s, and is left out.", entry.where, earlier.where)
        return list(first.values())

    def _read(self, source: Source) -> Iterator[Entry]:
        prompt, reference = self._templates()
        wanted = evolve(self.columns, prompt="" if prompt else self.columns.prompt or None)
        wanted = evolve(wanted, reference="") if reference else wanted
        header = dict.fromkeys(key for _, row in source.rows for key in row)
        columns = wanted.locate(header, source.label)
        if prompt and "reference" in columns and prompt.uses(columns["reference"]):
            raise ConfigError(
                f"tasks.template: it shows {columns['reference']!r}, which holds the answer. "
                "If it does not: --set tasks.columns.reference="
            )
        # A worked solution beside the answer would give the answer away.
        hidden = {name for name in header if is_usual(name, "reference") or (reference and reference.uses(name))}
        hidden = {name for name in hidden if not (prompt and prompt.uses(name))} | set(columns.values())
        spellings: dict[str, str] = {}  # `Sums` and `sums` are one category, spelt as it was first.
        attached = 0
        for number, (where, row) in enumerate(source.rows, 1):
            if too_deep(row):
                raise too_nested(where)
            cells = {field: _as_text(row.get(column)) for field, column in columns.items()}
            if cells.get("id") in self.skip:
                continue
            for field, template in (("prompt", prompt), ("reference", reference)):
                cells |= {field: _as_text(template.fill(row, where))} if template else {}
            if not cells["prompt"]:
                raise ConfigError(
                    f"{where}: {columns.get('prompt', 'prompt')!r} is empty. Fill it in, or remove the row."
                )
            named = cells.get("category") or source.category
            task = Task(
                id=cells.get("id") or f"{source.name}-{number}",
                prompt=cells["prompt"],
                files=dict(_attachments(row.get(columns.get("files", "")), source.folder, where)),
                category=spellings.setdefault(normalize("NFKC", named).casefold(), named),
                metadata=json.loads(_as_text({name: value for name, value in row.items() if name not in hidden})),
            )
            if (attached := attached + sum(map(len, task.files.values()))) > MAX_ATTACHED_BYTES:
                raise ConfigError(
                    f"{where}: the attachments up to here are over {MAX_ATTACHED_BYTES >> 30} GB. Take a sample."
                )
            split = source.split or _split_name(cells.get("split"), where)
            yield Entry(task, cells.get("reference") or None, split, where)

    def _splits(self, entries: list[Entry]) -> dict[str, list[Task]]:
        if not any(entry.split for entry in entries):
            return divide([entry.task for entry in entries], self.split or USUAL_SPLIT, self.seed)
        for entry in entries:
            if not entry.split:
                raise ConfigError(f"{entry.where}: this task has no split, though others do. Give it one.")
        splits = {name: [entry.task for entry in entries if entry.split == name] for name in NAMES}
        if not splits["validation"] and isinstance(size := getattr(self.split, "validation", None), int | float):
            _, splits["validation"], splits["train"] = divide(
                splits["train"], Split(validation=size), self.seed
            ).values()
        for name in NAMES:  # The file decides which split a task is in. A count can still make a split smaller.
            if type(count := getattr(self.split, name, None)) is int:
                splits[name] = interleave(splits[name], self.seed)[:count]
        return splits


def _row(where: str, row: object) -> Row:
    if isinstance(row, Mapping):
        return where, {str(column): value for column, value in row.items()}
    if isinstance(row, tuple | list) and len(row) == 2:
        return where, {"prompt": row[0], "reference": row[1]}
    raise ConfigError(f"{where}: expected a dict, or a pair of a question and its answer, but got {row!r:.60}.")


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=lambda v: float(v) if isinstance(v, Decimal) else str(v))
    missing = value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and isnan(value))
    return "" if missing else str(value).replace("\r\n", "\n").strip()


def _split_name(value: str | None, where: str) -> str | None:
    if value and not split_named(value):
        raise ConfigError(
            f"{where}: {value!r} is not a split. {nearest(value, NAMES)} "
            "To ignore the column: --set tasks.columns.split="
        )
    return split_named(value) if value else None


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
