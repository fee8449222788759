"""Finds the kinds of task in a set that has no labels, from their wording alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from statistics import fmean

from attrs import frozen

from evosmith import Bundle, Context, Result, Task, digest
from evosmith_plugins.dialogue import clip
from evosmith_plugins.terms import cosine, terms

ALIKE = 0.55
SMALLEST = 3


@frozen
class Family:
    """Tasks that are worded alike."""

    tasks: tuple[Task, ...]

    @property
    def key(self) -> str:
        return digest([task.key for task in self.tasks])[:6]

    @property
    def cue(self) -> str:
        """What retrieval should match: the terms that most members have, without any one's particulars."""
        if len(self.tasks) < SMALLEST:
            return "\n".join(clip(task.prompt, 1000) for task in self.tasks)
        counts = Counter(term for task in self.tasks for term in dict.fromkeys(terms(task.prompt)))
        return " ".join(term for term, count in counts.items() if 2 * count > len(self.tasks))

    @property
    def frame(self) -> tuple[str, str]:
        """The whole words with which every member starts, and those with which every member ends."""
        prompts = [task.prompt for task in self.tasks]
        if len(set(prompts)) < SMALLEST:
            return "", ""
        start = _whole_words(commonprefix(prompts))
        return start, _whole_words(commonprefix([prompt[len(start) :][::-1] for prompt in prompts]))[::-1]


def families(tasks: Sequence[Task]) -> list[Family]:
    """Each task joins the family whose first members it is most like, or starts one.

    Rare terms are ignored: they are a task's data, not its kind.
    """
    spoken = {task.key: set(terms(task.prompt)) for task in tasks}
    counts = Counter(term for found in spoken.values() for term in found)
    shared = {key: {t for t in found if counts[t] >= max(2, len(tasks) / 50)} for key, found in spoken.items()}
    groups: list[list[Task]] = []
    for task in tasks:
        likeness = [fmean(cosine(shared[task.key], shared[other.key]) for other in group[:5]) for group in groups]
        if likeness and max(likeness) >= ALIKE:
            groups[likeness.index(max(likeness))].append(task)
        else:
            groups.append([task])
    return [Family(tuple(group)) for group in groups]


def open_work(ctx: Context, results: Sequence[Result], bundles: Sequence[Bundle]) -> Iterator[tuple[Family, list[Result]]]:
    """Each family with its results in this batch, largest first, unless a bundle already deals with it."""
    taken = {key for bundle in bundles for key in bundle.tasks}
    by_task = {result.task.key: result for result in results}
    for family in sorted(families(ctx.train), key=lambda family: -len(family.tasks)):
        keys = [task.key for task in family.tasks]
        if taken.isdisjoint(keys) and (own := [by_task[key] for key in keys if key in by_task]):
            yield family, own


def _whole_words(text: str) -> str:
    while text and not text[-1].isspace():
        text = text[:-1]
    return text
