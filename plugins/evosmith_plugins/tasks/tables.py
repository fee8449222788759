"""CSV and TSV files as rows."""

import csv
import io
import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile, zip_longest
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from evosmith import ConfigError
from evosmith_plugins.tasks.cells import Row, Typed

log = logging.getLogger("evosmith")

SEPARATORS = (",", ";", "\t", "|")
HEADER_WITHIN = 30

Lines = list[tuple[int, list[str]]]
"""Each record's first line, and its cells."""


def table_rows(path: Path, text: str, is_column: Callable[[str], bool], header: Sequence[str]) -> Iterator[Row]:
    """`header` names the columns of a file that has no header row."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    tops = {separator: _top(text, separator) for separator in SEPARATORS}
    separator, header, start = _find_header(path, tops, is_column, header)
    names = [name.strip() for name in header]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise ConfigError(f"{path}: two columns are named {twice[0]!r}. Rename one.")
    for line, cells in _records(path, text, separator, len(names))[start:]:
        where, values = f"{path}, line {line}", [cell.strip() for cell in cells]
        if any(values[len(names) :]):
            fix = f"Put quotes around text that holds {separator!r}."
            raise ConfigError(f"{where}: {len(cells)} cells under {len(names)} columns. {fix}")
        if any(values) and values != names:
            yield where, {name: Typed(value) for name, value in zip_longest(names, values, fillvalue="") if name}


def assumed_header(where: str, rows: Sequence[Sequence[str]], is_column: Callable[[str], bool]) -> list[str]:
    """Names for rows that are each a question, its choices and the right one's letter. For other rows, none."""
    filled = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    for row in filled:
        while not row[-1]:
            row.pop()
    if not filled or len(filled[0]) < 4 or is_column(filled[0][0]):
        return []
    letters = list(ascii_uppercase[: len(filled[0]) - 2])
    if filled[0][1:-1] == letters or not all(
        len(row) == len(letters) + 2 and row[-1].upper() in letters for row in filled
    ):
        return []
    names = ["question", *letters, "answer"]
    log.warning("%s: the header row is missing, so the columns are read as %s.", where, ", ".join(names))
    return names


def warn_of_rows_above(where: str, above: Sequence[Sequence[str]], header: Sequence[str]) -> None:
    """A title is passed over quietly, but a row that is as full as the header may be a task."""
    width = sum(map(bool, header))
    if full := [row for row in above if len(set(filter(None, row))) >= max(width, 2)]:
        log.warning("%s: the rows above the header are left out, such as %.60r.", where, ", ".join(full[0]))


def _find_header(
    path: Path, tops: dict[str, list[list[str]]], is_column: Callable[[str], bool], given: Sequence[str]
) -> tuple[str, Sequence[str], int]:
    """The separator, the columns' names, and how many rows stand above the tasks.

    The header is the first row with the most known names. If no row has any, it is the top row,
    cut by the separator that gives it the most cells.
    """
    if given:
        return max(tops, key=lambda separator: sum(len(row) == len(given) for row in tops[separator])), given, 0
    for separator, rows in tops.items():
        titles = len(list(takewhile(lambda row: sum(map(bool, row)) < 3, rows)))
        if any(is_column(cell) for row in rows[:titles] for cell in row):
            continue
        if assumed := assumed_header(str(path), rows[titles:], is_column):
            return separator, assumed, titles
    best, separator, above = (0, -HEADER_WITHIN, 0), ",", 0
    for tried, rows in tops.items():
        for index, row in enumerate(rows):
            if any(row) and (rank := (sum(map(is_column, row)), -index, len(row))) > best:
                best, separator, above = rank, tried, index
    header = tops[separator][above] if tops[separator] else []
    warn_of_rows_above(str(path), tops[separator][:above], header)
    return separator, header, above + 1


def _top(text: str, separator: str) -> list[list[str]]:
    return list(islice(_reader(text, separator, strict=False), HEADER_WITHIN))


def _records(path: Path, text: str, separator: str, width: int) -> Lines:
    """With tabs between the cells, quotes are often just text, and not CSV's way of wrapping a cell."""
    literal = None
    if separator == "\t" and '"' in text:
        literal = _read(path, _reader(text, separator, quoting=csv.QUOTE_NONE))
        if any(len(cells) != width and '"' in "".join(cells) for _, cells in literal):
            literal = None  # Quotes hold tabs or line breaks here.
    try:
        quoted = _read(path, _reader(text, separator, strict=True))
    except ConfigError:
        if literal is None:
            raise
        return literal
    return literal if literal and not _quotes_wrap_cells(literal) else quoted


def _quotes_wrap_cells(literal: Lines) -> bool:
    """A program wraps a whole column, or just the cells that hold a quote or a separator."""
    rows = [cells for _, cells in literal if any(cells)]
    wrapped = [cell for cells in rows for cell in cells if cell.startswith('"')]
    if any(not cell.endswith('"') or len(cell) == 1 for cell in wrapped):  # It goes on in the next cell or line.
        return True
    if any(mark in cell[1:-1] for cell in wrapped for mark in '",;'):
        return True
    if any(cell.startswith('"') for cell in rows[0]):
        return True
    columns = zip_longest(*rows[1:], fillvalue="")
    return any(any(column) and all(cell.startswith('"') for cell in column if cell) for column in columns)


def _read(path: Path, reader: Any) -> Lines:
    records, line = [], 1
    try:
        for cells in reader:
            records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"{path}, line {line}: {error}. Check that its quotes are paired.") from None
    return records


def _reader(text: str, separator: str, **dialect: Any) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, **dialect)
