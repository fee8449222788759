"""JSON and YAML as rows."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

from evosmith import ConfigError

Row = tuple[str, dict[str, Any]]
Documents = list[tuple[int, Any]]

MOST_PLACED_CHARS = 20_000_000


class Placed(dict[str, Any]):
    """An object that knows the line on which it starts."""

    line = 0


def too_nested(where: str) -> ConfigError:
    return ConfigError(f"{where}: its lists and objects nest too deeply. Flatten them.")


def json_documents(path: Path, text: str) -> Documents:
    """One or many, so it does not matter whether the name ends in .json or .jsonl."""
    decoder: Any = json.JSONDecoder(parse_float=Decimal, strict=False)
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
        lines = ((n, getattr(item, "line", 0), item) for n, item in items)
        placed = [(f"{path}, {f'line {line}, ' if line else ''}item {n}", item) for n, line, item in lines]
    for where, item in placed:
        if not isinstance(item, dict):
            raise ConfigError(f'{where}: a task must be an object, such as {{"question": "...", "answer": "..."}}.')
        if item:
            yield where, item


def _items(path: Path, document: Any, is_column: Callable[[str], bool]) -> list[Any]:
    """A list of tasks, an object that wraps one, an object of tasks by id, or a single task."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if len(lists) > 1:
        lists = {key: value for key, value in lists.items() if any(map(is_column, value[0]))}
    if len(lists) > 1:
        if lists.keys() <= {"train", "validation", "val", "dev", "test"}:
            return [_with(item, split=key) for key in lists for item in lists[key]]
        raise ConfigError(
            f"{path}: the tasks could be under {' or '.join(map(repr, lists))}. Keep one list in the file."
        )
    if lists:
        return next(iter(lists.values()))
    if all(isinstance(value, dict) for value in document.values()):
        return [_with(value, id=key) for key, value in document.items()]
    return [document]


def _with(item: Any, **defaults: str) -> Any:
    return _placed(defaults | item, getattr(item, "line", 0)) if isinstance(item, dict) else item


def _placed(pairs: dict[str, Any], line: int) -> Placed:
    placed = Placed(pairs)
    placed.line = line
    return placed
