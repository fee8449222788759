"""Finding a file's layout: which of its columns plays which part."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from attrs import define, evolve, field

from evosmith import ConfigError
from evosmith_plugins.tasks import columns as names
from evosmith_plugins.tasks.cells import Row, as_text, is_empty, unpacked
from evosmith_plugins.tasks.chats import is_chat
from evosmith_plugins.tasks.choices import are_listed_in, names_a_choice, read_choices, series
from evosmith_plugins.tasks.columns import Columns, candidates, is_among, named, plain, setting
from evosmith_plugins.tasks.layout import DEFAULT_PROMPT, Layout
from evosmith_plugins.tasks.templates import Template
from evosmith_plugins.tasks.unseen import no_prompt

_SQL = re.compile(r"\(?\s*(select\b.*\bfrom\b|with\b.*\bselect\b)", re.IGNORECASE | re.DOTALL)
_SQL_COLUMNS = ("query", "sql", "gold_sql", "sql_query")


def is_sql(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_SQL.match(cell))


@define
class Locator:
    """Works out the layout of the rows from one place. `secret` columns came from a file of labels."""

    rows: Sequence[Row]
    label: str
    given: Columns
    template: Template | None = None
    reference_template: Template | None = None
    secret: Sequence[str] = ()
    _header: list[str] = field(init=False)
    _fields: dict[str, str] = field(init=False)

    def layout(self) -> Layout:
        self._header = list(dict.fromkeys(name for _, row in self.rows for name in row))
        assembles = not self.template or (self.template.uses(DEFAULT_PROMPT) and DEFAULT_PROMPT not in self._header)
        given = self.given
        if not assembles:
            given = evolve(given, prompt="", choices="")
        if self.reference_template:
            given = evolve(given, reference="")
        self._fields = given.find(self._header, self.label)
        listed = [self._fields.pop("choices")] if "choices" in self._fields else []
        if assembles and "prompt" not in self._fields:
            self._note("prompt", self._prompt())
        if given.reference is None:
            self._note("reference", self._reference(listed or self._choice_columns()))
        for name in ("id", "category", "split", "files"):
            if getattr(given, name) is None:
                groups = candidates(self._free(), name)
                self._note(name, groups[0][0] if groups else None)
        if assembles and "prompt" not in self._fields:
            raise no_prompt(self.rows, self._header, self._fields, self.label)
        self._refuse_a_shown_answer()
        layout = Layout(
            tuple(self._header), self._fields, self.template, self.reference_template, withheld=self._withheld()
        )
        if not assembles:
            return layout
        return evolve(
            layout,
            choices=tuple(listed if given.choices is not None else self._choices()),
            before=self._parts(names.INSTRUCTIONS + names.PASSAGES + names.TABLES),
            after=self._parts(names.AFTER + names.LABELLED),
            turns=(*self._parts(names.SYSTEMS), *filter(self._holds_chats, named(self._free(), names.HISTORIES))),
        )

    def _note(self, name: str, column: str | None) -> None:
        if column is not None:
            self._fields[name] = column

    def _free(self) -> list[str]:
        return [column for column in self._header if column not in self._fields.values()]

    def _cells(self, column: str) -> list[Any]:
        return [row[column] for _, row in self.rows if not is_empty(row.get(column))]

    def _mostly(self, column: str, holds: Callable[[dict[str, Any]], bool]) -> bool:
        """Whether something holds for most of the rows that fill this column."""
        rows = [row for _, row in self.rows if not is_empty(row.get(column))]
        return 2 * sum(map(holds, rows)) > len(rows)

    def _holds_chats(self, column: str) -> bool:
        return any(map(is_chat, self._cells(column)))

    def _holds_sql(self, column: str) -> bool:
        return is_among(column, _SQL_COLUMNS) and self._mostly(column, lambda row: is_sql(row[column]))

    def _prompt(self) -> str | None:
        free = [column for column in self._free() if column not in self.secret]
        filled = [column for column in free if self._cells(column)]
        groups = candidates(filled, "prompt")
        chats = list(filter(self._holds_chats, named(filled, names.CHATS)))
        if chats and not (groups and (candidates(filled, "reference") or self.given.reference)):
            return chats[0]
        if not groups:
            # With no question, the passage is the task: a text to go on with, or a whole prompt.
            others = [*named(filled, names.PASSAGES), *(group[0] for group in candidates(free, "prompt"))]
            return next(iter(others), None)
        found = [column for column in groups[0] if not self._holds_sql(column)] or groups[0]
        # Beside a question, an instruction and an input are parts of the prompt.
        for part in ("input", "instruction"):
            found = [column for column in found if not is_among(column, (part,))] or found
        if len(found) > 1:
            likeliest = min(found, key=lambda column: plain(column) != "question")
            raise ConfigError(
                f"{self.label}: the prompt could be in {' or '.join(map(repr, found))}. "
                f"Say which, as in {setting('columns.prompt', likeliest)}"
            )
        return found[0]

    def _reference(self, choices: list[str]) -> str | None:
        filled = [column for column in self._free() if self._cells(column)]
        labels = [column for column in filled if column in self.secret]
        if len(labels) == 1:
            return labels[0]
        groups = candidates([column for column in labels or filled if column not in choices], "reference")
        if not groups and plain(self._fields.get("prompt", "")) == "q" and len(choices) == 2:  # `a` is its answer.
            groups = candidates(filled, "reference")
        if choices and not self.template:
            for column in (column for group in groups for column in group):
                if self._names_choices(column, choices):
                    return column
        if groups and len(groups[0]) > 1:
            found = sorted(groups[0], key=lambda column: plain(column) in ("solution", "output", "response"))
            raise ConfigError(
                f"{self.label}: the reference could be in {' or '.join(map(repr, found))}. "
                f"Say which, as in {setting('columns.reference', found[0])}"
            )
        if groups:
            return groups[0][0]
        if "prompt" in self._fields and self._holds_chats(self._fields["prompt"]):
            return self._fields["prompt"]
        unshown = [column for column in filled if not (self.template and self.template.uses(column))]
        return next(filter(self._holds_sql, unshown), None)

    def _choice_columns(self) -> list[str]:
        free = [column for column in self._free() if column not in self.secret]
        for column in named(free, names.CHOICES):
            if any(read_choices(row, [column]) for _, row in self.rows):
                return [column]
        return series(free)

    def _names_choices(self, column: str, choices: list[str]) -> bool:
        """Whether this column names one of the choices, in most of the rows that have any."""
        fits = []
        for _, row in self.rows:
            if (offered := read_choices(row, choices)) and not is_empty(answer := unpacked(row.get(column))):
                first = answer[0] if isinstance(answer, list) else answer
                fits.append(names_a_choice(as_text(first), offered))
        return any(fits) and 2 * sum(fits) >= len(fits)

    def _choices(self) -> list[str]:
        choices, reference = self._choice_columns(), self._fields.get("reference")
        if len(choices) > 1:  # `a` and `b` may be operands, and `answer1` and `answer2` may both be right.
            if reference and not self._names_choices(reference, choices):
                return []
            if not reference and plain(choices[0]).startswith("answer") and plain(choices[0])[-1].isdigit():
                return []
            if not reference and choices[0] == "a" and len(choices) == 2:
                return []
        prompt = self._fields["prompt"]
        if not all(are_listed_in(as_text(row.get(prompt)), read_choices(row, choices)) for _, row in self.rows):
            return choices
        # The question is whole as it is. Only an answer that is a position still needs the choices.
        is_position = reference and all(as_text(cell).isdigit() for cell in self._cells(reference))
        return choices if is_position else []

    def _parts(self, usual: names.Names) -> tuple[str, ...]:
        """The columns with these names, but for any that the answer comes from."""
        reference, found = self._fields.get("reference", ""), []
        for column in named(self._free(), usual):
            if column in self.secret or (self.reference_template and self.reference_template.uses(column)):
                continue
            if self._is_passed_over(column) or self._may_be_what_is_asked_for(column):
                continue
            cells = [(as_text(row.get(column)), as_text(row.get(reference))) for _, row in self.rows]
            if len(cells) < 3 or not all(cell == answer for cell, answer in cells):
                found.append(column)
        return tuple(found)

    def _is_passed_over(self, column: str) -> bool:
        """Whether the user chose another prompt over this one. An instruction and its input still belong together."""
        if not self.given.prompt or not is_among(column, names.PROMPTS):
            return False
        return not is_among(self._fields["prompt"], ("instruction", "input"))

    def _may_be_what_is_asked_for(self, column: str) -> bool:
        """In a file with no answers, a `story` beside a `prompt` may be what the prompt asks to be written."""
        if "reference" in self._fields or self.reference_template or self.given.reference == "":
            return False
        is_writing = is_among(column, ("story", "article", "body", "document", "paragraph", "table", "schema"))
        return is_writing and not is_among(self._fields["prompt"], ("question",))

    def _refuse_a_shown_answer(self) -> None:
        reference = self._fields.get("reference")
        if self.template and reference and self.template.uses(reference) and not is_among(reference, names.TESTS):
            raise ConfigError(
                f"tasks.template: it shows {reference!r}, which holds the answer. "
                f"If it does not: {setting('columns.reference', '')}"
            )

    def _withheld(self) -> frozenset[str]:
        """A worked solution beside the answer would give the answer away."""
        answers = {column for column in self._header if is_among(column, names.ANSWERS) or column in self.secret}
        if self.reference_template:
            answers |= {column for column in self._header if self.reference_template.uses(column)}
        if "reference" in self._fields:
            answers.add(self._fields["reference"])
        if self.template:
            answers -= {column for column in self._header if self.template.uses(column)}
        return frozenset(answers | {column for name, column in self._fields.items() if name != "reference"})
