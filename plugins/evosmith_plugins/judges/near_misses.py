"""Finds the wrong answers that look right but for their form, and says what would help."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

from attrs import frozen

from evosmith import Task
from evosmith_plugins.judges.data import reference_data
from evosmith_plugins.judges.fields import Fields
from evosmith_plugins.judges.numeric import Numeric
from evosmith_plugins.judges.overlap import F1
from evosmith_plugins.judges.quantities import Number, has_number, is_quantity, mentions
from evosmith_plugins.judges.reference import Contains, Match
from evosmith_plugins.judges.text import fold

# These compare the answer's text with the reference. Under any other, its form is not what was judged.
GRADERS = ("contains", "exact", "f1", "gaia", "json", "match", "math", "numeric")
LEAST_COUNT = 2
LEAST_SHARE = 0.1

_ANY_TASK = Task("", "")
_ROUNDING = 0.01  # Numbers this close, as a share of the reference, may differ only in rounding.


@frozen
class Scored:
    task: str
    answer: str
    reference: str
    score: float


@frozen
class Form:
    """One way for an answer to be nearly right. `grader` would pass it, if it `suits` every reference."""

    what: str
    holds: Callable[[str, str], bool]
    prompt_should: str
    grader: str | None = None
    suits: Callable[[str], object] = bool


def _in_another_order(answer: str, reference: str) -> bool:
    return Fields(sets=True).verdict(_ANY_TASK, answer, reference).passed and not _same_json(answer, reference)


def _same_json(answer: str, reference: str) -> bool:
    return Fields().verdict(_ANY_TASK, answer, reference).passed


def _same_number(answer: str, reference: str) -> bool:
    return is_quantity(reference) and Numeric().agrees(answer, reference)


def _rounded_otherwise(answer: str, reference: str) -> bool:
    """Both are decimals, and the longer rounds to the shorter."""
    if not all(re.fullmatch(r"-?\d{1,30}(\.\d{1,30})?", text) for text in (answer, reference)):
        return False
    places = min(len(text.partition(".")[2]) for text in (answer, reference))
    difference = abs(Decimal(answer) - Decimal(reference))
    return 0 < difference <= min(Decimal(10) ** -places / 2, abs(Decimal(reference)) * Decimal(_ROUNDING))


def _as_percentage(answer: str, reference: str) -> bool:
    numbers = [mentions(text)[0].quantity for text in (answer, reference) if is_quantity(text)]
    values = sorted(abs(number.value) for number in numbers if isinstance(number, Number))
    return len(values) == 2 and 0 < values[0] < 1 and values[0] * 100 == values[1]


def _same_words(answer: str, reference: str) -> bool:
    """The punctuation of a number is part of its value."""
    return not is_quantity(reference) and F1(exact=True).verdict(_ANY_TASK, answer, reference).passed


def _same_letters(answer: str, reference: str) -> bool:
    given, expected = (re.findall(r"[^\W_]+", fold(text)) for text in (answer, reference))
    return bool(expected) and given == expected and not is_quantity(reference)


def _holds_the_reference(answer: str, reference: str) -> bool:
    """A single letter is in many a wrong answer, and so is a number."""
    is_letter = len(reference.strip("(). ")) < 2 and reference.isascii()
    return not is_letter and not is_quantity(reference) and Contains().agrees(answer, reference)


# The narrowest come first, and an answer counts for the first that holds.
_FORMS = (
    Form("equal the reference but for case, spacing or notation", Match().agrees, "show the form", '"match"'),
    Form("have the right data among other text", _same_json, "ask for the JSON alone", '"json"', reference_data),
    Form("have the right number", _same_number, "ask for the number alone", '"numeric"', has_number),
    Form("have the right number, rounded otherwise", _rounded_otherwise, "say how many decimal places to give"),
    Form("are 100 times too large or small", _as_percentage, "say whether to give a percentage or a fraction"),
    Form(
        "have the right items in another order",
        _in_another_order,
        "say which order to use",
        '{ use = "json", sets = true }',
        reference_data,
    ),
    Form("differ only in punctuation or articles", _same_words, "show the form", '{ use = "f1", exact = true }'),
    Form("differ only in punctuation", _same_letters, "show the form"),
    Form("hold the reference among other words", _holds_the_reference, "ask for the answer alone", '"contains"'),
)


def near_misses(scored: Sequence[Scored], references: Sequence[str]) -> str | None:
    """A note on the answers that are nearly right, if they are many. `references` are those of all the run's tasks."""
    by_form: dict[Form, list[Scored]] = {}
    for each in scored:
        if each.score < 1:
            form = next((form for form in _FORMS if form.holds(each.answer.strip(), each.reference)), None)
            if form:
                by_form.setdefault(form, []).append(each)
    count = sum(map(len, by_form.values()))
    if count < max(LEAST_COUNT, LEAST_SHARE * len(scored)):
        return None
    form = max(by_form, key=lambda form: len(by_form[form]))
    example = min(by_form[form], key=lambda each: len(each.answer))
    who = "They" if len(by_form) == 1 else f"{len(by_form[form])} of them"
    fix = f"make the prompt {form.prompt_should} (tasks.template)"
    if form.grader and all(map(form.suits, references)):
        fix = f"set grader = {form.grader}, or {fix}"
    return (
        f"{count} of {len(scored)} test answers lost points, but look right except for their form. {who} {form.what}: "
        f"on {example.task}, {_quoted(example.answer)} was given for {_quoted(example.reference)}. "
        f"If they should count, {fix}."
    )


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:38]} ... {text[-38:]}")
