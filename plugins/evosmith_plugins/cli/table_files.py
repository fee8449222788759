"""Saves a table as Markdown, LaTeX, CSV or Parquet."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evosmith import ConfigError
from evosmith_plugins.cli.output import one_line
from evosmith_plugins.cli.tables import Rows

SUFFIXES = (".md", ".tex", ".csv", ".parquet")

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
}


def write_table(path: Path, shown: Rows, records: Sequence[dict[str, Any]]) -> None:
    """Markdown and LaTeX get the table as it is `shown`. CSV and Parquet get the numbers in full."""
    match path.suffix.lower():
        case ".md":
            data = markdown(shown).encode(errors="replace")
        case ".tex":
            data = latex(shown).encode(errors="replace")
        case ".csv":
            data = as_csv(records).encode(errors="replace")
        case _:
            data = _parquet(records)
    save(path, data)


def save(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise ConfigError(f"-o {path}: it cannot be written: {error.strerror}. Choose another path.") from None


def check_suffix(path: Path | None, allowed: Sequence[str]) -> None:
    if path and path.suffix.lower() not in allowed:
        raise ConfigError(f"-o {path}: the name says the format. End it with one of {', '.join(allowed)}.")


def markdown(rows: Rows) -> str:
    header, *body = ([re.sub(r"([\\|`*_<>\[\]&$])", r"\\\1", one_line(cell, 200)) for cell in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def latex(rows: Rows) -> str:
    """It needs the booktabs package."""
    header, *body = (
        " & ".join("".join(_LATEX.get(char, char) for char in one_line(cell, 200)) for cell in row) + r" \\"
        for row in rows
    )
    opening = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def as_csv(records: Sequence[dict[str, Any]]) -> str:
    def inert(cell: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell

    text = io.StringIO()
    csv.writer(text).writerows([records[0], *(map(inert, record.values()) for record in records)])
    return text.getvalue()


def _parquet(records: Sequence[dict[str, Any]]) -> bytes:
    import duckdb

    with TemporaryDirectory() as folder, duckdb.connect() as db:
        source, target = Path(folder, "rows.json"), Path(folder, "rows.parquet")
        source.write_text(json.dumps(records))
        db.read_json(str(source), date_format="disabled", timestamp_format="disabled").write_parquet(str(target))
        return target.read_bytes()
