"""Task files as rows, each with its place in the file. Values stay as they were typed."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evosmith import ConfigError
from evosmith_plugins.tasks.nested import Row, document_rows, json_documents, yaml_documents
from evosmith_plugins.tasks.workbooks import workbook_rows

MAX_FILE_BYTES = 256 * 2**20
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".parquet")
SEPARATORS = (",", ";", "\t", "|")
_HEADER_WITHIN = 30


def read_rows(path: Path, encoding: str | None, sheet: str | None, is_column: Callable[[str], bool]) -> list[Row]:
    """`is_column` says whether a name is one that a header would have."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in SUFFIXES or not path.is_file():
        raise ConfigError(f"{path} is not a {', '.join(SUFFIXES)} file. Save the tasks as one of those.")
    data = _bytes(path)
    if suffix in (".xlsx", ".xlsm"):
        rows = list(workbook_rows(path, data, sheet, is_column))
    elif suffix == ".parquet":
        rows = list(_parquet(path, data))
    elif suffix in (".csv", ".tsv"):
        rows = list(_table(path, _text(path, data, encoding), is_column))
    else:
        parse = yaml_documents if suffix in (".yaml", ".yml") else json_documents
        rows = list(document_rows(path, parse(path, _text(path, data, encoding)), is_column))
    if not rows:
        raise ConfigError(f"{path} holds no tasks. Give each task a row, with a question and its answer.")
    return rows


def _bytes(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = b"" if (large := path.stat().st_size > MAX_FILE_BYTES) else file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"{path} cannot be read: {error}. Check that it is whole, and what its name says.") from None
    if large or len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Take a sample, or cut it into several files.")
    return data


def _text(path: Path, data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            f"{path}, line {line}: the text is not {error.encoding}. "
            "Save it as UTF-8, or name its encoding, as in --set tasks.encoding=cp1252"
        ) from None
    except LookupError as error:
        raise ConfigError(f"{path} cannot be read: {error}") from None


def _parquet(path: Path, data: bytes) -> Iterator[Row]:
    import duckdb

    # DuckDB would read the user's own path as a pattern.
    with TemporaryDirectory() as folder, duckdb.connect(config={"memory_limit": "1GB", "temp_directory": ""}) as db:
        Path(folder, "tasks.parquet").write_bytes(data)
        try:
            table = db.read_parquet(f"{folder}/tasks.parquet")
            # A value that is stored once may fill every row, so the file's own figures do not tell.
            sizes = (
                f"SELECT sum(coalesce(strlen(COLUMNS(*)::TEXT), 0) + 8) FROM (FROM tasks LIMIT {MAX_FILE_BYTES // 8})"
            )
            table.create_view("tasks")
            if sum(filter(None, db.execute(sizes).fetchall()[0])) > MAX_FILE_BYTES:
                raise duckdb.OutOfMemoryException
            times = [str(kind).startswith(("TIME", "DATE")) for kind in table.types]
            quoted = ['"' + name.replace('"', '""') + '"' for name in table.columns]
            rows = table.select(", ".join(name + "::TEXT" * time for name, time in zip(quoted, times, strict=True)))
            for number, values in enumerate(rows.fetchall(), 1):
                if any(value is not None for value in values):
                    yield f"{path}, row {number}", dict(zip(table.columns, values, strict=True))
        except duckdb.OutOfMemoryException:
            raise ConfigError(f"{path} unpacks to over {MAX_FILE_BYTES >> 20} MB. Take a sample.") from None
        except duckdb.Error:
            raise ConfigError(f"{path} is not a whole Parquet file. Write it again.") from None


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
