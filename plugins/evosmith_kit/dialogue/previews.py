"""A task's files in a few lines of a prompt."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from evosmith import File, Folder

SQLITE_HEADER = b"SQLite format 3\0"
LEAST_SCHEMA_CHARS = 4000


def name_and_size(name: str, file: File) -> str:
    return f"File {name} ({file.size:,} bytes)."


def preview(name: str, file: File, chars: int) -> str:
    """A text file's first `chars` bytes, a SQLite database's schema, or else just its size."""
    if file.read(len(SQLITE_HEADER)) == SQLITE_HEADER and (tables := _tables(file)):
        schema = _fitted(tables, max(chars, LEAST_SCHEMA_CHARS))
        return f"File {name}, a SQLite database ({file.size:,} bytes):\n{schema}"
    start = file.read(chars).decode(errors="replace")
    if "\0" in start or "\ufffd" in start[:-3] or start.startswith("%PDF-"):
        return name_and_size(name, file)
    return f"File {name}:\n{start.rstrip()}{'...' if file.size > chars else ''}"


def outline(names: Sequence[str], most: int) -> str:
    """What is at the top of a folder with many files."""
    tops = Counter("".join(name.partition("/")[:2]) for name in names)
    lines = [f"{top} ({count:,} files)" if top.endswith("/") else top for top, count in sorted(tops.items())]
    rest = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return "\n".join([f"The working folder has {len(names):,} files:", *lines[:most], *rest])


@lru_cache(maxsize=256)
def _tables(database: File) -> tuple[tuple[str, str], ...]:
    """The name and definition of each table and view. A damaged database has none."""
    import sqlite3

    query = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    with TemporaryDirectory(prefix="evosmith-") as folder:
        Folder({"db": database}).write(Path(folder))
        try:
            with closing(sqlite3.connect(f"{Path(folder, 'db').as_uri()}?mode=ro&immutable=1", uri=True)) as db:
                return tuple((str(name), str(sql)) for name, sql in db.execute(query))
        except (sqlite3.Error, UnicodeDecodeError):
            return ()


def _fitted(tables: Sequence[tuple[str, str]], room: int) -> str:
    """The definitions that fit, and the names of the other tables."""
    lines, others = [], []
    for name, sql in tables:
        definition = "\n".join(" ".join(line.split()) for line in sql.splitlines() if line.strip())
        if len(definition) <= room:
            lines.append(f"{definition};")
            room -= len(definition)
        else:
            others.append(name)
    if others:
        lines.append(f"It has {len(others)} more tables: {', '.join(others):.1000}")
    return "\n".join(lines)
