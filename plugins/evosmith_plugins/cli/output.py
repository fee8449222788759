"""Printing. Whatever a user or a model wrote stays text: no markup and no terminal codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

from evosmith import Usage

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object) -> str:
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], str(text))


def one_line(text: object, width: int = 100) -> str:
    line = safe(" ".join(str(text).split()))
    return line if len(line) <= width else line[: width - 3] + "..."


def say(*lines: object) -> None:
    text = safe("\n".join(map(str, lines)))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], width: int = 70) -> str:
    from rich.cells import cell_len, set_cell_size

    cells = [[one_line("" if cell is None else cell, width) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells)


def percent(score: float | None) -> str:
    return "-" if score is None else f"{score:.0%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def dollars(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:,.2f}"


def cost(usage: Usage) -> str:
    return f"{count(usage.calls, 'call')}, {count(usage.tokens, 'token')}, {dollars(usage.usd)}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
