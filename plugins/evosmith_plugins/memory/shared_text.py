"""Tells the instruction that tasks share from the part that varies."""

import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

SHORTEST_INSTRUCTION = 40

_BREAK = re.compile(r"(?<=[.?!:。？！：])\s+|\n+")  # noqa: RUF001 (the full-width marks are meant)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _BREAK.split(text) if sentence]


def common_sentences(texts: Sequence[str]) -> set[str]:
    """Those that a fifth of the texts have. They say nothing about any one of them."""
    counts = Counter(sentence for text in set(texts) for sentence in set(sentences(text)))
    return {sentence for sentence, count in counts.items() if count >= max(3, len(texts) / 5)}


def shared_ends(texts: Sequence[str]) -> tuple[str, str]:
    """The whole sentences with which all texts open, and those with which all close, if they are worth saying once."""
    opening = commonprefix(list(texts))  # noqa: RUF071 (these are not paths)
    prefix = opening[: max((gap.end() for gap in _BREAK.finditer(opening)), default=0)]
    prefix = prefix if len(prefix) >= SHORTEST_INSTRUCTION else ""
    closing = commonprefix([text[len(prefix) :][::-1] for text in texts])[::-1]  # noqa: RUF071
    gap = _BREAK.search(closing)
    suffix = closing[gap.start() :] if gap else ""
    suffix = suffix if len(suffix) >= SHORTEST_INSTRUCTION else ""
    if any(not text[len(prefix) : len(text) - len(suffix)].strip() for text in texts):
        return "", ""
    return prefix, suffix
