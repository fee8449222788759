"""The loader behind `[tasks]`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith import Config, ConfigError, Dataset, Task, digest
from evosmith_plugins.judges.base import AgainstReference
from evosmith_plugins.judges.fields import Fields
from evosmith_plugins.tasks.answers import LISTS_QUESTION, Lists
from evosmith_plugins.tasks.attachments import Attachments
from evosmith_plugins.tasks.cells import Row
from evosmith_plugins.tasks.choices import Naming
from evosmith_plugins.tasks.columns import Columns
from evosmith_plugins.tasks.entries import Entry, Reader, Source
from evosmith_plugins.tasks.formats import read_labels, read_rows
from evosmith_plugins.tasks.hub import HuggingFace
from evosmith_plugins.tasks.labels import joined
from evosmith_plugins.tasks.matching import matching_rows
from evosmith_plugins.tasks.questions import task_for
from evosmith_plugins.tasks.references import settle_answers
from evosmith_plugins.tasks.splits import NAMES, USUAL_SPLIT, Split, divide, interleave
from evosmith_plugins.tasks.templates import Template

log = logging.getLogger("evosmith")


@frozen
class Files:
    """Tasks from `files`, from `rows` or from `huggingface`. `seed` decides the split, whatever the run's seeds are.

    `template` and `reference_template` write the prompt and the reference from the columns. `skip` lists ids.
    `header` names the columns of a table that has no header row. `labels` is a second file with the answers, and
    `attachments` the folder of the tasks' files. `lists` says whether any item of a listed answer is right or only
    the whole list, and `choice_by` how answers name a choice.

    `for_each` makes a task of each path that fits a pattern, such as `repos/{{ name }}`. `attach` lists files, folders
    and patterns for the agent, and `judge_files` those that only the judge gets. Both may name columns.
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
    header: tuple[str, ...] = ()
    labels: Path | None = None
    attachments: Path | None = None
    lists: Lists | None = None
    choice_by: Naming | None = None
    for_each: str | None = None
    attach: tuple[str, ...] = ()
    judge_files: tuple[str, ...] = ()

    def load(self) -> Dataset:
        own = [*self.files, *(self.split.files.values() if self.split else ()), self.labels]
        reader, attachments = self._reader(), Attachments([path for path in own if path])
        sources = [reader.flattened(source) for source in self._sources()]
        entries, notes = [], []
        for source in self._with_labels(sources):
            read, said = reader.read(source, attachments)
            entries += read
            notes += said
        entries, note = settle_answers(entries, self.lists, self.choice_by)
        if note:
            notes.append(note)
        entries = _without_repeats(entries)
        splits = self._splits(entries)
        references = {entry.task.key: entry.right[0] for entry in entries if entry.right}
        _warn_of_overlap(splits, references)
        return Dataset(
            train=tuple(splits["train"]),
            validation=tuple(splits["validation"]),
            test=tuple(splits["test"]),
            references=references,
            order=tuple(entry.task.key for entry in entries),
            alternatives={entry.task.key: entry.right[1:] for entry in entries if entry.right[1:]},
            notes=tuple(dict.fromkeys(notes)),
            judge_files={entry.task.key: entry.judge_files for entry in entries if entry.judge_files.entries},
        )

    def check(self, config: Config, dataset: Dataset) -> None:
        """Where the grader could score lists in the wrong reading, the user must choose one."""
        grader = config.grader
        if isinstance(grader, Fields):  # It compares whole lists.
            is_unclear = self.lists is None and any(map(_has_whole_list, dataset.alternatives.values()))
        else:
            compares_text = isinstance(grader, AgainstReference) and grader.references_are_answers
            is_unclear = compares_text and LISTS_QUESTION in dataset.notes
        if is_unclear:
            raise ConfigError(f"tasks.lists: {LISTS_QUESTION}")

    def task_for(self, question: str | Mapping[str, Any], examples: Sequence[Task]) -> Task:
        """The task that a row of columns, or its bare input, would have been among `examples`."""
        return task_for(self._reader(), question, examples)

    def _reader(self) -> Reader:
        return Reader(
            self.columns,
            Template("tasks.template", self.template, may_be_constant=bool(self.attach)) if self.template else None,
            Template("tasks.reference_template", self.reference_template) if self.reference_template else None,
            self.skip,
            self.lists,
            tuple(Template("tasks.attach", path, may_be_constant=True) for path in self.attach),
            tuple(Template("tasks.judge_files", path, may_be_constant=True) for path in self.judge_files),
        )

    def _sources(self) -> Iterator[Source]:
        by_split = self.split.files if self.split else {}
        given = {
            "files": self.files,
            "a file for each split": by_split,
            "rows": self.rows,
            "huggingface": self.huggingface,
            "for_each": self.for_each,
        }
        named = [name for name, value in given.items() if value]
        if len(named) > 1:
            raise ConfigError(f"tasks: both {named[0]} and {named[1]} are given. Keep one of the two.")
        if not named:
            raise ConfigError('tasks.files: there are no tasks. Pass --tasks FILE, or add [tasks] files = ["FILE"].')
        for split, path in by_split.items():
            yield self._file(path, split, "", split)
        names = [path.name.removesuffix(".gz").rpartition(".")[0] for path in self.files]
        if len(set(names)) < len(names):
            names = [f"{path.parent.name}/{path.stem}" for path in self.files]
        for path, name in zip(self.files, names, strict=True):
            # With several files, each is a category unless its rows say otherwise.
            yield self._file(path, name, name if len(names) > 1 else "", None)
        folder = self.attachments or Path()
        if self.rows:
            rows = [_row(f"tasks, row {number}", row) for number, row in enumerate(self.rows, 1)]
            yield Source("tasks", rows, "task", folder=folder)
        if self.for_each:
            if not self.template:
                raise ConfigError("tasks.template: with for_each, it says what the agent is to do. Add it.")
            rows = matching_rows(self.for_each, folder)
            yield Source(
                "tasks.for_each", rows, "task", folder=folder, ids=tuple("/".join(r.values()) for _, r in rows)
            )
        if self.huggingface:
            for own_split, rows in self.huggingface.read():
                yield Source("the data set", rows, own_split or "task", split=own_split, folder=folder)

    def _file(self, path: Path, name: str, category: str, split: str | None) -> Source:
        rows = read_rows(path, self.encoding, self.sheet, self._reader().is_column, self.header)
        return Source(str(path), rows, name, category, split, self.attachments or path.parent)

    def _with_labels(self, sources: list[Source]) -> Iterator[Source]:
        if self.labels is None:
            yield from sources
            return
        labels = read_labels(self.labels, self.encoding, self._reader().is_column)
        rows = [row for source in sources for row in source.rows]
        added = iter(joined(rows, labels, self.columns.id, str(self.labels)))
        for source in sources:
            pairs = [(where, row, next(added)) for where, row in source.rows]
            secret = tuple(dict.fromkeys(name for _, _, cells in pairs for name in cells))
            yield evolve(source, rows=[(where, row | cells) for where, row, cells in pairs], secret=secret)

    def _splits(self, entries: list[Entry]) -> dict[str, list[Task]]:
        if self._divides(entries):
            return divide([entry.task for entry in entries], self.split or USUAL_SPLIT, self.seed)
        for entry in entries:
            if not entry.split:
                raise ConfigError(f"{entry.where}: this task has no split, though others do. Give it one.")
        splits = {name: [entry.task for entry in entries if entry.split == name] for name in NAMES}
        if self.split is None:
            return splits
        if not splits["validation"] and isinstance(self.split.validation, int | float):
            carved = divide(splits["train"], Split(validation=self.split.validation), self.seed)
            splits["validation"], splits["train"] = carved["validation"], carved["test"]
        for name in NAMES:  # The file decides which split a task is in. A count can still make a split smaller.
            if type(count := getattr(self.split, name)) is int:
                splits[name] = interleave(splits[name], self.seed)[:count]
        return splits

    def _divides(self, entries: list[Entry]) -> bool:
        """Whether the tasks come with no splits. A `split` column with one value may only say where they came from."""
        given = {entry.split for entry in entries}
        if len(given) > 1 or (self.split and self.split.files):
            return False
        if given <= {None, "validation"}:
            return True
        return any(self.split and self.split.asks_for(name) for name in {"train", "test"} - given)


def _row(where: str, row: object) -> Row:
    if isinstance(row, Mapping):
        return where, {str(column): value for column, value in row.items()}
    if isinstance(row, tuple | list) and len(row) == 2:
        return where, {"prompt": row[0], "reference": row[1]}
    raise ConfigError(f"{where}: expected a dict, or a pair of a question and its answer, but got {row!r:.60}.")


def _has_whole_list(alternatives: Sequence[str]) -> bool:
    """Whether a list was guessed to hold several right answers. The list itself is then the last of them."""
    return alternatives[-1].startswith("[")


def _without_repeats(entries: Sequence[Entry]) -> list[Entry]:
    first: dict[str, Entry] = {}
    for entry in entries:
        earlier = first.setdefault(entry.task.key, entry)
        if earlier is entry:
            continue
        if (earlier.right, earlier.split, earlier.judge_files) != (entry.right, entry.split, entry.judge_files):
            raise ConfigError(f"{entry.where}: the same task as {earlier.where}, with another answer or split.")
        log.warning("%s repeats %s, and is left out.", entry.where, earlier.where)
    return list(first.values())


def _warn_of_overlap(splits: Mapping[str, list[Task]], references: Mapping[str, str]) -> None:
    def content(task: Task) -> str:
        # Tasks with no answer may share a prompt and differ in their worlds, which their other columns describe.
        return digest(task.prompt, task.files, task.turns, {} if task.key in references else task.metadata)

    taught = {content(task) for task in splits["train"] + splits["validation"]}
    if seen := [task.id for task in splits["test"] if content(task) in taught]:
        log.warning("%d test tasks are also training or validation tasks (%s is one).", len(seen), seen[0])
