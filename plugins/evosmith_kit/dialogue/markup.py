"""Takes the Markdown and LaTeX off an answer of one line."""

import re

MOST_CHARS = 2000  # A longer line is prose, and stays as it was written.

BOX = r"\\(?:boxed|fbox)\s?\{"
BOLD = r"(?<![\w)\]*])\*\*(?=\S)([^*\n]+)(?<=\S)\*\*(?![\w(])"  # Not the powers in `a**2 + b**2`.
# A sentence that ends by pointing at something in bold.
IS_BOLD = rf"(?:\b(?:is|are|was|were|equals)|[=:])\s{BOLD}\.?\Z"

_WRAPPERS = [
    r"\*\*((?:(?!\*\*).)+)\*\*",
    r"\*{1,3}(\w[^*]*)\*{1,3}",
    r"~~[^~]+~~ (.+)",
    r"\$\$?([^$]+)\$\$?",
    r"\\\(((?:(?!\\\)).)+)\\\)",
    r"\\\[(.+)\\\]",
    r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]+)\}",
]
_INLINE_CODE = r"`([^`]+)`"
_REASON = r"(?:,? (?:because|since)\b|, (?:as|which)\b|\. (?:This|That|It|Note|Let me|Here|I|We)\b)"
_ASIDE = rf"(?:{_REASON}|\.? \(| ?— ?| [-\u2013] |\. )"
# An answer whose end is plain to see, and then a remark about it.
_WITH_REMARK = [
    rf"(\*\*[^*]+\*\*){_ASIDE}[^*]*",
    rf"(`[^`]+`){_ASIDE}.*",
    rf"(\$[^$]+\$|[-+$]?[\d.,/]*\d%?){_REASON}.*",
    r"(.+)\. I hope it is correct\.?",
]
_ABBREVIATION = r"(?:\b(?:Inc|Ltd|Co|Corp|Bros|Jr|Sr|St|etc)|\b[A-Za-z]{1,2}\.[A-Za-z])\.\Z"


def without_markup(line: str) -> str:
    """The answer in `line`: without bold, boxes, dollars or backticks around it, or a remark or full stop after it."""
    line = line.strip()
    if len(line) > MOST_CHARS:
        return line
    while True:
        if code := re.fullmatch(_INLINE_CODE, line):
            return code[1].strip()
        inner = _unwrap(line).strip()
        if inner == line or not inner:
            return line
        line = inner


def without_reason(line: str) -> str:
    """`line` up to where it starts to explain itself."""
    return re.split(rf"{_REASON}|(?<=\d)\. (?=[A-Z][a-z]+ [a-z])", line, maxsplit=1)[0]


def closing_brace(text: str, start: int) -> int | None:
    """Where the brace that was opened just before `start` is closed."""
    depth = 1
    for token in re.compile(r"\\.|[{}]").finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.start()
    return None


def _unwrap(line: str) -> str:
    """`line` without its outermost layer of markup."""
    if boxes := _boxes(line):
        return ", ".join(dict.fromkeys(boxes))
    for pattern in _WRAPPERS + _WITH_REMARK:
        if match := re.fullmatch(pattern, line):
            return match[1]
    if _ends_in_full_stop(line):
        return line[:-1]
    if line.count("**") == 2 and (bold := re.search(IS_BOLD, line)):
        return bold[1]
    if re.fullmatch(r"[\d.,]+\\%|\\\$[\d.,]+", line):
        return line.replace("\\", "")
    return re.sub(BOLD, r"\1", line)


def _boxes(line: str) -> list[str]:
    contents, position = [], 0
    while box := re.compile(BOX).search(line, position):
        end = closing_brace(line, box.end())
        if end is None:
            break
        contents.append(line[box.end() : end].strip())
        position = end
    return contents


def _ends_in_full_stop(line: str) -> bool:
    """An abbreviation and an ellipsis keep their dots, and so do several sentences."""
    if line.endswith("\N{IDEOGRAPHIC FULL STOP}"):
        return line.count(line[-1]) == 1
    if not line.endswith(".") or line.endswith((" .", "..")):
        return False
    return not (re.search(_ABBREVIATION, line) or re.search(r"[a-z]{4}[.!?] [A-Z]", line))
