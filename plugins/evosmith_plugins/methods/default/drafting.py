"""What the method's learners share: each drafts one asset for a family of tasks, and puts it to the gates."""

from collections.abc import Awaitable, Callable, Iterator, Sequence

from attrs import evolve, frozen

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, together
from evosmith_kit import identifier, rename_tool
from evosmith_plugins.methods.default.families import Family, families

COSTLY = 100  # Tokens written. A solution that takes more could be made cheaper, even if it is right.


@frozen
class Case:
    """A family, and its results in this batch."""

    family: Family
    results: tuple[Result, ...]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if not result.verdict.passed]

    @property
    def successes(self) -> list[Result]:
        return [result for result in self.results if result.verdict.passed]

    @property
    def could_improve(self) -> bool:
        return bool(self.failures) or any(result.attempt.usage.output_tokens > COSTLY for result in self.results)


def open_cases(ctx: LearnerContext, results: Sequence[Result], bundles: Sequence[Bundle]) -> list[Case]:
    """The families that have room to improve and no bundle yet, those with the most failures first."""
    taken = {key for bundle in bundles for key in bundle.tasks}
    by_task = {result.task.key: result for result in results}
    cases = [
        Case(family, tuple(by_task[task.key] for task in family.tasks if task.key in by_task))
        for family in _families(ctx)
        if taken.isdisjoint(task.key for task in family.tasks)
    ]
    return sorted((case for case in cases if case.could_improve), key=lambda case: -len(case.failures))


def _families(ctx: LearnerContext) -> list[Family]:
    """Grouping takes time that grows with the square of the tasks, so it is noted until there are more."""
    if sum(map(len, ctx.notes.get("families", []))) != len(ctx.train):
        place = {task.key: index for index, task in enumerate(ctx.train)}
        ctx.notes["families"] = [[place[task.key] for task in family.tasks] for family in families(ctx.train)]
    return [Family(tuple(ctx.train[index] for index in members)) for members in ctx.notes["families"]]


async def accepted_drafts(
    ctx: LearnerContext,
    what: str,
    cases: Sequence[Case],
    draft: Callable[[LearnerContext, Case], Awaitable[Bundle | None]],
) -> list[Bundle]:
    """Drafts a bundle for all cases at once, and returns those that the gates accept.

    Asking the gates now, and not only at the round's end, lets the next learner try where this one failed.
    """

    async def try_draft(case: Case) -> Bundle | None:
        try:
            return await draft(ctx.fork(case.family.key), case)
        except Mistake as mistake:
            tasks = tuple(result.task.key for result in case.results)
            ctx.discard(Bundle((), f"{what} for tasks like {case.results[0].task.id}", tasks), str(mistake))
            return None

    drafts = [bundle for bundle in await together(map(try_draft, cases)) if bundle]
    proposals = await together(ctx.review(bundle) for bundle in _with_distinct_names(ctx.library, drafts))
    return [proposal.bundle for proposal in proposals if proposal.accepted]


def _with_distinct_names(library: Library, drafts: Sequence[Bundle]) -> Iterator[Bundle]:
    """The model may have given two families' tools one name."""
    taken: set[str] = set()
    for draft in drafts:
        (edit,) = draft.edits
        if edit.asset and edit.asset.code and edit.name in taken:
            name = identifier(edit.name, taken | {asset.name for asset in library})
            edit = library.put(rename_tool(edit.asset, name))
        taken.add(edit.name)
        yield evolve(draft, edits=(edit,))


def family_bundle(ctx: LearnerContext, case: Case, asset: Asset, rationale: str, sources: Sequence[Result]) -> Bundle:
    """Adds `asset`, to be shown on the tasks of the case's family."""
    tasks = tuple(result.task.key for result in sources)
    attempts = tuple(result.attempt.id for result in sources)
    return Bundle((ctx.library.put(case.family.with_cue(asset)),), rationale, tasks, attempts)
