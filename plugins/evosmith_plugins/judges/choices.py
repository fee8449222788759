"""Multiple choice: which of a task's options an answer picks."""

import re
from string import ascii_uppercase

from attrs import field, frozen, validators

from evosmith import Config, ConfigError, Dataset, Task, Verdict
from evosmith_plugins.judges.base import AgainstReference
from evosmith_plugins.judges.text import comparable, plain, without_full_stop

_OPTION_LINE = r"(?m)^[ \t]*\(?([A-Z])[).:][ \t]+(\S.*)$"
_DECORATION = r"\\(?:boxed|text|textbf|mathrm)\{([^{}]*)\}|\*\*|`"
_STATEMENT = r"(?i)\b(?:answer|option|choice)(?: is\b:?| would be\b| ?:)|答案[是为]?:?"
_LEAD_IN = r"(?i)\A(?:I (?:think|believe) )?(?:it is |it's |I (?:choose|pick) )?(?:(?:option|choice|letter) )?"
_AFTER_LABEL = r"[)\]]+[.:,]?|[.:,](?!\d)| -|\n|(?= (?:because|since|is (?:the )?(?:correct|right)))"


@frozen
class Choice(AgainstReference):
    """The answer picks the right option, by its letter, its text or its index. Naming two options picks none.

    The options are the task's `choices`, or the lines of its prompt that start with `A.`, `B.` and so on.
    A bare number counts from `first_index`. It is never an index where an option holds a number.
    """

    first_index: int = field(default=0, validator=validators.in_((0, 1)))

    def verdict(self, task: Task, answer: str, reference: str) -> Verdict:
        options = options_of(task)
        picked, right = self.picked(answer, options), self._right(reference, options)
        if right is None:
            return Verdict.unscored("the reference is none of the task's options")
        if picked is None:
            return Verdict(0, "The answer does not pick one of the options. Give the option's letter alone.")
        if options[picked] == options[right]:
            return Verdict(1)
        return Verdict(0, f"The answer picks option {picked}, which is not the right one.")

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        for task in self.tasks(config, dataset):
            options, reference = options_of(task), dataset.references[task.key]
            if not options:
                raise ConfigError(
                    f"choice: {task.id} has no options. Give them in a column named choices, or in the prompt "
                    'as lines that start with "A.", "B." and so on.'
                )
            if self._right(reference, options) is None:
                raise ConfigError(
                    f"choice: the reference of {task.id}, {reference!r:.60}, is none of its options "
                    f"({', '.join(options)}). Give the option's letter or its text."
                )

    def picked(self, answer: str, options: dict[str, str]) -> str | None:
        """The label of the one option that `answer` picks."""
        text = plain(answer)
        if label := _by_label(text, options) or _by_text(text, options):
            return label
        for _ in range(2):  # Once for a box, and once for what is in it.
            text = re.sub(_DECORATION, r"\1", text)
        text = re.split(_STATEMENT, text)[-1].strip(" \n$\"'")
        if counted := re.fullmatch(r"(?i)(?:option|choice) #?(\d{1,3})\.?", text):
            return _by_label(counted[1], options) or _at(int(counted[1]) - 1, options)
        text = re.sub(_LEAD_IN, "", text)
        for read in (_by_label, _by_text, self._by_index, _labelled):
            if label := read(text, options):
                return label
        return None

    def _right(self, reference: str, options: dict[str, str]) -> str | None:
        label = self.picked(reference, options)
        if label is None and re.fullmatch(r"[0-9]{1,3}", reference):
            return _at(int(reference) - self.first_index, options)
        return label

    def _by_index(self, text: str, options: dict[str, str]) -> str | None:
        if not re.fullmatch(r"[0-9]{1,3}\.?", text) or re.search(r"\d", "".join([*options, *options.values()])):
            return None
        return _at(int(text.rstrip(".")) - self.first_index, options)


def options_of(task: Task) -> dict[str, str]:
    """The text of each of a task's options, by its label. Empty if the task is not multiple choice."""
    choices = task.metadata.get("choices")
    if isinstance(choices, dict) and all(isinstance(text, str) for text in choices.values()):
        return choices
    if isinstance(choices, list):
        return {label: str(text) for label, text in zip(ascii_uppercase, choices, strict=False)}
    options: dict[str, str] = {}
    for label, text in re.findall(_OPTION_LINE, task.prompt):
        if label == "A":  # Worked examples may come first, each with its options.
            options = {}
        if ascii_uppercase.index(label) == len(options):
            options[label] = text.strip()
    return options if len(options) > 1 else {}


def is_label(reference: str, task: Task) -> bool:
    """Whether `task` is multiple choice, with the label of an option as its reference."""
    return reference.strip("(). ") in options_of(task)


def _by_label(text: str, options: dict[str, str]) -> str | None:
    bare = without_full_stop(text).strip("()[]: ").casefold()
    return next((label for label in options if label.casefold() == bare), None)


def _by_text(text: str, options: dict[str, str]) -> str | None:
    """Options may differ only in case, as the genotypes Aa and AA do."""
    for form in (plain, comparable, _as_number):
        same = {option: label for label, option in options.items() if form(option) == form(text)}
        if len(same) == 1:
            return same.popitem()[1]
    return None


def _as_number(text: str) -> str:
    """Python prints 4 / 2 as 2.0."""
    return re.sub(r"\A(-?\d+)\.0+\Z", r"\1", text)


def _at(index: int, options: dict[str, str]) -> str | None:
    return list(options)[index] if 0 <= index < len(options) else None


def _labelled(text: str, options: dict[str, str]) -> str | None:
    """The option of an answer such as `B) Iron`, `Iron (B)` or `B, because ...`, unless the rest picks another."""
    if trailing := re.fullmatch(r"(?s)(.+) \((\w+)\)\.?", text):
        label = _by_label(trailing[2], options)
        if label and label == _by_text(trailing[1], options):
            return label
    first, _, rest = text.partition(" ")
    if (label := _by_label(first, options)) and label == _by_text(rest.strip("()."), options):
        return label
    leading = re.fullmatch(rf"(?is)[(\[]?(\w+)(?:{_AFTER_LABEL})(.*)", text)
    label = leading and _by_label(leading[1], options)
    if not leading or not label:
        return None
    rest = leading[2].strip()
    if named := _by_text(rest, options):
        return label if options[named] == options[label] else None
    if re.match(r"(?i)is (?:not|wrong|incorrect)\b", rest):
        return None
    others = "|".join(re.escape(other) for other in options if other != label)
    another = rf"(?m)(?<!\w)(?:{others})\)|(?:^|\b(?:or|and|maybe) |[,/&] ?)(?i:{others})(?:[.,:]|$| or | and )"
    return None if re.search(another, rest) else label
