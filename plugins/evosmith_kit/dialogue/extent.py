"""Decides where a stated answer ends, and an afterword begins."""

import json
import re
from itertools import takewhile

from evosmith_kit.dialogue.fences import fenced_blocks
from evosmith_kit.dialogue.markup import without_markup

SHORT_WORDS = 3

_FENCE = re.compile(r"(?:[^\n]{0,200}:\s*+)?(?=```|~~~)")  # Perhaps after "Here is the query:".
_DISPLAY_MATH = re.compile(r"(?:\$\$[^$]++\$\$|\\\[.+?\\\])(?=\.?[ ]*+(?:\n|\Z))", re.DOTALL)
_ITEM = re.compile(r"[-*+•] |\d{1,3}[.)] |\|")
_LETTER = re.compile(r"(?:Dear|Hi|Hello|Hey)\b|Subject:|#{1,3} ")
_CODE = re.compile(r"(?:import|from|def|class|package|use|using|const|function) \S|#include|#!|@\w")
_SENTENCE = re.compile(r"[*_(]{0,3}[A-Z](?:[a-z'’]| )[^\n]*[.!?:][*_)]{0,3}|[^\n]*。")  # noqa: RUF001
_EXPLANATION = re.compile(
    r"[#*_( ]{0,6}(?:Explanation|Reasoning|Rationale|Justification|Verification|Confidence|Sources?|Why)"
    r"[*_]{0,2}(?::|$)",
    re.M,
)
_AFTERWORD = re.compile(
    r"[*_(]{0,3}(?:Note\b|Th(?:is|e) answer\b|This is because|Let me know|(?:I h|H)ope (?:this|that)|Would you like)"
    r"|(?:---+|\*\*\*+)$|\([^\n]*\)\.?$",
    re.MULTILINE,
)


def leading_answer(text: str) -> str:
    """The answer with which `text` begins. One of several lines keeps its markup, but for a fence around it."""
    text = text.strip()
    if fence := _FENCE.match(text):
        return fenced_blocks(text[fence.end() :])[0].content
    if data := _leading_json(text):
        return data
    if formula := _DISPLAY_MATH.match(text):
        return without_markup(" ".join(formula[0].split()))
    lines = _answer_lines([line.rstrip() for line in text.split("\n")])
    answer = "\n".join(lines).strip()
    return answer if "\n" in answer else without_markup(answer)


def _leading_json(text: str) -> str | None:
    """The object or array with which `text` begins, if nothing else stands on its last line."""
    if not text.startswith(("{", "[")):
        return None
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    rest_of_line = text[end:].partition("\n")[0]
    return None if rest_of_line.strip(". ") else text[:end]


def _answer_lines(lines: list[str]) -> list[str]:
    lines = [lines[0], *takewhile(lambda line: not _EXPLANATION.match(line), lines[1:])]
    first = lines[0]
    if len(lines) == 1:
        return lines
    if _ITEM.match(first):
        return list(takewhile(lambda line: not line or line[0].isspace() or _ITEM.match(line), lines))
    if _begins_prose(first):
        return _without_afterword(lines)
    if _stands_alone(first, lines[1]):
        return [first]
    # Code, verse or rows of data go on until a paragraph of prose.
    for number in range(1, len(lines)):
        if not lines[number - 1] and (_SENTENCE.fullmatch(lines[number]) or _AFTERWORD.match(lines[number])):
            return lines[:number]
    return lines


def _begins_prose(line: str) -> bool:
    """Whether `line` opens a letter or an essay, whose later paragraphs belong to the answer."""
    if _CODE.match(line) or "\\boxed" in line or line.rstrip(".").endswith("**"):
        return False
    if _LETTER.match(line):
        return True
    is_long = len(line.split()) > SHORT_WORDS or (len(line) > 20 and line.endswith("。"))
    return is_long and bool(_SENTENCE.fullmatch(line))


def _stands_alone(first: str, second: str) -> bool:
    """Whether the first line is the whole answer, given the line under it."""
    if _CODE.match(first) or first.endswith((",", ":", "{", "[", "(")):
        return False
    if not second or _AFTERWORD.match(second) or "\\boxed" in first:
        return True
    return len(first.split()) <= SHORT_WORDS and bool(_SENTENCE.fullmatch(second))


def _without_afterword(lines: list[str]) -> list[str]:
    paragraphs = "\n".join(lines).strip().split("\n\n")
    while len(paragraphs) > 1 and _AFTERWORD.match(paragraphs[-1]):
        paragraphs.pop()
    return "\n\n".join(paragraphs).split("\n")
