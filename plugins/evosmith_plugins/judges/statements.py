"""Finds the answer that a piece of mathematical prose ends up with."""

import re

_RETRACTION = r"(?i)\b(?:wait|actually|no|not|sorry|oops|rather|instead|correction|wrong|mistake|meant)\b"
_SENTENCE_END = r"[.!?][$)\]*]*\s|\n\s*\n"
_STATED = (
    r"(?i)(?:\banswer(?: is| should be|:)|\b(?:actually|no|correction|I meant)\b[,:]?(?: it is| it's| it should be)?)"
    r"[:*\s]*((?:[^.\n]|\.\d)+)"
)


def last_statement(text: str) -> str:
    r"""The last `\boxed{...}` or "the answer is ..." in `text`, or all of it if it has neither.

    Boxes in one sentence, as in "\boxed{2} and \boxed{3}", are one answer, unless the later takes back the earlier.
    """
    boxes = _boxes(text)
    rest = text[boxes[-1][1] :] if boxes else text
    stated: list[str] = [formula.strip(" *") for formula in re.findall(_STATED, rest) if _is_formula(formula)]
    if stated:
        return stated[-1]
    if not boxes:
        return text
    start, end = boxes.pop()
    for earlier_start, earlier_end in reversed(boxes):
        between = text[earlier_end:start]
        if re.search(_RETRACTION, between) or re.search(_SENTENCE_END, between):
            break
        start = earlier_start
    return text[start:end]


def _boxes(text: str) -> list[tuple[int, int]]:
    """Where each box starts and ends. One that is never closed does not count."""
    boxes, start, depth = [], 0, 0
    for token in re.finditer(r"\\boxed\s*\{|\\[{}\\]|[{}]", text):
        if depth == 0:
            if token[0].startswith("\\boxed"):
                start, depth = token.start(), 1
        elif token[0] == "}":
            depth -= 1
            if depth == 0:
                boxes.append((start, token.end()))
        elif token[0] == "{" or token[0].startswith("\\boxed"):
            depth += 1
    return boxes


def _is_formula(text: str) -> bool:
    """It has a digit or LaTeX, and no word."""
    without_commands = re.sub(r"\\text\{[^{}]*\}|\\[a-zA-Z]+", "", text)
    return bool(re.search(r"[\d\\$]", text)) and not re.search(r"[^\W\d]{3}|\b(?:is|it|so|of)\b", without_commands)
