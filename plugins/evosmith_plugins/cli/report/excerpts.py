"""A line for each task that tells it from the others, also when they were all made from one template."""

from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix

WIDTH = 110
ALIKE = 60  # Texts that share this many characters at their start read the same at a glance.
CONTEXT = 30  # How much of the shared text is kept on each side of the part that differs.
MOST_PARTS = 3
GAP = "\N{HORIZONTAL ELLIPSIS}"


def excerpts(texts: Sequence[str]) -> list[str]:
    """The start of each text or, where that is shared, the parts that differ."""
    lines = [" ".join(text.split()) for text in texts]
    found = _told_apart(set(lines))
    return [_joined(found[line]) for line in lines]


def _told_apart(lines: set[str]) -> dict[str, list[str]]:
    """For each line, the part at which it leaves the others. Lines that leave together get further parts."""
    parts: dict[str, list[str]] = {line: [] for line in lines}
    pending = [list(lines)] if lines else []
    while pending:
        group = pending.pop()
        start, tail = _differing_span(group)
        alike = defaultdict(list)
        for line in group:
            text = line[start : len(line) - tail]
            lead = GAP if start else ""
            parts[line].append(lead + text[:WIDTH] + (GAP if tail or len(text) > WIDTH else ""))
            alike[text[:ALIKE]].append(line)
        pending += [others for others in alike.values() if 1 < len(others) < len(group)]
    return parts


def _differing_span(lines: Sequence[str]) -> tuple[int, int]:
    """How many characters to leave out at the start and at the end, as all of `lines` share them."""
    if len(lines) == 1:
        return 0, 0
    head = commonprefix(lines)  # noqa: RUF071
    tail = commonprefix([line[len(head) :][::-1] for line in lines])  # noqa: RUF071
    return _skipped(head), _skipped(tail)


def _skipped(shared: str) -> int:
    """All but the last few words, unless it is short anyway."""
    if len(shared) < ALIKE:
        return 0
    least = len(shared) - CONTEXT
    return max(shared.find(" ", least) + 1, least)


def _joined(parts: Sequence[str]) -> str:
    *earlier, last = parts[-MOST_PARTS:]
    text = "".join(part[:ALIKE].rstrip(GAP) + GAP for part in earlier) + last
    return text.replace(GAP + GAP, f" {GAP} ")
