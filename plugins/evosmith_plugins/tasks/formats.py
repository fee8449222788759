"""Task files as rows, each with its place in the file. Values stay as they were typed."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from evosmith import ConfigError
from evosmith_plugins.tasks.cells import Row, Typed
from evosmith_plugins.tasks.nested import document_rows, json_documents, yaml_documents
from evosmith_plugins.tasks.tables import table_rows
from evosmith_plugins.tasks.workbooks import workbook_rows

MAX_FILE_BYTES = 256 * 2**20
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".parquet")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_rows(
    path: Path, encoding: str | None, sheet: str | None, is_column: Callable[[str], bool], header: Sequence[str] = ()
) -> list[Row]:
    """`is_column` says whether a name is one that a header would have. `header` stands in for a missing one."""
    suffix = _suffix(path)
    if suffix not in SUFFIXES or not path.is_file():
        raise ConfigError(f"{path} is not a {', '.join(SUFFIXES)} file. Save the tasks as one of those.")
    data = _bytes(path)
    if suffix in (".xlsx", ".xlsm"):
        rows = list(workbook_rows(path, data, sheet, is_column, header))
    elif suffix == ".parquet":
        rows = list(_parquet(path, data))
    elif suffix in (".csv", ".tsv"):
        rows = list(table_rows(path, _text(path, data, encoding), is_column, header))
    else:
        parse = yaml_documents if suffix in (".yaml", ".yml") else json_documents
        rows = list(document_rows(path, parse(path, _text(path, data, encoding)), is_column))
    if not rows:
        raise ConfigError(f"{path} holds no tasks. Give each task a row, with a question and its answer.")
    return rows


def read_labels(path: Path, encoding: str | None, is_column: Callable[[str], bool]) -> list[Row]:
    """Rows of any format. Labels may also stand alone: on the lines of a text file, in a list, or by their ids."""
    if _suffix(path) not in SUFFIXES:
        lines = _text(path, _bytes(path), encoding).rstrip().split("\n")
        return [(f"{path}, line {number}", {"label": Typed(line.strip())}) for number, line in enumerate(lines, 1)]
    documents = json_documents(path, _text(path, _bytes(path), encoding)) if _suffix(path) == ".json" else []
    document = documents[0][1] if len(documents) == 1 else None
    if isinstance(document, list) and document and not any(isinstance(label, dict) for label in document):
        return [(f"{path}, item {number}", {"label": label}) for number, label in enumerate(document, 1)]
    if isinstance(document, dict) and document and not any(map(_holds_rows, document.values())):
        return [(f"{path}, key {key}", {"id": key, "label": label}) for key, label in document.items()]
    return read_rows(path, encoding, None, is_column)


def _holds_rows(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))


def _bytes(path: Path) -> bytes:
    too_large = ConfigError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Take a sample, or cut it into several files.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_large
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"{path} cannot be read: {error}. Check that it is whole, and what its name says.") from None
    if len(data) > MAX_FILE_BYTES:
        raise too_large
    return data


def _text(path: Path, data: bytes, encoding: str | None) -> str:
    try:
        return _unfenced(data.decode(encoding or json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            f"{path}, line {line}: the text is not {error.encoding}. "
            "Save it as UTF-8, or name its encoding, as in --set tasks.encoding=cp1252"
        ) from None
    except LookupError as error:
        raise ConfigError(f"{path} cannot be read: {error}") from None


def _unfenced(text: str) -> str:
    """A file pasted from a chat may still be in its Markdown fence. The lines keep their numbers."""
    first, newline, rest = text.partition("\n")
    if re.fullmatch(r"```\w*", first.strip()) and rest.rstrip().endswith("\n```"):
        return newline + rest.rstrip().removesuffix("```")
    return text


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
            rows = table.select(", ".join(map(_selected, table.columns, map(str, table.types))))
            for number, values in enumerate(rows.fetchall(), 1):
                if any(value is not None for value in values):
                    yield f"{path}, row {number}", dict(zip(table.columns, values, strict=True))
        except duckdb.OutOfMemoryException:
            raise ConfigError(f"{path} unpacks to over {MAX_FILE_BYTES >> 20} MB. Take a sample.") from None
        except duckdb.Error:
            raise ConfigError(f"{path} is not a whole Parquet file. Write it again.") from None


def _selected(column: str, kind: str) -> str:
    """A column in SQL, with dates and times as text."""
    quoted = '"' + column.replace('"', '""') + '"'
    return f"{quoted}::TEXT" if kind.startswith(("TIME", "DATE")) else quoted
