"""Excel workbooks as rows. A cell is read as it is shown."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any

from evosmith import ConfigError, nearest
from evosmith_plugins.tasks.cells import Row, Typed
from evosmith_plugins.tasks.columns import setting
from evosmith_plugins.tasks.splits import split_named
from evosmith_plugins.tasks.tables import HEADER_WITHIN, assumed_header, warn_of_rows_above

MOST_UNPACKED_BYTES = 256 * 2**20

Grid = dict[int, dict[int, str]]
"""The cells that hold something, by row and column."""


def workbook_rows(
    path: Path, data: bytes, sheet: str | None, is_column: Callable[[str], bool], header: Sequence[str]
) -> Iterator[Row]:
    """The rows of `sheet`, or of the one sheet that has tasks, or of sheets that are named after the splits."""
    grids = _grids(path, data, sheet)
    known = {name: max(map(sum, _ranks(grid, is_column).values())) for name, grid in grids.items()}
    names = [name for name in grids if known[name] == max(known.values())]
    by_split = [name for name in grids if split_named(name) and known[name]]
    if len(by_split) < 2 and len(names) > 1:
        raise ConfigError(
            f"{path}: the tasks could be on the sheet {' or '.join(map(repr, names))}. "
            f"Say which, as in {setting('sheet', names[0])}"
        )
    for name in by_split if len(by_split) > 1 else names:
        for where, row in _rows(f"{path}, sheet {name}", grids[name], is_column, header):
            yield where, {"split": name} | row if len(by_split) > 1 else row


def _rows(where: str, grid: Grid, is_column: Callable[[str], bool], given: Sequence[str]) -> Iterator[Row]:
    ranks = _ranks(grid, is_column)
    tops = [list(grid[number].values()) for number in ranks]
    if given := given or assumed_header(where, tops, is_column):
        top, header = 0, dict(enumerate(given, min(min(cells) for cells in grid.values())))
    else:
        top = max(ranks, key=lambda number: (sum(ranks[number]), len(ranks[number]) > 1, -number))
        header = grid[top]
        warn_of_rows_above(where, tops[: list(ranks).index(top)], list(header.values()))
    names = list(header.values())
    if twice := [name for name in names if names.count(name) > 1]:
        raise ConfigError(f"{where}: two columns are named {twice[0]!r}. Rename one.")
    for number, cells in grid.items():
        if number > top and cells != header and cells.keys() & header.keys():
            yield f"{where}, row {number}", {name: Typed(cells.get(column, "")) for column, name in header.items()}


def _ranks(grid: Grid, is_column: Callable[[str], bool]) -> dict[int, list[bool]]:
    """For each row that may be the header, whether each of its different texts is a known name."""
    return {number: list(map(is_column, set(grid[number].values()))) for number in list(grid)[:HEADER_WITHIN]}


def _grids(path: Path, data: bytes, wanted: str | None) -> dict[str, Grid]:
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MOST_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MOST_UNPACKED_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (openpyxl.load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    except Exception as error:  # What a damaged archive raises depends on the damage.
        raise ConfigError(f"{path} cannot be read: {error}. Save it as .xlsx again, with no password.") from None
    if wanted is not None and wanted not in values.sheetnames:
        raise ConfigError(f"tasks.sheet: {path} has no sheet {wanted!r}. {nearest(wanted, values.sheetnames)}")
    sheets = [s for s in values.worksheets if s.title == wanted or (wanted is None and s.sheet_state == "visible")]
    return {sheet.title: grid for sheet in sheets if (grid := _grid(path, sheet, formulas[sheet.title]))}


def _grid(path: Path, sheet: Any, formulas: Any) -> Grid:
    grid: Grid = {}
    # `iter_rows` would make every cell up to the last that has a format, which may be a million rows down.
    for (row, column), cell in sorted(sheet._cells.items()):
        unsaved = cell.value is None and cell.data_type == "n" and formulas.cell(row, column).data_type == "f"
        if unsaved or cell.data_type == "e":
            problem = "a formula with no saved result" if unsaved else f"the error {cell.value}"
            raise ConfigError(f"{path}, sheet {sheet.title}, {cell.coordinate} holds {problem}. Mend it, and save.")
        if text := _shown(cell.value, cell.number_format).strip():
            grid.setdefault(row, {})[column] = text
    for merged in sheet.merged_cells.ranges:  # A category that spans several rows belongs to each.
        if text := grid.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in (row for row in grid if merged.min_row < row <= merged.max_row):
                grid[row][merged.min_col] = text
    return grid


def _shown(value: object, form: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    percent = "%" if "%" in re.sub(r'".*?"|\\.', "", form) else ""
    value = float(f"{value * 100 if percent else value:.15g}")  # A spreadsheet keeps 15 digits.
    if digits := re.fullmatch(r"(?:#,##)?(0+)(?:\.(0+))?%?", form):
        places = len(digits[2] or "")
        if round(value, places) == value:  # A format may add zeros, but must not round an answer.
            width = len(digits[1]) + (places + 1 if places else 0)
            return f"{value:0{width}.{places}f}{percent}"
    return f"{value:.15g}{percent}"
