"""Rows that other tools wrote, as plain columns: promptfoo's tests, and LangSmith's and Langfuse's data sets."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from json import loads
from typing import Any

from evosmith import ConfigError
from evosmith_plugins.tasks import columns
from evosmith_plugins.tasks.cells import Number, Row, Typed, as_text, is_empty, unpacked
from evosmith_plugins.tasks.chats import is_chat, is_message
from evosmith_plugins.tasks.columns import is_among, is_usual, plain, setting

log = logging.getLogger("evosmith")

_WRAPPERS = ("input", "vars", "question")
_SHOWN = (
    columns.CHATS
    + columns.HISTORIES
    + columns.SYSTEMS
    + columns.CHOICES
    + columns.INSTRUCTIONS
    + columns.PASSAGES
    + columns.TABLES
    + columns.AFTER
)
_EXPECTED = re.compile(r"_*expected\d*", re.IGNORECASE)
# The grader that does the work of each of promptfoo's assertions.
_GRADERS = {
    "equals": "match",
    "contains": "contains",
    "icontains": "contains",
    "contains-any": "contains",
    "icontains-any": "contains",
    "regex": "regex",
    "llm-rubric": "rubric",
    "grade": "rubric",
}
_OTHER_ASSERTIONS = (
    r"(?:not|is|i?contains|context|model-graded|starts|answer|rouge|perplexity)-[a-z-]+|perplexity|similar|factuality"
    r"|javascript|python|fn|eval|file|webhook|levenshtein|bleu|cost|latency|classifier|moderation|g-eval"
)
_ASSERTION = re.compile(rf"({'|'.join(_GRADERS)}|{_OTHER_ASSERTIONS})(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)


def plain_rows(rows: Sequence[Row], is_named: Callable[[str], bool], label: str) -> list[Row]:
    """`is_named` says whether the user's settings name a column. Such a column is left as it is."""
    if any(_is_promptfoo(row) for _, row in rows):
        rows = _promptfoo(rows, is_named, label)
    current = [(where, row) for where, row in rows if _langfuse_status(row) != "archived"]
    if len(current) < len(rows):
        log.warning("%s: the archived items are left out (%d).", label, len(rows) - len(current))
    return [(where, _unwrapped(row, is_named)) for where, row in current]


def _is_promptfoo(row: dict[str, Any]) -> bool:
    if "vars" in row and "assert" in row:
        return True
    expected = [name for name in row if _EXPECTED.fullmatch(name)]
    return any(name.startswith("__") or as_text(row[name]).startswith(("icontains:", "equals:")) for name in expected)


def _langfuse_status(row: dict[str, Any]) -> str | None:
    """The status of a row that is a Langfuse item."""
    cells = {plain(name).replace("_", ""): value for name, value in row.items()}
    if not cells.keys() >= {"status", "input", "expectedoutput"}:
        return None
    status = plain(as_text(cells["status"]))
    return status if status in ("active", "archived") else None


def _unwrapped(row: dict[str, Any], is_named: Callable[[str], bool]) -> dict[str, Any]:
    """The row, with the columns that an object such as `inputs` holds in that object's place."""
    exported = _langfuse_status(row) is not None
    if exported:
        row = {name: _decoded(value) for name, value in row.items()}
    row = _gathered(row, is_named)
    wrapper = next((name for name in row if is_among(name, _WRAPPERS) and isinstance(unpacked(row[name]), dict)), None)
    if wrapper and not is_named(wrapper):
        inner = {str(name): value for name, value in unpacked(row[wrapper]).items()}
        if wrapper == "vars" or any(map(is_named, inner)) or _is_all_shown(inner):
            row = {name: value for name, value in row.items() if name != wrapper} | _with_one_name(inner, wrapper)
            exported = True
    if not exported and wrapper != "inputs":
        return row
    for name in [name for name in row if is_usual(name, "reference")]:
        row = row | {name: _answer_within(row[name], name == "outputs", is_named(name))}
    return row


def _decoded(value: Any) -> Any:
    """Langfuse writes each cell of a CSV file as JSON, so even plain text has quotes around it."""
    if isinstance(value, Typed) and (value.startswith('"') or value == "null"):
        with suppress(ValueError):
            return loads(value, parse_float=Number)
    return value


def _gathered(row: dict[str, Any], is_named: Callable[[str], bool]) -> dict[str, Any]:
    """`input_question` and `output_answer`, which is how a table spells LangSmith's `inputs` and `outputs`."""
    parts = {name: match for name in row if (match := re.fullmatch(r"(input|output)s?[_.](.+)", name))}
    if {match[1] for match in parts.values()} != {"input", "output"}:
        return row
    if any(is_usual(name, "prompt") for name in row) or any(map(is_named, parts)):
        return row
    gathered: dict[str, Any] = {"inputs": {}, "outputs": {}}
    for name, match in parts.items():
        gathered[f"{match[1]}s"][match[2]] = row[name]
    return {name: value for name, value in row.items() if name not in parts} | gathered


def _is_all_shown(inner: dict[str, Any]) -> bool:
    """Otherwise the object stays whole, and the model gets all of it as JSON."""
    asking = [name for name in inner if is_usual(name, "prompt") or is_chat(inner[name])]
    questions = [name for name in asking if not is_among(name, _SHOWN)]
    return bool(asking) and len(questions) < 2 and all(name in asking or is_among(name, _SHOWN) for name in inner)


def _with_one_name(inner: dict[str, Any], wrapper: str) -> dict[str, Any]:
    """A file may mix objects such as {"text": ...} with plain text, and both must land in one column."""
    if len(inner) == 1 and plain(wrapper) == "input":
        return {wrapper: next(iter(inner.values()))}
    return inner


def _answer_within(cell: Any, always_wrapped: bool, is_named: bool) -> Any:
    value = unpacked(cell)
    if not isinstance(value, dict) or is_message(value):
        return cell
    answers = [name for name in value if is_usual(name, "reference") or plain(name) in ("text", "content")]
    if len(value) == 1 and not is_named and (answers or always_wrapped):
        return next(iter(value.values()))
    return value


def _promptfoo(rows: Sequence[Row], is_named: Callable[[str], bool], label: str) -> list[Row]:
    if any(is_named(name) for _, row in rows for name in row if name == "assert" or _EXPECTED.fullmatch(name)):
        return list(rows)
    read, graders = [], set()
    for where, row in rows:
        cells = {name: value for name, value in row.items() if not _EXPECTED.fullmatch(name)}
        checks = [_assertion(as_text(row[name])) for name in row if name not in cells and not is_empty(row[name])]
        if "vars" in row and isinstance(row.get("assert"), list):
            checks += [(as_text(c.get("type")), c.get("value")) for c in cells.pop("assert") if isinstance(c, dict)]
        if checks:
            cells |= _expectation(checks, where, min(row.keys() - cells.keys()))
        read.append((where, cells))
        graders |= {_GRADERS[kind] for kind, _ in checks}
    # What equals a text also contains it, so `contains` can stand in for both.
    needed = graders - {"match"} if "contains" in graders else graders
    if len(needed) > 1:
        raise ConfigError(
            f"{label}: its promptfoo assertions need the graders {' and '.join(sorted(needed))}, "
            "and a run has one. Put each kind in a file of its own."
        )
    for grader in needed - {"match"}:
        log.warning("%s holds promptfoo assertions, which need: --set grader=%s", label, grader)
    if needed != graders:
        log.warning("That grader also passes an answer with more words in it where a test says `equals`.")
    if graders:
        log.info("promptfoo's own prompt is not read. To use it, copy it into tasks.template.")
    return read


def _assertion(text: str) -> tuple[str, Any]:
    """Its kind and its value. Text that names no kind must be equalled."""
    match = _ASSERTION.fullmatch(text)
    if not match or (match[2] is None and "-" not in text):
        return "equals", text
    value = (match[2] or "").strip()
    return match[1], value.split(",") if match[1].endswith("-any") else value


def _expectation(checks: list[tuple[str, Any]], where: str, column: str) -> dict[str, Any]:
    """The cell that says what one test expects. `column` is where its assertions were."""
    kinds = [kind for kind, _ in checks]
    if all(_GRADERS.get(kind) == "rubric" for kind in kinds):
        return {"rubric": [value for _, value in checks]}
    if len(checks) > 1 or kinds[0] not in _GRADERS:
        raise ConfigError(
            f"{where}: no grader does the work of the promptfoo assertion {' with '.join(map(repr, kinds))}. "
            f"Give the test one assertion, of the kind {', '.join(list(_GRADERS)[:-1])}. Or write a `python` grader, "
            f"and pass it a column as it stands, as in {setting('columns.reference', column)}"
        )
    kind, value = checks[0]
    if kind.endswith("-any") and isinstance(value, list):
        return {"__expected": {"value": None, "aliases": value}}
    return {"__expected": value}
