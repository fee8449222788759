"""Finds the fenced blocks in a reply, including those that Markdown would not accept."""

import re
import textwrap
from itertools import islice

from attrs import frozen

from evosmith_kit.programs import parse_python

PYTHON_TAGS = ("python", "python3", "py", "py3", "ipython", "tool_code")
MOST_BLOCKS = 100
MOST_INNER_FENCES = 8

_OPENING = re.compile(
    r"""(?P<fence>`{3,99}|~{3,99}) [ \t]*+
    (?: (?P<tag>[\w+#-]++) (?:[ \t]++\w++=\S++|:\S++)*+ [ \t]*+ (?=\r?\n)  # ```python title="a.py"
      | (?P<inline_tag>python3?|py) [ \t]+                                 # ```python print(1)```
    )?""",
    re.IGNORECASE | re.VERBOSE,
)


@frozen
class Block:
    """A fenced block. `start` and `end` are its place in the reply, fences included."""

    tag: str
    content: str
    start: int
    end: int
    closed: bool = True


def fenced_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    position = 0
    while len(blocks) < MOST_BLOCKS and (opening := _OPENING.search(text, position)):
        tag = (opening["tag"] or opening["inline_tag"] or "").lower()
        closing = _closing_fence(text, opening, tag)
        if closing is None:
            return [*blocks, Block(tag, tidy_code(text[opening.end() :]), opening.start(), len(text), closed=False)]
        position = closing.end()
        if text[position : position + 10].lower().startswith(PYTHON_TAGS):
            position = closing.start()  # The model forgot to close the block, and this fence opens the next.
        blocks.append(Block(tag, tidy_code(text[opening.end() : closing.start()]), opening.start(), position))
    return blocks


def tidy_code(code: str) -> str:
    """Code without its margin, an interpreter's prompts, or a language tag that slipped onto its first line."""
    code = textwrap.dedent(code.replace("\r\n", "\n")).strip()
    if code.startswith(">>> "):
        return "\n".join(line[4:] for line in code.splitlines() if line.startswith((">>> ", "... ")))
    return re.sub(r"\A(?:python3?|py)\n", "", code)


def _closing_fence(text: str, opening: re.Match[str], tag: str) -> re.Match[str] | None:
    """A fence may stand inside one of the code's strings, so the first may not be the end.

    Python ends at the first fence where it is whole, and anything else at the first that ends a line.
    """
    fence = opening["fence"]
    pattern = re.compile(rf"{fence}{fence[0]}*+")
    fences = list(islice(pattern.finditer(text, opening.end()), MOST_INNER_FENCES))
    unquoted = [found for found in fences if not text.startswith(("'", '"'), found.end())]
    if not tag or tag in PYTHON_TAGS:
        for found in unquoted:
            if parse_python(tidy_code(text[opening.end() : found.start()])):
                return found
    else:
        for found in fences:
            if text.startswith(("\n", "\r"), found.end()) or found.end() == len(text):
                return found
    return next(iter(unquoted or fences), None)
