"""A new question for a finished run's agent, in the form of the tasks on which that agent was measured."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from attrs import asdict, evolve

from evosmith import ConfigError, Message, Task
from evosmith_plugins.tasks import columns as names
from evosmith_plugins.tasks.cells import as_text, parsed
from evosmith_plugins.tasks.columns import Columns, is_among, is_usual, plain
from evosmith_plugins.tasks.entries import Reader, Source
from evosmith_plugins.tasks.layout import DEFAULT_PROMPT

log = logging.getLogger("evosmith")

_WHERE = "the question"
_BLANK = "\ue000"  # A private-use character, which no template holds.
_PARTS = names.INSTRUCTIONS + names.PASSAGES + names.TABLES + names.AFTER + names.LABELLED + names.SYSTEMS


def task_for(reader: Reader, question: str | Mapping[str, Any], examples: Sequence[Task]) -> Task:
    """`examples` are the run's tasks. A column or an opening turn that is the same in all of them is filled in."""
    if reader.template and not reader.template.names and isinstance(question, str):  # Only the tasks' files differed.
        return Task("question", question)
    fixed = _fixed_columns(reader, examples)
    if not isinstance(question, str):
        task = _from_row(reader, _with_lists(question, examples), fixed, examples)
    else:
        task = _from_text(reader, question, fixed, examples)
    return evolve(task, id="question", turns=task.turns or _shared_turns(examples))


def _from_row(reader: Reader, row: dict[str, Any], fixed: dict[str, Any], examples: Sequence[Task]) -> Task:
    source = reader.flattened(Source(_WHERE, [(_WHERE, row)], "question"))
    if len(source.rows) != 1:
        raise ConfigError(f"The columns hold {len(source.rows)} questions. Ask one at a time.")
    row = source.rows[0][1]
    given = set(map(plain, row))
    row = {name: value for name, value in fixed.items() if plain(name) not in given} | row
    # A question need not have the answer's column, nor any other that the prompt does without.
    present = set(map(plain, row))
    chosen = {field: name for field, name in asdict(reader.columns).items() if not name or plain(name) in present}
    chosen["reference"] = next(iter(names.named(row, names.TESTS)), "")  # The prompt shows one of the tests.
    if examples and not any(isinstance(task.metadata.get("choices"), dict) for task in examples):
        chosen["choices"] = ""
    reader = evolve(reader, columns=Columns(**chosen), reference_template=None)
    layout = reader.layout(evolve(source, rows=[(_WHERE, row)]))
    return evolve(layout.task(row, _WHERE), category=as_text(layout.cell(row, "category")))


def _from_text(reader: Reader, text: str, fixed: dict[str, Any], examples: Sequence[Task]) -> Task:
    """`text` goes in the column that changes from task to task, unless it is a whole prompt already."""
    taken = set(map(plain, fixed))
    varying = [name for name in _inputs(reader, examples) if plain(name) not in taken]
    asking = [name for name in varying if plain(name) == plain(reader.columns.prompt or "")]
    asking += [group[0] for group in names.candidates(varying, "prompt")]
    main = varying[0] if len(varying) == 1 else next(iter(asking), None)
    if not (reader.template or fixed) or _is_whole(reader, text, varying, fixed, examples):
        return Task("", text)
    task = None
    if main:
        with suppress(ConfigError):  # The template needs a list or an object there.
            task = _from_row(reader, dict.fromkeys(varying, "") | _with_lists({main: text}, examples), fixed, examples)
    if varying and (task is None or len(varying) > 1):
        log.warning("The run's prompts were made from %s. To ask as it did, give those columns.", ", ".join(varying))
    return task or Task("", text)


def _inputs(reader: Reader, examples: Sequence[Task]) -> list[str]:
    """The columns that the run's prompts were made from."""
    found = list(reader.template.names) if reader.template else []
    if reader.template and DEFAULT_PROMPT not in found:
        return found
    shown = [name for task in examples for name in task.metadata if _is_shown(reader, name, task)]
    found = [name for name in (*found, *shown) if name != DEFAULT_PROMPT]
    if not any(is_usual(name, "prompt") or name == reader.columns.prompt for name in found):
        found.append(reader.columns.prompt or "question")
    return list({plain(name): name for name in found}.values())


def _is_shown(reader: Reader, column: str, task: Task) -> bool:
    if not (is_usual(column, "prompt") or is_among(column, _PARTS) or column == reader.columns.prompt):
        return False
    text = as_text(task.metadata[column])
    return bool(text) and text in task.prompt


def _fixed_columns(reader: Reader, examples: Sequence[Task]) -> dict[str, Any]:
    """The parts of the prompt that every task had alike."""
    if len(examples) < 2:
        return {}
    first, inputs = examples[0].metadata, set(map(plain, _inputs(reader, examples)))
    alike = {name: value for name, value in first.items() if all(t.metadata.get(name) == value for t in examples)}
    return {
        name: value
        for name, value in alike.items()
        if plain(name) in inputs or (name == "choices" and isinstance(value, dict))
    }


def _is_whole(reader: Reader, text: str, varying: list[str], fixed: dict[str, Any], examples: Sequence[Task]) -> bool:
    """Whether `text` already has all the wording that the run put around its columns."""
    with suppress(ConfigError):  # A template that computes with a column cannot be filled in with blanks.
        form = _from_row(reader, dict.fromkeys(varying, _BLANK), fixed, examples).prompt
        pieces, text = [piece.strip() for piece in form.split(_BLANK)], text.strip()
        around = text.startswith(pieces[0]) and text.endswith(pieces[-1])
        return around and all(piece in text for piece in pieces)
    return False


def _with_lists(row: Mapping[str, Any], examples: Sequence[Task]) -> dict[str, Any]:
    """A command line has only text, so text is read as a list or an object where the run's tasks had one."""
    nested = {plain(n) for task in examples for n, value in task.metadata.items() if isinstance(value, list | dict)}
    nested |= {*names.CHATS, *names.HISTORIES, *names.CHOICES, *names.TESTS}
    return {
        str(name): parsed(value) if isinstance(value, str) and plain(name) in nested else value
        for name, value in row.items()
    }


def _shared_turns(examples: Sequence[Task]) -> tuple[Message, ...]:
    """The turns with which every task opened, such as a system message."""
    shared = []
    for turns in zip(*(task.turns for task in examples), strict=False):
        if any(turn != turns[0] for turn in turns) or (len(turns) == 1 and turns[0].role != "system"):
            break
        shared.append(turns[0])
    return tuple(shared)
