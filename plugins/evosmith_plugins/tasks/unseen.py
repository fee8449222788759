"""What to tell the user about the columns that the model does not see."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from evosmith import ConfigError, Task
from evosmith_plugins.tasks.cells import Row, as_text, is_empty
from evosmith_plugins.tasks.columns import TEST_SETUP, is_among, is_usual, plain, setting
from evosmith_plugins.tasks.layout import DEFAULT_PROMPT, Layout
from evosmith_plugins.tasks.templates import variable

MOST_NAMED = 40

# Words in the name of a column that holds an answer, or the way to one.
_TELLING = re.compile(
    r"answers?|ans|solutions?|sol|rationales?|explanations?|equations?|formulas?|programs?|reasons?|reasoning|cot"
    r"|steps?|labels?|targets?|gold|golden|sql|tests?|patch|support|supporting|correct|incorrect|outputs?|responses?"
    r"|distractors?|proofs?|derivation|annotations?|annotator|expected|ideal|truth|thoughts?|working|worked|rubric"
    r"|justification|calculation|completions?|chosen|rejected|messages|impossible|canonical|reference|fixed"
)
_TELLING_NAMES = ("code", "query", "query_toks", "query_toks_no_value", "implementation", "exp", "work", "why")
_BOOKKEEPING = re.compile(
    r"(.+_)?(id|ids|idx|ind|index|uid|uuid)|(created|updated|modified)(_at)?|metadata.*|dataset_.+|split_type"
    r"|source_file|unnamed_\d+|.+_toks"
)


def unseen_notes(
    layout: Layout, rows: Sequence[Row], tasks: Sequence[Task], answers: Sequence[str], has_tests: bool = False
) -> Iterator[str]:
    """Names each column that is in no prompt, and gives the template that would show those that are safe to show."""
    shown = layout.shown
    unseen = [name for name in layout.header if name not in shown and any(not is_empty(r.get(name)) for _, r in rows)]
    roles = {column: role for role, column in layout.fields.items()}
    if layout.reference_template:
        roles |= {column: "reference" for column in unseen if layout.reference_template.uses(column)}
    others = [column for column in unseen if column not in roles and not _is_repeated(column, rows, tasks)]
    telling = [column for column in others if _is_telling(column, rows, answers)]
    showable = [column for column in others if column not in telling and not _is_bookkeeping(column, rows)]
    yield from _object_notes(layout, rows)
    if not unseen:
        return
    described = [
        f"{column} (the {roles[column]})" if roles.get(column, column) != column else column for column in unseen
    ]
    yield f"The model does not see these columns: {_list(described)}."
    if telling:
        yield f"Of those, {_list(telling)} may give the answer away."
    if not any(answers) and not has_tests:
        example = next(iter([*telling, *showable, *unseen]))
        yield (
            f"No column was found to hold the answers. If one does, name it, as in "
            f"{setting('columns.reference', example)}. If another file does: {setting('labels', 'FILE')}"
        )
        if showable:  # Any of them may be the answer, so none is put in a template for the user to copy.
            yield "A column that does not hold them can be shown: put its name in double braces in tasks.template."
    elif showable:
        column = layout.fields.get("prompt", "")
        is_plain = all(t.prompt == as_text(row.get(column)) for t, (_, row) in zip(tasks, rows, strict=True))
        is_plain = is_plain and len(shown) == 1
        yield f"To show {_list(showable)}: {setting('template', _template(layout, showable[:MOST_NAMED], is_plain))}"


def _object_notes(layout: Layout, rows: Sequence[Row]) -> Iterator[str]:
    """An object such as {"answer": ..., "sources": ...} may be meant whole, or for its answer alone."""
    cell = layout.cell(rows[0][1], "reference") if rows else None
    keys = [key for key in cell if is_usual(key, "reference")] if isinstance(cell, dict) else []
    if keys:
        template = f"{{{{ {variable(layout.fields['reference'])}[{json.dumps(keys[0])}] }}}}"
        yield f"Each reference is a whole object. To use its {keys[0]} alone: {setting('reference_template', template)}"


def no_prompt(rows: Sequence[Row], header: Sequence[str], fields: Mapping[str, str], label: str) -> ConfigError:
    """The error for a file in which no column is known to be the prompt."""
    start = f"{label}: no column holds the prompt. Its columns are {_list([f'{name!r:.40}' for name in header])}."
    if any(name.endswith(("?", ".")) or len(name.split()) > 4 or name.isdigit() for name in header):
        example = ["question", *(f"column{n}" for n in range(2, len(header))), "answer"][: len(header)]
        return ConfigError(
            f"{start} They look like a task, so the header row is missing. Add one, or name the columns in order, "
            f"as in {setting('header', example)}"
        )
    answers = [as_text(row.get(fields.get("reference", ""))) for _, row in rows]
    free = [column for column in header if column not in fields.values() and not _is_bookkeeping(column, rows)]
    showable = [column for column in free if not _is_telling(column, rows, answers)]
    if not showable:
        return ConfigError(f"{start} If it holds the answers to another file's tasks, give it as tasks.labels.")
    if len(showable) > 1 and "reference" in fields:
        template = "\n\n".join(map(_labelled, showable))
        return ConfigError(f"{start} To make one from {_list(showable)}: {setting('template', template)}")
    longest = max(showable, key=lambda column: sum(len(as_text(row.get(column))) for _, row in rows))
    return ConfigError(f"{start} Say which it is, as in {setting('columns.prompt', longest)}")


def _is_telling(column: str, rows: Sequence[Row], answers: Sequence[str]) -> bool:
    """Whether its name says that it may give the answer away, or most of its cells end in the answer."""
    if is_usual(column, "reference") or is_among(column, _TELLING_NAMES + TEST_SETUP):
        return True
    if any(map(_TELLING.fullmatch, plain(column).split("_"))):
        return True
    ends = []
    for (_, row), answer in zip(rows, answers, strict=True):
        if answer and (text := as_text(row.get(column)).casefold().rstrip(".)}$* ")):
            before = text.removesuffix(answer.casefold().rstrip(".)}$* "))
            ends.append(before != text and not before[-1:].isalnum())
    return 2 * sum(ends) > len(ends)


def _is_bookkeeping(column: str, rows: Sequence[Row]) -> bool:
    if plain(column) == "status":
        return all(as_text(row.get(column)).upper() == "ACTIVE" for _, row in rows)
    return column.startswith("__") or bool(_BOOKKEEPING.fullmatch(plain(column)))


def _is_repeated(column: str, rows: Sequence[Row], tasks: Sequence[Task]) -> bool:
    """Whether it is prose that the prompts already hold, through another column."""
    texts = [as_text(row.get(column)) for _, row in rows]
    if not any(" " in text for text in texts):
        return False
    return all(text in task.prompt for text, task in zip(texts, tasks, strict=True))


def _template(layout: Layout, columns: Sequence[str], is_plain: bool) -> str:
    """The prompt as it is now, after these columns. A plain prompt is one column and nothing more."""
    if layout.template:
        now = layout.template.source
    else:
        now = f"{{{{ {variable(layout.shown[0]) if is_plain else DEFAULT_PROMPT} }}}}"
    return "\n\n".join([*map(_labelled, columns), now])


def _labelled(column: str) -> str:
    return f"{plain(column).replace('_', ' ').capitalize()}: {{{{ {variable(column)} }}}}"


def _list(names: Sequence[str]) -> str:
    rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + rest
