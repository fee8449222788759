"""JSON and YAML as rows."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from evosmith import ConfigError
from evosmith_plugins.tasks.cells import Number, Row
from evosmith_plugins.tasks.chats import is_chat
from evosmith_plugins.tasks.columns import CHOICES, INSTRUCTIONS, PASSAGES, PROMPTS, SYSTEMS, TABLES, is_among, is_usual

Documents = list[tuple[int, Any]]

MOST_PLACED_CHARS = 20_000_000


class Placed(dict[str, Any]):
    """An object that knows the line on which it starts."""

    line = 0


def too_nested(where: str) -> ConfigError:
    return ConfigError(f"{where}: its lists and objects nest too deeply. Flatten them.")


def json_documents(path: Path, text: str) -> Documents:
    """One or many, so it does not matter whether the name ends in .json or .jsonl."""
    decoder: Any = json.JSONDecoder(parse_float=Number, strict=False)
    starts, space = [0, *(match.end() for match in re.finditer("\n", text))], re.compile(r"\s*")
    if len(text) <= MOST_PLACED_CHARS:  # Only the scanner that is written in Python tells where an object is.
        parse_object = decoder.parse_object

        def placing(position: tuple[str, int], *rest: Any) -> tuple[Placed, int]:
            pairs, end = parse_object(position, *rest)
            return _placed(pairs, bisect(starts, position[1] - 1)), end

        decoder.parse_object = placing
        decoder.scan_once = import_module("json.scanner").py_make_scanner(decoder)
    documents, at = [], 0
    while (start := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, at = decoder.raw_decode(text, start)
        except RecursionError:
            raise too_nested(f"{path}, line {bisect(starts, start)}") from None
        except ValueError as error:
            line = getattr(error, "lineno", bisect(starts, start))
            raise ConfigError(f"{path}, line {line}: not valid JSON: {error}.") from None
        documents.append((bisect(starts, start), document))
    return documents


def yaml_documents(path: Path, text: str) -> Documents:
    """Every scalar but null is text, so `no` and `08001` stay as they were typed."""
    import yaml

    room = 100 * len(text) + 10_000

    def plain(node: Any) -> Any:
        nonlocal room
        if (room := room - 1 - len(node.value)) < 0:
            raise ConfigError(f"{path}: its aliases make it over 100 times as large. Write the tasks out.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.value in ("null", "~") and not node.style else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(item) for item in node.value]
        pairs, line = {str(plain(key)): plain(value) for key, value in node.value}, node.start_mark.line + 1
        if len(pairs) < len(node.value):
            raise ConfigError(f"{path}, line {line}: a key occurs twice. Start each task with a dash.")
        merged = pairs.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            pairs = {**inherited, **pairs}
        return _placed(pairs, line)

    try:
        nodes = [node for node in yaml.compose_all(text, yaml.BaseLoader) if node.value]
        return [(node.start_mark.line + 1, plain(node)) for node in nodes]
    except (yaml.YAMLError, RecursionError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where, problem = f"{path}, line {mark.line + 1}" if mark else path, getattr(error, "problem", error)
        fix = "Indent with spaces, and put quotes around text with a colon."
        raise ConfigError(f"{where}: not valid YAML: {problem}. {fix}") from None


def document_rows(path: Path, documents: Documents, is_column: Callable[[str], bool]) -> Iterator[Row]:
    placed = [(f"{path}, line {line}", document) for line, document in documents]
    if len(documents) == 1:
        items = enumerate(_items(path, documents[0][1], is_column), 1)
        placed = [(_place(path, number, item), item) for number, item in items]
    for where, item in placed:
        if not isinstance(item, dict):
            raise ConfigError(f'{where}: a task must be an object, such as {{"question": "...", "answer": "..."}}.')
        if item:
            yield where, item


def _place(path: Path, number: int, item: Any) -> str:
    if line := getattr(item, "line", 0):
        return f"{path}, line {line}, item {number}"
    return f"{path}, item {number}"


def unnested(rows: Sequence[Row], asks: Callable[[dict[str, Any]], bool]) -> Iterator[Row]:
    """Rows that hold their questions in a list, as a row for each question with the columns around it.

    `asks` says whether a row has what a prompt is made from.
    """
    for where, row in rows:
        inner = {} if asks(row) else _object_lists(row)
        found = []
        for key, items in inner.items():
            around = {name: value for name, value in row.items() if name != key and not is_usual(name, "id")}
            if not all(isinstance(item, dict) for item in items):
                continue
            children = list(unnested([(f"{where}, {key} {n}", around | item) for n, item in enumerate(items, 1)], asks))
            if any(asks(child) for _, child in children):
                found.append(children)
        yield from found[0] if len(found) == 1 else [(where, row)]


def _object_lists(document: dict[str, Any]) -> dict[str, list[Any]]:
    """The lists in an object that may hold tasks. Turns and choices are parts of one task."""
    return {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
        if not is_chat(value) and not is_among(key, CHOICES)
    }


def _is_one_task(document: dict[str, Any], lists: dict[str, list[Any]]) -> bool:
    """Whether the object asks something itself, and none of its lists does."""
    if any(is_usual(key, "prompt") or key == "vars" for items in lists.values() for key in items[0] if key != "text"):
        return False
    if document.keys() & {"inputs", "input", "vars"}:
        return True
    asks = any(is_chat(value) or (is_among(key, PROMPTS) and key not in lists) for key, value in document.items())
    return asks and not any("text" in items[0] for key, items in lists.items() if not is_usual(key, "reference"))


def _items(path: Path, document: Any, is_column: Callable[[str], bool]) -> list[Any]:
    """A list of tasks, an object that wraps one, an object of tasks by id, or a single task."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = _object_lists(document)
    if _is_one_task(document, lists):
        return [document]
    if "tests" in lists and "vars" in lists["tests"][0]:  # A promptfoo config
        return lists["tests"]
    if len(lists) > 1:
        lists = {key: value for key, value in lists.items() if any(map(is_column, value[0]))}
    if len(lists) > 1:
        if lists.keys() <= {"train", "validation", "val", "dev", "test"}:
            return [_with(item, split=key) for key in lists for item in lists[key]]
        raise ConfigError(
            f"{path}: the tasks could be under {' or '.join(map(repr, lists))}. Keep one list in the file."
        )
    if lists:
        parts = INSTRUCTIONS + PASSAGES + TABLES + SYSTEMS
        shared = {key: value for key, value in document.items() if is_among(key, parts) and isinstance(value, str)}
        shared.pop("schema", None)  # Beside the tasks, that is the version of the file's format.
        return [_with(item, **shared) for item in next(iter(lists.values()))]
    if all(isinstance(value, dict) for value in document.values()):
        return [_with(value, id=key) for key, value in document.items()]
    return [document]


def _with(item: Any, /, **defaults: str) -> Any:
    return _placed(defaults | item, getattr(item, "line", 0)) if isinstance(item, dict) else item


def _placed(pairs: dict[str, Any], line: int) -> Placed:
    placed = Placed(pairs)
    placed.line = line
    return placed
