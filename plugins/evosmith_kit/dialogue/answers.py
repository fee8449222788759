"""Finds the answer that a reply states."""

import re
from collections import deque
from enum import IntEnum

from attrs import frozen

from evosmith_kit.dialogue.extent import SHORT_WORDS, leading_answer
from evosmith_kit.dialogue.fences import Block, fenced_blocks
from evosmith_kit.dialogue.markup import BOX, IS_BOLD, MOST_CHARS, closing_brace, without_markup, without_reason

MOST_STATEMENTS = 50

CORRECTION = re.compile(
    r"\b(?:wait(?=[,.!:…—]| -| no\b)|actually(?=[,:])|correction|corrected|revised|oops|sorry|scratch that|hold on"
    r"|on second thought|my mistake|made (?:a mistake|an error)|I mis(?:read|counted|calculated)"
    r"|(?:that|this)(?: is|'s| was) (?:wrong|incorrect|not right))\b",
    re.IGNORECASE,
)
"""Words with which a model takes back what it has written."""

_MARKER = re.compile(
    rf"""(?<![a-z])(?P<final>final[ ])?answer (?:[ ]\([^()\n]{{1,40}}\))? [*_]{{0,3}}
        (?: [ ]?(?P<colon>[:\uff1a]|[-=\u2013\u2014](?=[ ])) | [ ](?P<verb>is)\b [*_]{{0,3}} :? | [ \t]{{0,9}}$ )
    | (?P<chinese>(?:最终)?答案(?:[是为][:\uff1a]?|[*]{{0,2}}[:\uff1a]))
    | (?P<amendment>(?:correction[*]{{0,2}}:|should[ ]be|I[ ]meant?)(?=[*]{{0,2}}(?:[ ]\S{{1,40}}){{1,3}}$))
    | (?P<tag><(?:final_)?answer>)
    | (?P<box>{BOX})""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_DECORATION = re.compile(r"\W*(?:(?:my|the|correct|corrected|revised) )*", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|unless|otherwise|whether|note)\b[^.]*\Z", re.IGNORECASE)
_OTHER_ANSWER = re.compile(r"\b(?:this|that|your|an|each|which|whose|wrong|previous) \Z", re.IGNORECASE)
_DESCRIPTION = re.compile(
    r" (?:exact|correct|right|wrong|unique|rounded|based|given|expressed|consistent|verified|confirmed|not)\b"
)
_POINTS_UP = re.compile(r"\b(?:see|shown|given|code|function|query|program|solution|implementation)\b.*\babove\b", re.I)
_PROSE_TAGS = ("", "text", "txt", "plaintext", "markdown", "md")
_SHELL_TAGS = ("bash", "sh", "shell", "console")


class _Weight(IntEnum):
    REMARK = 0  # "If leap days count, the answer is 43."
    PLAIN = 1  # "Answer: 42", "The answer is 42", or a box.
    FINAL = 2  # "Final answer: 42", as the planners ask.


@frozen
class _Statement:
    """A place where a reply gives an answer. `before` is what precedes the marker on its line."""

    marker: re.Match[str]
    before: str
    weight: _Weight


def stated_answer(text: str) -> str | None:
    """The answer that a reply states, without its markup or any afterword. None if it states none.

    "Final answer: ..." outweighs "the answer is ..." and a box. Among equals the last counts, and after a
    correction only what follows it. A reply that is one fenced block, or a few words, is its own answer.
    """
    text = text.replace("\r\n", "\n").strip()
    blocks = fenced_blocks(text)
    prose = _blank_out(text, blocks)
    statements = _after_last_correction(prose, _statements(prose))
    for statement in sorted(statements, key=lambda each: (each.weight, each.marker.start()), reverse=True):
        answer = _answer_at(text, statement)
        earlier = [block.content for block in blocks if block.end <= statement.marker.start()]
        if earlier and len(answer) < 200 and _POINTS_UP.search(answer):
            return max(earlier, key=len)
        if answer:
            return answer
    return _unlabelled_answer(text, blocks)


def announces_answer(text: str) -> bool:
    """Whether the last line of `text` is "Final answer:" alone, so that the answer is what comes next."""
    last_line = text.rstrip().rpartition("\n")[2]
    return re.fullmatch(r"\W*+final answer\W*+", last_line, re.IGNORECASE) is not None


def _blank_out(text: str, blocks: list[Block]) -> str:
    """`text` with its blocks overwritten, so that nothing in code is taken for a statement. Positions are kept."""
    pieces, position = [], 0
    for block in blocks:
        pieces += [text[position : block.start], "\0" * (block.end - block.start)]
        position = block.end
    return "".join(pieces) + text[position:]


def _statements(prose: str) -> list[_Statement]:
    statements: list[_Statement] = []
    for marker in deque(_MARKER.finditer(prose), MOST_STATEMENTS):
        before = prose[max(marker.start() - 200, 0) : marker.start()].rpartition("\n")[2]
        weight = _weigh(marker, before)
        if weight is not None and (statements or not marker["amendment"]):  # An amendment needs an answer to amend.
            statements.append(_Statement(marker, before, weight))
    return statements


def _weigh(marker: re.Match[str], before: str) -> _Weight | None:
    """None if these words introduce no answer."""
    if before.endswith(('"', "'", "“")) or _OTHER_ANSWER.search(before):
        return None
    if marker["tag"]:
        return _Weight.FINAL
    if marker["amendment"]:
        return _Weight.PLAIN if CORRECTION.search(before + marker[0]) else None
    if marker["box"] or marker["verb"] or marker["chinese"]:
        describes = marker["verb"] and _DESCRIPTION.match(marker.string, marker.end())
        return _Weight.REMARK if describes or _CONDITION.search(before) else _Weight.PLAIN
    if _DECORATION.fullmatch(before) or (marker["final"] and marker["colon"]):
        return _Weight.FINAL if marker["final"] else _Weight.PLAIN
    if marker["colon"] != ":":
        return None
    # "Here is my answer: 42" gives one, and "This is how to find the answer:" does not.
    rest_of_line = marker.string[marker.end() : marker.end() + 10].partition("\n")[0]
    return _Weight.PLAIN if rest_of_line.strip() and before.endswith(" ") else None


def _after_last_correction(prose: str, statements: list[_Statement]) -> list[_Statement]:
    """The statements that have not been taken back. A mere remark takes nothing back."""
    firm = [statement for statement in statements if statement.weight > _Weight.REMARK]
    for number in range(len(firm) - 1, 0, -1):
        if CORRECTION.search(prose, firm[number - 1].marker.end(), firm[number].marker.end()):
            return firm[number:]
    return statements


def _answer_at(text: str, statement: _Statement) -> str:
    marker, before = statement.marker, statement.before
    rest = text[marker.end() :]
    if marker["box"]:
        return _boxed_answer(text, statement)
    if marker["tag"]:
        inside = re.split(r"</(?:final_)?answer>", rest, maxsplit=1, flags=re.IGNORECASE)[0].strip()
        return inside if "\n" in inside and not inside.startswith("```") else leading_answer(inside)
    rest = _without_label_markup(before + marker[0], rest)
    # As in "Final answer: The final answer is 42".
    rest = re.sub(r"\A\s*+(?:the|my) (?:final |correct )?answer is\b:?", "", rest, flags=re.IGNORECASE)
    line = rest.partition("\n")[0].strip()
    in_a_sentence = marker["verb"] and line and not line.startswith(("{", "[", "```", "$$", "\\["))
    if in_a_sentence and not line.endswith(":"):
        return without_markup(without_reason(line))
    return leading_answer(rest)


def _without_label_markup(label: str, rest: str) -> str:
    """`rest` without the end of any emphasis that began before it, as in `**Answer:** 42` or `**Answer: 42**`."""
    line, newline, later = rest.partition("\n")
    label = label.lstrip().removeprefix("* ")
    for mark in ("**", "__", "*", "_", "`"):
        if label.count(mark) % 2 == 1:
            if line.startswith(mark):
                line = line.removeprefix(mark)
            elif label.startswith(mark) or mark == "**":
                line = "".join(line.rsplit(mark, 1))
        label = label.replace(mark, "")
    return line + newline + later


def _boxed_answer(text: str, statement: _Statement) -> str:
    """Boxes that are listed side by side are one answer, as in "x = [2] or x = [3]"."""
    end = closing_brace(text, statement.marker.end())
    if end is None:
        return ""
    box = " ".join(text[statement.marker.start() : end + 1].split())
    neighbours = re.split(r"[.=]\s+(?=[A-Z])|\b(?:so|then|thus|hence|therefore)\b", statement.before)[-1]
    return without_markup(CORRECTION.split(neighbours)[-1] + box)


def _unlabelled_answer(text: str, blocks: list[Block]) -> str | None:
    if blocks:
        last = blocks[-1]
        if last.tag in _PROSE_TAGS and re.search(r"(?im)^final answer:", last.content):
            return leading_answer(re.split(r"(?im)^final answer:", last.content)[-1]) or None
        if (last.start, last.end) == (0, len(text)) and last.tag not in _SHELL_TAGS:
            return last.content or None
        return None
    if text.count("**") == 2 and (bold := re.search(IS_BOLD, re.sub(r"\s+", " ", text[-MOST_CHARS:]))):
        return without_markup(bold[1])
    if len(text.split(maxsplit=SHORT_WORDS)) <= SHORT_WORDS and not text.endswith(":") and not announces_answer(text):
        return without_markup(text) or None
    return None
