"""The Pareto lineage: build on a library that is best at something, and merge branches that have drifted apart."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import ClassVar

from attrs import field, frozen, validators

from evosmith import Bundle, Config, Dataset, LearnerContext, Library, Outage
from evosmith_kit import evaluate_with_retries, require_validation
from evosmith_plugins.methods.skillsmith.ecology import EcologyState

Scores = Mapping[str, Sequence[float]]
"""Each library's score on each task, oldest library first."""


def dominates(a: Sequence[float], b: Sequence[float]) -> bool:
    """Whether `a` is better on some task, and worse on none."""
    return tuple(a) != tuple(b) and all(x >= y for x, y in zip(a, b, strict=True))


def front(scores: Scores, size: int) -> dict[str, int]:
    """The libraries that none dominates and that are best on some task, with the tasks that each wins.

    Of two with the same scores the newer counts, so that a change that only tidies up is built on.
    """
    newest = list({tuple(row): name for name, row in scores.items()}.values())
    undominated = [name for name in newest if not any(dominates(scores[other], scores[name]) for other in newest)]
    best = [max(column) for column in zip(*scores.values(), strict=True)]
    wins = {name: sum(x == top for x, top in zip(scores[name], best, strict=True)) for name in undominated}
    winners = sorted((name for name in wins if wins[name]), key=lambda name: -wins[name])
    return {name: wins[name] for name in winners[:size]}


def divergence(a: Library, b: Library) -> float:
    """The share of their assets on which two libraries differ."""
    names = {asset.name for asset in (*a, *b)}
    return fmean(a.get(name) != b.get(name) for name in names) if names else 0.0


def merge(ancestor: Library, ours: Library, theirs: Library, ecology: EcologyState) -> Bundle:
    """For each asset, the side that changed it. If both did, the one with the higher utility."""
    edits = []
    for name in sorted({asset.name for asset in (*ancestor, *theirs)}):
        base, mine, other = ancestor.get(name), ours.get(name), theirs.get(name)
        if other in (base, mine):
            continue
        if mine == base or (other and (not mine or ecology.utility(other) > ecology.utility(mine))):
            edits.append(ours.put(other, "merged") if other else ours.remove(name, "merged"))
    return Bundle(tuple(edits), "Two branches are each best on some tasks.", merges=theirs.id)


@frozen
class Pareto:
    """Draws a parent from a front of `size`, in proportion to the validation tasks that each wins.

    Two branches of the front that diverge by more than `merge_above` are merged first, through the gates.
    The library with the best validation mean is handed over.
    """

    needs_tasks: ClassVar = True

    size: int = field(default=3, validator=validators.ge(1))
    merge_above: float = field(default=0.3, validator=[validators.ge(0), validators.le(1)])

    def check(self, config: Config, dataset: Dataset) -> None:
        require_validation(config, dataset, "the lineage `skillsmith.pareto` ranks libraries on it")

    async def pick(self, ctx: LearnerContext) -> Library:
        libraries = ctx.history.libraries
        if len(libraries) == 1:
            return ctx.history.start
        wins = front(await _scores(ctx), self.size)
        tried = {(proposal.parent, proposal.bundle.merges) for proposal in ctx.history.proposals}
        for ours, theirs in combinations((libraries[name] for name in wins), 2):
            shared = _ancestors(ctx, ours) & _ancestors(ctx, theirs)
            was_tried = (ours.id, theirs.id) in tried or (theirs.id, ours.id) in tried
            on_one_branch = ours.id in shared or theirs.id in shared
            if not (was_tried or on_one_branch) and divergence(ours, theirs) > self.merge_above:
                ancestor = next(library for name, library in reversed(libraries.items()) if name in shared)
                merged = await ctx.fork(library=ours).commit(merge(ancestor, ours, theirs, EcologyState.of(ctx)))
                if merged is not ours:
                    return merged
        return libraries[ctx.rng.choices(list(wins), list(wins.values()))[0]]

    async def best(self, ctx: LearnerContext) -> Library:
        if len(ctx.history.libraries) == 1:
            return ctx.history.start
        scores = await _scores(ctx)
        return ctx.history.libraries[max(reversed(scores), key=lambda name: sum(scores[name]))]


async def _scores(ctx: LearnerContext) -> dict[str, list[float]]:
    """Each library is scored once. A task that is unscored for any of them is left out for all."""
    noted: dict[str, list[float | None]] = ctx.notes.setdefault("pareto", {})
    for name, library in ctx.history.libraries.items():
        if name not in noted:
            results = await evaluate_with_retries(ctx, library, ctx.validation)
            if results and all(result.verdict.score is None for result in results):
                raise Outage(f"A library could not be ranked: {results[0].verdict.critique}")
            noted[name] = [result.verdict.score for result in results]
    rows = [noted[name] for name in ctx.history.libraries]
    scored = [place for place in range(len(ctx.validation)) if all(row[place] is not None for row in rows)]
    return {name: [noted[name][place] or 0.0 for place in scored] or [0.0] for name in ctx.history.libraries}


def _ancestors(ctx: LearnerContext, library: Library) -> set[str]:
    """Its own id is among them."""
    found = {library.id}
    for name, other in reversed(ctx.history.libraries.items()):
        if name in found:
            found.update(other.parents)
    return found
