"""A result's table as Markdown, LaTeX, CSV or Parquet."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evosmith import Comparison, ConfigError, Difference, Estimate
from evosmith_plugins.cli.output import dollars, duration, one_line

Rows = list[list[str]]
"""A header, then the rows."""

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


def scored(score: Estimate | None) -> str:
    return f"{score.mean:.0%} ({100 * score.interval[0]:.0f} to {100 * score.interval[1]:.0f})" if score else "-"


def points(difference: float | None, interval: tuple[float, float] | None) -> str:
    if difference is None or interval is None:
        return "-"
    return f"{round(100 * difference):+} ({round(100 * interval[0]):+} to {round(100 * interval[1]):+})"


def overview(comparison: Comparison) -> Rows:
    first = comparison.variants[0].name
    gaps = {gap.variant: gap for gap in comparison.comparisons if gap.against == first}
    rows = [["variant", "score", f"points over {first}", "verdict", "assets", "unscored"]]
    for variant in comparison.variants:
        gap = gaps.get(variant.name)
        versus = [points(gap.difference, gap.interval), gap.verdict] if gap else ["", ""]
        score = scored(variant.score) if variant.status == "done" else variant.status
        rows.append([variant.name, score, *versus, f"{variant.library_size:.3g}", str(variant.unscored)])
    return rows


def spending(comparison: Comparison) -> Rows:
    rows = [["variant", "calls", "tokens learning", "tokens solving", "dollars", "model time"]]
    for variant in comparison.variants:
        costs = variant.costs
        counts = (f"{number:,}" for number in (costs.total.calls, costs.learning.tokens, costs.solving.tokens))
        rows.append([variant.name, *counts, dollars(costs.total.usd), duration(costs.total.seconds)])
    return rows


def by_role(comparison: Comparison) -> Rows:
    return [["variant", "role", "calls", "tokens", "dollars", "model time"]] + [
        [variant.name, role, f"{cost.calls:,}", f"{cost.tokens:,}", dollars(cost.usd), duration(cost.seconds)]
        for variant in comparison.variants
        for role, cost in variant.costs.roles.items()
    ]


def by_category(comparison: Comparison) -> Rows:
    variants = comparison.variants
    names = dict.fromkeys(category for variant in variants for category in variant.categories)
    rows = [[name, *(scored(variant.categories.get(name)) for variant in variants)] for name in names]
    return [["category", *(variant.name for variant in variants)], *rows]


def sentence(gap: Difference) -> str:
    figures = f", by {points(gap.difference, gap.interval)} points" if gap.interval else ""
    if gap.verdict == "inconclusive":
        figures = f", at {points(gap.difference, gap.interval)} points" if gap.interval else ""
        return f"{gap.variant} against {gap.against} is inconclusive{figures}. {gap.note}"
    return f"{gap.variant} is {gap.verdict} than {gap.against}{figures}. {gap.note}".strip()


def interplay(gap: Difference) -> str:
    worth = {
        "better": "The two parts are worth more together than apart",
        "worse": "The two parts are worth less together than apart",
        "inconclusive": "Whether the two parts are worth more together than apart is inconclusive",
    }[gap.verdict]
    figures = points(gap.difference, gap.interval)
    return f"Interaction of {gap.variant} and {gap.against}: {figures} points. {worth}. {gap.note}".strip()


def write_table(path: Path, shown: Rows, records: Sequence[dict[str, Any]]) -> None:
    """Markdown and LaTeX get the table as it is `shown`. CSV and Parquet get the numbers in full."""
    writers = {".md": lambda: markdown(shown), ".tex": lambda: latex(shown), ".csv": lambda: as_csv(records)}
    suffix = path.suffix.lower()
    save(path, _parquet(records) if suffix == ".parquet" else writers[suffix]().encode(errors="replace"))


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
