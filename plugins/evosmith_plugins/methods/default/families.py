"""Finds the kinds of task in a set that has no labels, from their wording alone."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from attrs import evolve, frozen

from evosmith import Asset, Task, digest
from evosmith_kit import clip, cosine, terms

ALIKE = 0.55
SMALLEST = 3
MIN_OVERLAP = 0.6
FORMULAIC = 0.7


@frozen
class Family:
    """Tasks that are worded alike or, if `alike` is false, that were put together for another reason."""

    tasks: tuple[Task, ...]
    alike: bool = True

    @property
    def key(self) -> str:
        return digest([task.key for task in self.tasks])[:6]

    @property
    def common_terms(self) -> list[str]:
        counts = Counter(term for task in self.tasks for term in dict.fromkeys(terms(task.query)))
        return [term for term, count in counts.items() if 2 * count > len(self.tasks)]

    @property
    def is_formulaic(self) -> bool:
        """Whether its tasks are mostly made of the terms that most of them have, as prose is not."""
        common = set(self.common_terms)
        return fmean([term in common for task in self.tasks for term in terms(task.query)] or [0]) >= FORMULAIC

    def with_cue(self, asset: Asset) -> Asset:
        """`asset`, cued to be shown on tasks like these.

        The cue is the terms that most members have, without any one's particulars, and a task must
        have most of it. Too few tasks to tell which terms those are give their whole text as a loose cue.
        """
        if len(self.tasks) < SMALLEST or not self.alike:
            return evolve(asset, cue="\n".join(clip(task.query, 1000) for task in self.tasks[:8]))
        return evolve(asset, cue=" ".join(self.common_terms), data=asset.data | {"min_overlap": MIN_OVERLAP})


def families(tasks: Sequence[Task]) -> list[Family]:
    """Each task joins the family whose first members it is most like, or starts one.

    Rare terms are ignored: they are a task's data, not its kind.
    """
    terms_of = {task.key: set(terms(task.query)) for task in tasks}
    counts = Counter(term for found in terms_of.values() for term in found)
    shared = {key: {t for t in found if counts[t] >= max(2, len(tasks) / 50)} for key, found in terms_of.items()}
    groups: list[list[Task]] = []
    for task in tasks:
        similarities = [fmean(cosine(shared[task.key], shared[other.key]) for other in group[:5]) for group in groups]
        if similarities and max(similarities) >= ALIKE:
            groups[similarities.index(max(similarities))].append(task)
        else:
            groups.append([task])
    return [Family(tuple(group)) for group in groups]
