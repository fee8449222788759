"""Separates the wording that a family's tasks share from the parts that vary.

Models, small ones above all, write the logic of a task far more reliably than the code that picks
its inputs out of a sentence. Where the sentence is fixed, that code can be written without a model.
"""

import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

from attrs import frozen

MOST_PARTS = 6

_PUNCTUATION = "\"'`?!.,:;$%"  # It may be taken from the edge of a varying part. Brackets and signs may not.
_TYPES = {"int": r"-?(0|[1-9]\d{0,17})", "float": r"-?(0|[1-9]\d{0,11})(\.\d+)?"}


@frozen
class Wording:
    """`fixed` has one item more than `types`: a varying part stands between each two."""

    fixed: tuple[str, ...] = ("", "")
    types: tuple[str, ...] = ("str",)

    @property
    def names(self) -> list[str]:
        if len(self.types) == 1:
            return ["text" if self.types == ("str",) else "n"]
        return list("abcdef"[: len(self.types)])

    @property
    def is_form(self) -> bool:
        """Whether the tasks share more than their punctuation."""
        return any(map(str.isalpha, "".join(self.fixed)))

    @property
    def pattern(self) -> str:
        return "(.*?)".join(re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text) for text in self.fixed)

    def __str__(self) -> str:
        placeholders = [f"<{name}>" for name in self.names]
        return "".join(text + after for text, after in zip(self.fixed, [*placeholders, ""], strict=True))

    def parts(self, prompt: str) -> tuple[str, ...]:
        """The varying parts of one of the prompts that the wording was found in."""
        match = re.fullmatch(self.pattern, prompt, re.DOTALL)
        assert match
        return match.groups()

    def arguments(self, prompt: str) -> str:
        """The varying parts of `prompt`, as they would stand in a call."""
        typed = zip(self.parts(prompt), self.types, strict=True)
        return ", ".join(repr(part) if kind == "str" else part for part, kind in typed)


def wordings(prompts: Sequence[str]) -> list[Wording]:
    """The ways to read these prompts: with parts as large as can be, then with each field of a record apart.

    With too few different prompts, or too many parts, the whole prompt is the one part.
    """
    prompts = list(dict.fromkeys(prompts))
    coarse = _fixed(prompts) if len(prompts) >= 3 else []
    if not 2 <= len(coarse) <= MOST_PARTS + 1 or _is_chance(coarse, prompts):
        return [Wording()]
    fine = coarse[:1]
    for values, after in zip(_parts(coarse, prompts), coarse[1:], strict=True):
        gaps = {value.count(" ") for value in values}
        if len(gaps) == 1:  # Every value has as many words, so each word is a field.
            fine += [" "] * gaps.pop()
        fine.append(after)
    ways = [coarse, fine] if len(coarse) < len(fine) <= MOST_PARTS + 1 else [coarse]
    return [Wording(tuple(fixed), tuple(map(_type, _parts(fixed, prompts)))) for fixed in ways]


def _is_chance(fixed: Sequence[str], prompts: Sequence[str]) -> bool:
    """Any few texts in prose share a word or two. A form opens with its own words, or makes up much of the text."""
    return len(fixed) > 2 and not fixed[0] and len("".join(fixed)) < min(map(len, prompts)) / 4


def _parts(fixed: Sequence[str], prompts: Sequence[str]) -> list[tuple[str, ...]]:
    """For each varying part, its values."""
    pattern = Wording(tuple(fixed)).pattern
    matches = [match.groups() for prompt in prompts if (match := re.fullmatch(pattern, prompt, re.DOTALL))]
    return list(zip(*matches, strict=True))


def _fixed(texts: Sequence[str], depth: int = 0) -> list[str]:
    """Trims what all start and end with, then cuts at a word that each has exactly once."""
    if len(set(texts)) == 1:
        return [texts[0]]
    start = _edge(texts)
    texts = [text[len(start) :] for text in texts]
    end = _edge([text[::-1] for text in texts])[::-1]
    texts = [text[: len(text) - len(end)] for text in texts]
    inner = ["", ""]
    if depth <= MOST_PARTS and (word := _anchor(texts)):
        sides = [re.split(rf"(?<!\S){re.escape(word)}(?!\S)", text) for text in texts]
        left, right = (_fixed(side, depth + 1) for side in zip(*sides, strict=True))
        inner = [*left[:-1], left[-1] + word + right[0], *right[1:]]
    return [start + inner[0], *inner[1:-1], inner[-1] + end]


def _edge(texts: Sequence[str]) -> str:
    """The common start: whole words, and then any punctuation."""
    common = commonprefix(list(texts))  # noqa: RUF071 (these are not paths)
    words = re.match(r".*\s|", common, re.DOTALL)[0]  # type: ignore[index]
    return common[: len(common) - len(common[len(words) :].lstrip(_PUNCTUATION))]


def _anchor(texts: Sequence[str]) -> str | None:
    counts = [Counter(text.split()) for text in texts]
    once = [word for word in counts[0] if any(map(str.isalpha, word)) and all(count[word] == 1 for count in counts)]
    return max(once, key=len, default=None)


def _type(values: Sequence[str]) -> str:
    return next((name for name, form in _TYPES.items() if all(re.fullmatch(form, value) for value in values)), "str")
