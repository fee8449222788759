"""Rows as tasks, each with its right answers."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from attrs import astuple, evolve, frozen

from evosmith import ConfigError, Task, nearest, too_deep
from evosmith_plugins.tasks.answers import Answer, Lists, how_lists_are_meant, read_answer
from evosmith_plugins.tasks.attachments import Attachments
from evosmith_plugins.tasks.cells import Row, as_text
from evosmith_plugins.tasks.choices import Choices, Naming, names_a_choice, right_labels
from evosmith_plugins.tasks.columns import CHATS, Columns, is_among, is_usual, plain, setting
from evosmith_plugins.tasks.exports import plain_rows
from evosmith_plugins.tasks.layout import DEFAULT_PROMPT, Layout
from evosmith_plugins.tasks.locating import Locator, is_sql
from evosmith_plugins.tasks.nested import too_nested, unnested
from evosmith_plugins.tasks.splits import NAMES, split_named
from evosmith_plugins.tasks.templates import Template
from evosmith_plugins.tasks.unseen import unseen_notes

log = logging.getLogger("evosmith")

UNANSWERABLE = "unanswerable"


@frozen
class Source:
    """Rows from one place. `name` starts the ids that they lack, and `folder` holds their attachments.

    `secret` are the columns that came from a file of labels.
    """

    label: str
    rows: list[Row]
    name: str
    category: str = ""
    split: str | None = None
    folder: Path = Path()
    secret: tuple[str, ...] = ()


@frozen
class Entry:
    """A task as its file gives it. `right` is its reference and further right answers, once those are settled."""

    task: Task
    answer: Answer
    choices: Choices
    split: str | None
    where: str
    right: tuple[str, ...] = ()


@frozen
class Reader:
    """Turns rows into entries, under the user's settings."""

    columns: Columns
    template: Template | None
    reference_template: Template | None
    skip: tuple[str, ...] = ()
    lists: Lists | None = None

    def is_named(self, column: str) -> bool:
        """Whether the settings name this column."""
        if plain(column) in [plain(name) for name in astuple(self.columns) if name]:
            return True
        return any(template and template.uses(column) for template in (self.template, self.reference_template))

    def is_column(self, name: str) -> bool:
        """Whether a header might have this name."""
        return self.columns.recognises(name) or self.is_named(name)

    def flattened(self, source: Source) -> Source:
        """The source with one task in each row, and each of its parts in a column."""
        for where, row in source.rows:
            if too_deep(row):
                raise too_nested(where)
        rows = plain_rows(list(unnested(source.rows, self._asks)), self.is_named, source.label)
        return evolve(source, rows=rows)

    def layout(self, source: Source) -> Layout:
        templates = (self.template, self.reference_template)
        return Locator(source.rows, source.label, self.columns, *templates, source.secret).layout()

    def read(self, source: Source, attachments: Attachments) -> tuple[list[Entry], list[str]]:
        """The source's entries, and notes on what the model will not see of it."""
        if not source.rows:
            return [], []
        layout = self.layout(source)
        fields = layout.fields
        kept = {n: r for n, r in enumerate(source.rows, 1) if as_text(r[1].get(fields.get("id", ""))) not in self.skip}
        rows = list(kept.values())
        column = fields.get("reference", "")
        answers = [read_answer(layout.answer(row, where), column, where, self.lists) for where, row in rows]
        files = [attachments.listed(row.get(fields.get("files", "")), source.folder, where) for where, row in rows]
        notes, wanted = [], None
        if self._needs_databases(layout, answers):
            files = [attachments.database(row, source.folder, where) for where, row in rows]
            if any(files):
                wanted = "one SQLite query, as text."
            if not all(files):
                notes.append(
                    "The answers are SQL, but some tasks have no database. Name each one's SQLite file in a `db_id` "
                    f"column. If those files are in another folder: {setting('attachments', 'FOLDER')}"
                )
        elif "prompt" in fields and _some_are_unanswerable(answers):
            wanted = f'words from the passage, or "{UNANSWERABLE}" if it does not say.'
            answers = [answer if answer.right("any") else Answer(UNANSWERABLE) for answer in answers]
        if wanted and "answer_format" not in layout.header:
            rows = [(where, row | {"answer_format": wanted}) for where, row in rows]
            layout = evolve(layout, after=(*layout.after, "answer_format"))
        entries = []
        spellings: dict[str, str] = {}  # `Sums` and `sums` are one category, spelt as it was first.
        for number, (where, row), answer, attached in zip(kept, rows, answers, files, strict=True):
            cells = {name: as_text(row.get(fields.get(name, ""))) for name in ("id", "category", "split")}
            category = cells["category"] or source.category
            task = evolve(
                layout.task(row, where),
                id=cells["id"] or f"{source.name}-{number}",
                files=attached,
                category=spellings.setdefault(normalize("NFKC", category).casefold(), category),
            )
            split = source.split or _split_name(cells["split"], where)
            entries.append(Entry(task, answer, layout.choices_in(row), split, where))
        unseen = unseen_notes(layout, rows, [entry.task for entry in entries], [answer.text for answer in answers])
        return entries, [*unseen, *notes]

    def _asks(self, row: dict[str, Any]) -> bool:
        """Whether the row has the columns that its prompt is made from."""
        if self.template and not self.template.uses(DEFAULT_PROMPT):
            return set(map(plain, self.template.names)) <= set(map(plain, row))
        if self.columns.prompt:
            return plain(self.columns.prompt) in map(plain, row)
        asking = [name for name in row if is_usual(name, "prompt") or is_among(name, CHATS) or name == "vars"]
        return any(plain(name) != "questions" or not isinstance(row[name], list) for name in asking)

    def _needs_databases(self, layout: Layout, answers: Sequence[Answer]) -> bool:
        if "files" in layout.fields or self.columns.files == "" or "prompt" not in layout.fields:
            return False
        return 2 * sum(is_sql(answer.text) for answer in answers) > len(answers)


def settle_answers(entries: list[Entry], lists: Lists | None, naming: Naming | None) -> tuple[list[Entry], str | None]:
    """The entries with their right answers, and a note if one is due. All files are read in one way."""
    note = None
    if lists is None:
        lists, note = how_lists_are_meant([(entry.task.prompt, entry.answer) for entry in entries])
    entries = [evolve(entry, right=tuple(entry.answer.right(lists))) for entry in entries]
    given = {index: _named_choices(entry) for index, entry in enumerate(entries) if entry.choices}
    answered = [(entries[i].where, answer, entries[i].choices) for i, answers in given.items() for answer in answers]
    if not answered:
        return entries, note
    if not naming and 2 * sum(names_a_choice(answer, choices) for _, answer, choices in answered) < len(answered):
        log.warning("The answers, such as %.60r, name none of their choices, so they stay as they are.", answered[0][1])
        return entries, note
    labels = iter(right_labels(answered, naming))
    for index, answers in given.items():
        entries[index] = _with_labels(entries[index], [next(labels) for _ in answers], lists)
    return entries, note


def _named_choices(entry: Entry) -> list[str]:
    """Each answer that names one choice."""
    if entry.answer.items is None:
        return list(entry.right)
    return [text for text in map(as_text, entry.answer.items) if text]


def _with_labels(entry: Entry, labels: list[str], lists: Lists) -> Entry:
    if entry.answer.items is not None and lists == "whole" and not entry.answer.any_of:
        return evolve(entry, right=(as_text(labels),))
    return evolve(entry, right=tuple(dict.fromkeys(labels)))


def _some_are_unanswerable(answers: Sequence[Answer]) -> bool:
    """Whether answers are places in a passage, and some tasks have none."""
    has_places = any(answer.items and '"answer_start"' in answer.text for answer in answers)
    return has_places and any(answer.items == () for answer in answers)


def _split_name(value: str, where: str) -> str | None:
    if value and not split_named(value):
        raise ConfigError(
            f"{where}: {value!r} is not a split. {nearest(value, NAMES)} "
            f"To ignore the column: {setting('columns.split', '')}"
        )
    return split_named(value)
