"""The rules by which question-answering benchmarks compare short answers."""

import re
import string
from collections import Counter

from attrs import frozen

from evosmith import Attempt, Context, Task, Verdict
from evosmith_plugins.judges.reference import NO_REFERENCE, AgainstReference

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_CLOSED = (["yes"], ["no"], ["noanswer"])


@frozen
class F1(AgainstReference):
    """Token F1, ignoring case, punctuation and articles, as in SQuAD and HotpotQA. With `exact`, their exact match.

    As in HotpotQA, a yes or a no earns nothing from partial overlap.
    """

    exact: bool = False

    def judge(self, ctx: Context, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return NO_REFERENCE
        given, expected = _words(attempt.answer or ""), _words(reference)
        if given == expected and (expected or (attempt.answer or "").strip() == reference):
            return Verdict(1)
        shared = (Counter(given) & Counter(expected)).total()
        if self.exact or not shared or given in _CLOSED or expected in _CLOSED:
            return Verdict(0, "The answer is not the expected one.")
        return Verdict(2 * shared / (len(given) + len(expected)), "The answer has only some of the expected words.")


@frozen
class Gaia(AgainstReference):
    """GAIA's rules: by the form of the reference, a number, a list or a string."""

    def agrees(self, answer: str, reference: str) -> bool:
        if _number(reference) is not None or not re.search("[,;]", reference):
            return _same(answer, reference, _NO_PUNCTUATION)
        given, expected = re.split("[,;]", answer), re.split("[,;]", reference)
        return len(given) == len(expected) and all(_same(a, b, {}) for a, b in zip(given, expected, strict=True))


def _words(text: str) -> list[str]:
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def _same(answer: str, reference: str, dropped: dict[int, int | None]) -> bool:
    if (expected := _number(reference)) is not None:
        return _number(re.sub("[$%,]", "", answer)) == expected
    first, second = ("".join(text.lower().split()).translate(dropped) for text in (answer, reference))
    return first == second


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
