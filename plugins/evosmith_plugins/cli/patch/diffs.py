"""Unified diffs that both `git apply` and `patch -p1` take, and a three-way merge of texts."""

import difflib
import io
import os
from itertools import pairwise


def file_diff(path: str, old: bytes | None, new: bytes | None) -> bytes:
    """None is a file that is not there.

    It has no `diff --git` line: with one, `git apply` in a subfolder of a repository skips the file in silence.
    """
    before = b"/dev/null" if old is None else _label(f"a/{path}")
    after = b"/dev/null" if new is None else _label(f"b/{path}")
    lines = difflib.diff_bytes(difflib.unified_diff, _lines(old), _lines(new), before, after)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _lines(data: bytes | None) -> list[bytes]:
    """Only a line feed ends a line, as in both programs."""
    return io.BytesIO(data or b"").readlines()


def _label(path: str) -> bytes:
    name = os.fsencode(path)
    if path.isprintable() and not set(path) & set('"\\'):
        return name + b"\t" if " " in path else name
    return b'"' + b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\' else bytes([byte]) for byte in name) + b'"'


def merged(base: str, ours: str, theirs: str) -> str | None:
    """`base` with the changes of both sides, or None if they change the same lines in different ways."""
    lines = base.split("\n")
    edits = sorted(_edits(lines, ours.split("\n")) | _edits(lines, theirs.split("\n")))
    for (start, end, _), (next_start, _, _) in pairwise(edits):
        if next_start < end or next_start == start:
            return None
    for start, end, new in reversed(edits):
        lines[start:end] = new
    return "\n".join(lines)


def _edits(old: list[str], new: list[str]) -> set[tuple[int, int, tuple[str, ...]]]:
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return {(start, end, tuple(new[first:last])) for tag, start, end, first, last in steps if tag != "equal"}
