"""The rules by which question-answering benchmarks compare short answers."""

import math
import re
import string
import unicodedata
from collections import Counter
from difflib import SequenceMatcher

from attrs import frozen

from evosmith import Task, Verdict
from evosmith_plugins.judges.base import WRONG, AgainstReference
from evosmith_plugins.judges.text import UNSPACED, comparable, fold, is_unspaced

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_CLOSED = (["yes"], ["no"], ["noanswer"])


@frozen
class F1(AgainstReference):
    """Token F1, ignoring case, punctuation and articles, as in SQuAD and HotpotQA. With `exact`, their exact match.

    As in HotpotQA, a yes or a no earns nothing from partial overlap. In a script without spaces, such as Chinese,
    each character is a token, and they count only in order.
    """

    exact: bool = False

    def verdict(self, task: Task, answer: str, reference: str) -> Verdict:
        given, expected = _tokens(answer), _tokens(reference)
        if not expected:  # Nothing is left of a reference such as "A" or "?".
            return Verdict(1) if comparable(answer) == comparable(reference) else WRONG
        if given == expected:
            return Verdict(1)
        shared = _shared(given, expected)
        if self.exact or not shared or given in _CLOSED or expected in _CLOSED:
            return WRONG
        score = 2 * shared / (len(given) + len(expected))
        if shared < len(expected):
            return Verdict(score, "The answer has only some of the expected words.")
        if shared < len(given):
            return Verdict(score, "The answer has the expected words, and others that it should leave out.")
        return Verdict(score)


@frozen
class Gaia(AgainstReference):
    """GAIA's rules: by the form of the reference, a number, a list or a string."""

    def agrees(self, answer: str, reference: str) -> bool:
        if _number(reference) is not None or not re.search("[,;]", reference):
            # Those rules would empty a reference such as "] )", and then pass an empty answer.
            has_words = reference.translate(_NO_PUNCTUATION).strip()
            return _same(answer, reference, _NO_PUNCTUATION if has_words else {})
        given, expected = re.split("[,;]", answer), re.split("[,;]", reference)
        return len(given) == len(expected) and all(_same(a, b, {}) for a, b in zip(given, expected, strict=True))


def _tokens(text: str) -> list[str]:
    kept = [each for each in fold(text).translate(_NO_PUNCTUATION) if unicodedata.category(each)[0] != "P"]
    spaced = re.sub(f"[{UNSPACED}]", r" \g<0> ", "".join(kept))
    return re.sub(r"\b(a|an|the)\b", " ", spaced).split()


def _shared(given: list[str], expected: list[str]) -> int:
    if any(map(is_unspaced, expected)):  # The same characters in another order are another word.
        return sum(block.size for block in SequenceMatcher(None, given, expected, autojunk=False).get_matching_blocks())
    return (Counter(given) & Counter(expected)).total()


def _same(answer: str, reference: str, dropped: dict[int, int | None]) -> bool:
    if (expected := _number(reference)) is not None:
        return _number(re.sub("[$%,]", "", answer)) == expected
    first, second = ("".join(text.lower().split()).translate(dropped) for text in (answer, reference))
    return first == second


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return None if math.isnan(number) else number  # Nan is a name, and would not equal itself.
