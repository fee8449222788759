"""Compares the results of two queries."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from attrs import frozen

MOST_ORDERS_TRIED = 200

_STRINGS_AND_COMMENTS = r"""(?s)'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/"""

Row = tuple[str, ...]


@frozen
class Table:
    """A query's result, with each value as text. `reads_table` is false for a query such as `SELECT 3`."""

    columns: int
    rows: list[Row]
    reads_table: bool


def difference(given: Table, expected: Table, *, ordered: bool) -> str | None:
    """What is wrong with `given`, without any value of `expected`. The columns' names and order do not count."""
    if expected.reads_table and not given.reads_table:
        return "The query reads no table."
    if given.columns != expected.columns:
        return f"The result has too {'many' if given.columns > expected.columns else 'few'} columns."
    if len(given.rows) > len(expected.rows):
        repeats = ", and some are repeated" if len(set(given.rows)) < len(given.rows) else ""
        return f"The result has too many rows{repeats}."
    if len(given.rows) < len(expected.rows):
        return "The result has too few rows."
    problem = "The result has the right shape, but wrong values."
    for order in islice(_column_orders(given, expected), MOST_ORDERS_TRIED):
        rows = [tuple(row[column] for column in order) for row in given.rows]
        if rows == expected.rows or (not ordered and Counter(rows) == Counter(expected.rows)):
            return None
        if Counter(rows) == Counter(expected.rows):
            problem = "The result has the right rows, in the wrong order."
    return problem


def is_ordered(query: str) -> bool:
    """Whether the query has an ORDER BY of its own, and not only in a subquery or a window."""
    depth = 0
    for token in re.findall(r"(?i)[()]|\border\s+by\b", re.sub(_STRINGS_AND_COMMENTS, " ", query)):
        if token in "()":
            depth += 1 if token == "(" else -1
        elif depth == 0:
            return True
    return False


def _column_orders(given: Table, expected: Table) -> Iterator[list[int]]:
    """Each way to pair the columns so that both of a pair hold the same values."""
    ours = [sorted(row[column] for row in given.rows) for column in range(given.columns)]
    theirs = [sorted(row[column] for row in expected.rows) for column in range(expected.columns)]

    def extend(order: list[int]) -> Iterator[list[int]]:
        if len(order) == len(theirs):
            yield order
            return
        for column, values in enumerate(ours):
            if column not in order and values == theirs[len(order)]:
                yield from extend([*order, column])

    if sorted(ours) == sorted(theirs):  # Then no pairing is a dead end.
        yield from extend([])
