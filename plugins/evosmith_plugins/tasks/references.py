"""Each task's reference and further right answers. All of a run's files are read in one way."""

import logging

from attrs import evolve

from evosmith_plugins.tasks.answers import Lists, how_lists_are_meant
from evosmith_plugins.tasks.cells import as_text
from evosmith_plugins.tasks.choices import Naming, names_a_choice, right_labels
from evosmith_plugins.tasks.entries import Entry

log = logging.getLogger("evosmith")


def settle_answers(entries: list[Entry], lists: Lists | None, naming: Naming | None) -> tuple[list[Entry], str | None]:
    """The entries with their right answers, and a note if one is due."""
    note = None
    if lists is None:
        lists, note = how_lists_are_meant([(entry.task.prompt, entry.answer) for entry in entries])
    entries = [evolve(entry, right=tuple(entry.answer.right(lists))) for entry in entries]
    given = {index: _named_choices(entry) for index, entry in enumerate(entries) if entry.choices}
    answered = [(entries[i].where, answer, entries[i].choices) for i, answers in given.items() for answer in answers]
    if not answered:
        return entries, note
    if not naming and 2 * sum(names_a_choice(answer, choices) for _, answer, choices in answered) < len(answered):
        log.warning("The answers, such as %.60r, name none of their choices, so they stay as they are.", answered[0][1])
        return entries, note
    labels = iter(right_labels(answered, naming))
    for index, answers in given.items():
        entries[index] = _with_labels(entries[index], [next(labels) for _ in answers], lists)
    return entries, note


def _named_choices(entry: Entry) -> list[str]:
    """Each answer that names one choice."""
    if entry.answer.items is None:
        return list(entry.right)
    return [text for text in map(as_text, entry.answer.items) if text]


def _with_labels(entry: Entry, labels: list[str], lists: Lists) -> Entry:
    if entry.answer.items is not None and lists == "whole" and not entry.answer.any_of:
        return evolve(entry, right=(as_text(labels),))
    return evolve(entry, right=tuple(dict.fromkeys(labels)))
