"""Finds the kinds of task in a set that has no labels, from their wording alone."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Literal

from attrs import evolve, frozen

from evosmith import Asset, Task, digest
from evosmith_kit import clip, cosine, terms
from evosmith_plugins.methods.default.wording import wordings

ALIKE = 0.55
SMALLEST = 3
MIN_OVERLAP = 0.6
FORMULAIC = 0.7
FEW_WORDS = 6
SAMPLE = 300  # Families are found among so many tasks. The others only join one, so the time is linear.


@frozen
class Family:
    """Tasks that repeat one wording with new data; or all those in `prose`; or a few `chosen` for another reason."""

    tasks: tuple[Task, ...]
    kind: Literal["worded", "prose", "chosen"] = "worded"

    @cached_property
    def key(self) -> str:
        return digest([task.key for task in self.tasks])[:6]

    @property
    def common_terms(self) -> list[str]:
        counts = Counter(term for task in self.tasks for term in dict.fromkeys(terms(task.query)))
        return [term for term, count in counts.items() if 2 * count > len(self.tasks)]

    @property
    def is_formulaic(self) -> bool:
        """Whether its tasks are mostly made of the terms that most of them have."""
        common = set(self.common_terms)
        return fmean([term in common for task in self.tasks for term in terms(task.query)] or [0]) >= FORMULAIC

    def with_cue(self, asset: Asset) -> Asset:
        """`asset`, cued to be shown on tasks like these.

        The cue is the terms that most members have, and a task must have most of it. Prose has no such terms, so what
        is learned from it is shown on every task. A few chosen tasks give their whole text as a loose cue.
        """
        if self.kind == "prose":
            return evolve(asset, pinned=True)
        if self.kind == "chosen":
            return evolve(asset, cue="\n".join(clip(task.query, 1000) for task in self.tasks[:8]))
        return evolve(asset, cue=" ".join(self.common_terms), data=asset.data | {"min_overlap": MIN_OVERLAP})


def families(tasks: Sequence[Task]) -> list[Family]:
    """The families of a fixed wording, and then one of all other tasks, if there are any."""
    sample = [tasks[len(tasks) * n // SAMPLE] for n in range(SAMPLE)] if len(tasks) > SAMPLE else list(tasks)
    counts = Counter(term for task in sample for term in set(terms(task.query)))
    # Rare terms are a task's data, not its kind.
    usual = {term for term, count in counts.items() if count >= max(2, len(sample) / 50)}
    frequent = {term for term, count in counts.items() if count >= max(2, len(sample) / 10)}
    terms_of = {task.key: usual.intersection(terms(task.query)) for task in tasks}

    def nearest(task: Task, groups: Sequence[list[Task]]) -> list[Task] | None:
        scores = [fmean(cosine(terms_of[task.key], terms_of[other.key]) for other in group[:5]) for group in groups]
        return groups[scores.index(max(scores))] if scores and max(scores) >= ALIKE else None

    groups: list[list[Task]] = []
    for task in sample:
        if group := nearest(task, groups):
            group.append(task)
        else:
            groups.append([task])
    worded = [group for group in groups if _is_worded(group, frequent)]
    # Among enough prose, a few tasks look alike by chance. Their varying words are those of the other prose.
    prose_terms = {term for group in groups if group not in worded for task in group for term in terms(task.query)}
    worded = [group for group in worded if not _draws_on(prose_terms, group)]
    sampled = {task.key for task in sample}
    for task in tasks:
        if task.key not in sampled and (group := nearest(task, worded)):
            group.append(task)
    placed = {task.key for group in worded for task in group}
    prose = tuple(task for task in tasks if task.key not in placed)
    found = [Family(tuple(group)) for group in worded]
    return [*found, Family(prose, "prose")] if prose else found


def _is_worded(tasks: Sequence[Task], frequent: set[str]) -> bool:
    """Whether the tasks fill one wording with data. A fixed instruction around free prose is not that."""
    if len(tasks) < SMALLEST:
        return False
    if not (wordings([task.prompt for task in tasks])[0].is_form or Family(tuple(tasks)).is_formulaic):
        return False
    words = _varying_words(tasks)
    # Prose draws on many words, and keeps coming back to a few. Data has few words, or none that recur.
    has_many_words = len(set(words)) > min(30, 0.4 * len(words)) and len(words) >= 3 * len(tasks)
    return not (has_many_words and fmean(word in frequent for word in words) >= 0.2)


def _draws_on(vocabulary: set[str], tasks: Sequence[Task]) -> bool:
    words = set(_varying_words(tasks))
    return len(words) > FEW_WORDS and 2 * len(words & vocabulary) >= len(words)


def _varying_words(tasks: Sequence[Task]) -> list[str]:
    wording = wordings([task.prompt for task in tasks])[0]
    return [term for task in tasks for term in terms(" ".join(wording.parts(task.prompt))) if term.isalpha()]
