"""How a file's columns make a task. The rules go by the columns' names and shapes."""

import builtins
import json
import re
from collections.abc import Sequence
from keyword import iskeyword
from typing import Any

from attrs import frozen

from evosmith import ConfigError, Message, Task
from evosmith_plugins.tasks import columns as names
from evosmith_plugins.tasks.cells import as_text, is_empty, unpacked
from evosmith_plugins.tasks.chats import is_chat, read_chat, read_turns
from evosmith_plugins.tasks.choices import Choices, are_listed_in, listing, read_choices
from evosmith_plugins.tasks.columns import is_among, named, plain
from evosmith_plugins.tasks.templates import Template

DEFAULT_PROMPT = "default_prompt"
"""In a template, the prompt that the row would have with no template."""


@frozen
class Layout:
    """The part that each column plays.

    `fields` has the columns of the prompt, the reference, the id and so on. `before` and `after` stand around the
    question, and `turns` hold earlier messages. `withheld` are kept out of the tasks' metadata.
    """

    header: tuple[str, ...]
    fields: dict[str, str]
    template: Template | None = None
    reference_template: Template | None = None
    choices: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    turns: tuple[str, ...] = ()
    withheld: frozenset[str] = frozenset()

    @property
    def shown(self) -> list[str]:
        """The columns that make up the prompt."""
        parts = {self.fields.get("prompt"), *self.choices, *self.before, *self.after, *self.turns}
        return [name for name in self.header if name in parts or (self.template and self.template.uses(name))]

    def task(self, row: dict[str, Any], where: str) -> Task:
        """The row's prompt, turns and metadata. The loader gives it its id, category and files."""
        question, turns = self._question(row, where)
        choices = self.choices_in(row)
        tests = self._tests(row)
        prompt = self._assemble(row, question, choices, tests)
        metadata = {name: value for name, value in row.items() if name not in self.withheld}
        column = self.fields.get("prompt")
        if column and question and prompt != question and not is_chat(row[column]):
            metadata[column] = question  # With every part here, an agent can tell which of them never change.
        if self.template:
            prompt = self.fill(self.template, {DEFAULT_PROMPT: prompt} | row, where)
        if not prompt or (column and not question):
            raise ConfigError(f"{where}: {column or 'prompt'!r} is empty. Fill it in, or remove the row.")
        if choices:
            metadata = {name: value for name, value in metadata.items() if name not in self.choices}
            metadata["choices"] = choices
        if tests and (setup := _test_setup(row)):
            metadata["test_setup"] = setup
        return Task("", prompt, metadata=json.loads(as_text(metadata)), turns=turns)

    def cell(self, row: dict[str, Any], field: str) -> Any:
        return row.get(self.fields[field]) if field in self.fields else None

    def choices_in(self, row: dict[str, Any]) -> Choices:
        return read_choices(row, self.choices)

    def answer(self, row: dict[str, Any], where: str) -> Any:
        """The cell that holds the row's right answer, or the last reply of its conversation."""
        if self.reference_template:
            return self.fill(self.reference_template, row, where)
        cell = self.cell(row, "reference")
        if self.fields.get("reference") == self.fields.get("prompt"):
            return read_chat(cell, where).reply if is_chat(cell) else None
        return self._tests(row) or cell

    def fill(self, template: Template, row: dict[str, Any], where: str) -> str:
        """A row that lacks one of the file's columns has it empty."""
        return as_text(template.fill(dict.fromkeys(self.header) | row, where))

    def _question(self, row: dict[str, Any], where: str) -> tuple[str, tuple[Message, ...]]:
        turns = []
        for column in self.turns:
            if is_chat(row.get(column)):
                turns += read_turns(row[column], where)
            elif not is_empty(unpacked(row.get(column))):
                turns.append(Message("system", as_text(row[column])))
        cell = self.cell(row, "prompt")
        if not is_chat(cell):
            return as_text(cell), tuple(turns)
        chat = read_chat(cell, where)
        return chat.question, (*turns, *chat.turns)

    def _assemble(self, row: dict[str, Any], question: str, choices: Choices, tests: list[str]) -> str:
        if not question:
            return ""
        parts = [_part(row, column, question) for column in self.before]
        parts.append(question)
        parts += [_part(row, column, question) for column in self.after]
        if choices and not are_listed_in(question, choices):
            parts.append(listing(choices))
        if tests:
            parts.append(_usage(tests, question))
        return "\n\n".join(part for part in parts if part)

    def _tests(self, row: dict[str, Any]) -> list[str]:
        """The reference, if it is a list of asserts."""
        value = unpacked(self.cell(row, "reference"))
        if isinstance(value, list) and value and all(re.match(r"assert\b", as_text(item)) for item in value):
            return [str(item) for item in value]
        return []


def _part(row: dict[str, Any], column: str, question: str) -> str:
    """A column as it stands in the prompt. It is left out if it only repeats the question, or the question it."""
    text = _lines(unpacked(row.get(column)))
    if is_among(column, names.LABELLED):
        if not text or (plain(column) == "format" and text.isidentifier()):  # One word is a tag, such as "mcq".
            return ""
        return f"{plain(column).replace('_', ' ').capitalize()}: {text}"
    if text == question or (len(text.split()) > 3 and text in question):
        return ""
    return text


def _lines(value: Any) -> str:
    """A list has an item on each line, and a list of lists is a table."""
    if is_empty(value):
        return ""
    if not isinstance(value, list):
        return as_text(value)
    lines = [" | ".join(map(_words, item)) if isinstance(item, list) else as_text(item) for item in value]
    return "\n".join(lines)


def _words(value: Any) -> str:
    return " ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _usage(tests: Sequence[str], question: str) -> str:
    """Tells the function's name and arguments, unless the question does. The model never sees all of the tests."""
    calls = list(dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d]\w*(?=\s*\()", tests[0].removeprefix("assert"))))
    functions = [name for name in calls if not hasattr(builtins, name) and not iskeyword(name)] or calls
    if all(re.search(rf"\b{name}\(|`{name}`", question) for name in functions):
        return ""
    if len(tests) > 1:
        return f"Your answer is Python source code. It must pass tests such as this one:\n{tests[0].strip()}"
    return f"Your answer is Python source code. Its test calls: {', '.join(functions)}"


def _test_setup(row: dict[str, Any]) -> str:
    return "\n".join(filter(None, (_lines(unpacked(row[column])) for column in named(row, names.TEST_SETUP))))
