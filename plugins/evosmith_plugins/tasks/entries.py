"""Rows as tasks, each with its right answers."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize

from attrs import astuple, evolve, field, frozen

from evosmith import ConfigError, Folder, Task, nearest, too_deep
from evosmith_plugins.tasks.answers import Answer, Lists, read_answer
from evosmith_plugins.tasks.attachments import MAX_FOUND_DATABASE_BYTES, Attachments, paths_in
from evosmith_plugins.tasks.cells import Row, as_text, parsed
from evosmith_plugins.tasks.choices import Choices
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
_NO_DATABASE = (
    "The answers are SQL, but some tasks have no database. Name each one's SQLite file in a `db_id` column. "
    f"If those files are in another folder: {setting('attachments', 'FOLDER')}"
)


@frozen
class Source:
    """Rows from one place. `name` starts the ids that they lack, and `folder` holds their attachments.

    `secret` are the columns that came from a file of labels. `ids` are the rows' own, if they are not in a column.
    """

    label: str
    rows: list[Row]
    name: str
    category: str = ""
    split: str | None = None
    folder: Path = Path()
    secret: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


@frozen
class Entry:
    """A task as its file gives it. `right` is its reference and further right answers, once those are settled."""

    task: Task
    answer: Answer
    choices: Choices
    split: str | None
    where: str
    right: tuple[str, ...] = ()
    judge_files: Folder = field(factory=Folder)


@frozen
class _Draft:
    """A row whose prompt is yet to be written."""

    id: str
    where: str
    row: dict[str, Any]
    answer: Answer
    files: Folder
    judge_files: Folder


@frozen
class Reader:
    """Turns rows into entries, under the user's settings."""

    columns: Columns
    template: Template | None
    reference_template: Template | None
    skip: tuple[str, ...] = ()
    lists: Lists | None = None
    attach: tuple[Template, ...] = ()
    judge_files: tuple[Template, ...] = ()

    def is_named(self, column: str) -> bool:
        """Whether the settings name this column."""
        if plain(column) in [plain(name) for name in astuple(self.columns) if name]:
            return True
        templates = (self.template, self.reference_template, *self.attach, *self.judge_files)
        return any(template and template.uses(column) for template in templates)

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
        drafts = list(self._drafts(source, layout, attachments))
        notes = []
        if self._needs_databases(layout, drafts):
            drafts = _with_databases(drafts, source.folder, attachments)
            if any(draft.files for draft in drafts):
                layout, drafts = _asking_for("one SQLite query, as text.", layout, drafts)
            if not all(draft.files for draft in drafts):
                notes.append(_NO_DATABASE)
        elif "prompt" in layout.fields and _some_are_unanswerable([draft.answer for draft in drafts]):
            drafts = [evolve(d, answer=Answer(UNANSWERABLE)) if d.answer.items == () else d for d in drafts]
            wanted = f'words from the passage, or "{UNANSWERABLE}" if it does not say.'
            layout, drafts = _asking_for(wanted, layout, drafts)
        entries = list(_entries(drafts, layout, source))
        if source.ids:  # Its columns are only parts of paths.
            return entries, notes
        rows, answers = [(draft.where, draft.row) for draft in drafts], [draft.answer.text for draft in drafts]
        tasks = [entry.task for entry in entries]
        return entries, [*unseen_notes(layout, rows, tasks, answers, bool(self.judge_files)), *notes]

    def _drafts(self, source: Source, layout: Layout, attachments: Attachments) -> Iterator[_Draft]:
        for number, (where, row) in enumerate(source.rows, 1):
            usual_id = source.ids[number - 1] if source.ids else f"{source.name}-{number}"
            task_id = as_text(layout.cell(row, "id")) or usual_id
            if task_id in self.skip:
                continue
            answer = read_answer(layout.answer(row, where), layout.fields.get("reference", ""), where, self.lists)
            attached = [*paths_in(layout.cell(row, "files")), *_paths(self.attach, layout, row, where)]
            files = attachments.listed(attached, source.folder, where)
            tests = attachments.listed(_paths(self.judge_files, layout, row, where), source.folder, where)
            yield _Draft(task_id, where, row, answer, _apart_from(files, tests), tests)

    def _asks(self, row: dict[str, Any]) -> bool:
        """Whether the row has the columns that its prompt is made from."""
        if self.template and not self.template.uses(DEFAULT_PROMPT):
            return set(map(plain, self.template.names)) <= set(map(plain, row))
        if self.columns.prompt:
            return plain(self.columns.prompt) in map(plain, row)
        asking = [name for name in row if is_usual(name, "prompt") or is_among(name, CHATS) or name == "vars"]
        return any(plain(name) != "questions" or not isinstance(row[name], list) for name in asking)

    def _needs_databases(self, layout: Layout, drafts: Sequence[_Draft]) -> bool:
        if "files" in layout.fields or self.attach or self.columns.files == "" or "prompt" not in layout.fields:
            return False
        return 2 * sum(is_sql(draft.answer.text) for draft in drafts) > len(drafts)


def _paths(templates: Sequence[Template], layout: Layout, row: dict[str, Any], where: str) -> list[str]:
    """A template that is just a column may give a list of paths."""
    paths: list[str] = []
    for template in templates:
        paths += paths_in(parsed(layout.fill(template, row, where)))
    return paths


def _apart_from(files: Folder, tests: Folder) -> Folder:
    """The agent's files, without those that are the judge's, nor the judge's folders that are then empty."""
    if not tests.entries:
        return files
    kept = {name: file for name, file in files.entries.items() if file != tests.entries.get(name)}
    needed = {parent.as_posix() for name in kept for parent in PurePosixPath(name).parents}
    return Folder({name: file for name, file in files.entries.items() if name in kept or name in needed})


def _with_databases(drafts: list[_Draft], folder: Path, attachments: Attachments) -> list[_Draft]:
    kept, too_large = [], Counter[str]()
    for draft in drafts:
        path = attachments.database(draft.row, folder)
        if path is None:
            kept.append(draft)
        elif path.stat().st_size > MAX_FOUND_DATABASE_BYTES:
            too_large[path.name] += 1
        else:
            kept.append(evolve(draft, files=attachments.listed([path.name], path.parent, draft.where)))
    for name, count in too_large.items():
        log.warning("%s is over %d MB, so its tasks are left out (%d).", name, MAX_FOUND_DATABASE_BYTES >> 20, count)
    return kept


def _asking_for(wanted: str, layout: Layout, drafts: list[_Draft]) -> tuple[Layout, list[_Draft]]:
    """Adds a column that tells the model what form its answer takes, unless the file has one."""
    column = "answer_format"
    if column in layout.header:
        return layout, drafts
    return evolve(layout, after=(*layout.after, column)), [evolve(d, row=d.row | {column: wanted}) for d in drafts]


def _entries(drafts: list[_Draft], layout: Layout, source: Source) -> Iterator[Entry]:
    spellings: dict[str, str] = {}  # `Sums` and `sums` are one category, spelt as it was first.
    for draft in drafts:
        category = as_text(layout.cell(draft.row, "category")) or source.category
        category = spellings.setdefault(normalize("NFKC", category).casefold(), category)
        task = evolve(layout.task(draft.row, draft.where), id=draft.id, files=draft.files, category=category)
        split = source.split or _split_name(as_text(layout.cell(draft.row, "split")), draft.where)
        yield Entry(task, draft.answer, layout.choices_in(draft.row), split, draft.where, judge_files=draft.judge_files)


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
