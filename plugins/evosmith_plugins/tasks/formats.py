"""CSV, JSON and JSON Lines as rows, each with its place in the file. Values stay as they were typed."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from evosmith import ConfigError

Row = tuple[str, dict[str, Any]]

MAX_FILE_BYTES = 256 * 2**20
SEPARATORS = (",", ";", "\t", "|")
_HEADER_WITHIN = 30


def read_rows(path: Path, encoding: str | None, is_column: Callable[[str], bool]) -> list[Row]:
    """`is_column` says whether a name is one that a header would have."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".json", ".jsonl", ".ndjson") or not path.is_file():
        raise ConfigError(f"{path} is not a .csv, .tsv, .json or .jsonl file. Save the tasks as one of those.")
    text = _text(path, encoding)
    rows = list(_table(path, text, is_column) if suffix in (".csv", ".tsv") else _json(path, text, is_column))
    if not rows:
        raise ConfigError(f"{path} holds no tasks. Give each task a row, with a question and its answer.")
    return rows


def _text(path: Path, encoding: str | None) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ConfigError(
            f"{path} is over {MAX_FILE_BYTES >> 20} MB. Take a sample of it, or cut it into several files."
        )
    try:
        data = path.read_bytes()
        return data.decode(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            f"{path}, line {line}: the text is not {error.encoding}. "
            "Save it as UTF-8, or name its encoding, as in --set tasks.encoding=cp1252"
        ) from None
    except (OSError, LookupError) as error:
        raise ConfigError(f"{path} cannot be read: {error}") from None


def _table(path: Path, text: str, is_column: Callable[[str], bool]) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    separator, above = _find_header(text, is_column)
    reader, line = _cells(text, separator, strict=True), 0
    try:
        header = [name.strip() for name in next(islice(reader, above, None), [])]
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise ConfigError(f"{path}: two columns are named {twice[0]!r}. Rename one.")
        line = reader.line_num
        for row in reader:
            where, line = f"{path}, line {line + 1}", reader.line_num
            values = [cell.strip() for cell in row]
            if any(values[len(header) :]):
                fix = f"Put quotes around text that holds {separator!r}."
                raise ConfigError(f"{where}: {len(row)} cells under {len(header)} columns. {fix}")
            if any(values) and values != header:
                yield where, {name: value for name, value in zip_longest(header, values, fillvalue="") if name}
    except csv.Error as error:
        raise ConfigError(f"{path}, line {line + 1}: {error}. Check that its quotes are paired.") from None


def _find_header(text: str, is_column: Callable[[str], bool]) -> tuple[str, int]:
    """The separator, and how many rows stand above the header.

    The header is the first row with the most known names. If no row has any, it is the top row,
    cut by the separator that gives it the most cells.
    """
    best, found = (0, 0, 0), (",", 0)
    for separator in SEPARATORS:
        for above, row in enumerate(islice(_cells(text, separator, strict=False), _HEADER_WITHIN)):
            if (rank := (sum(map(is_column, row)), -above, len(row))) > best:
                best, found = rank, (separator, above)
    return found


def _cells(text: str, separator: str, *, strict: bool) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)


def _json(path: Path, text: str, is_column: Callable[[str], bool]) -> Iterator[Row]:
    """One document or many, so it does not matter whether the name ends in .json or .jsonl."""
    decoder, space = json.JSONDecoder(parse_float=Decimal, strict=False), re.compile(r"\s*")
    documents, at, line = [], 0, 1
    while (start := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            document, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{path}, line {getattr(error, 'lineno', line)}: not valid JSON: {error}.") from None
        documents.append((f"{path}, line {line}", document))
        line += text.count("\n", start, at)
    if len(documents) == 1:
        documents = [(f"{path}, item {n}", item) for n, item in enumerate(_items(path, documents[0][1], is_column), 1)]
    for where, item in documents:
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
            return [{"split": key, **item} if isinstance(item, dict) else item for key in lists for item in lists[key]]
        raise ConfigError(
            f"{path}: the tasks could be under {' or '.join(map(repr, lists))}. Keep one list in the file."
        )
    if lists:
        return next(iter(lists.values()))
    if all(isinstance(value, dict) for value in document.values()):
        return [{"id": key, **value} for key, value in document.items()]
    return [document]
