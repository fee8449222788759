"""What the method's learners share: each is a route from a family's results to a draft for the gates."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

from attrs import evolve, frozen

from evosmith import Asset, Bundle, Context, Library, Mistake, Result, together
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


def open_cases(ctx: Context, results: Sequence[Result], bundles: Sequence[Bundle]) -> list[Case]:
    """The families that have room to improve and no bundle yet, those with the most failures first."""
    taken = {key for bundle in bundles for key in bundle.tasks}
    by_task = {result.task.key: result for result in results}
    cases = [
        Case(family, tuple(by_task[task.key] for task in family.tasks if task.key in by_task))
        for family in _families(ctx)
        if taken.isdisjoint(task.key for task in family.tasks)
    ]
    return sorted((case for case in cases if case.could_improve), key=lambda case: -len(case.failures))


def _families(ctx: Context) -> list[Family]:
    """Grouping takes time that grows with the square of the tasks, so it is noted until there are more."""
    if sum(map(len, ctx.notes.get("families", []))) != len(ctx.train):
        place = {task.key: index for index, task in enumerate(ctx.train)}
        ctx.notes["families"] = [[place[task.key] for task in family.tasks] for family in families(ctx.train)]
    return [Family(tuple(ctx.train[index] for index in members)) for members in ctx.notes["families"]]


async def follow(
    ctx: Context, what: str, cases: Sequence[Case], route: Callable[[Context, Case], Awaitable[Bundle | None]]
) -> list[Bundle]:
    """Follows a route for all cases at once, and returns the drafts that the gates accept.

    Asking the gates now, and not only at the round's end, lets the next route try where this one failed.
    """

    async def draft(case: Case) -> Bundle | None:
        try:
            return await route(ctx.fork(case.family.key), case)
        except Mistake as mistake:
            tasks = tuple(result.task.key for result in case.results)
            ctx.discard(Bundle((), f"{what} for tasks like {case.results[0].task.id}", tasks), str(mistake))
            return None

    drafts = list(_named_apart(ctx.library, filter(None, await together(map(draft, cases)))))
    return [proposal.bundle for proposal in await together(map(ctx.review, drafts)) if proposal.accepted]


def _named_apart(library: Library, drafts: Iterable[Bundle]) -> Iterator[Bundle]:
    """Two families may have thought of one name for their tools."""
    taken: set[str] = set()
    for draft in drafts:
        (edit,) = draft.edits
        if edit.asset and edit.asset.code and edit.name in taken:
            edit = library.put(rename_tool(edit.asset, identifier(edit.name, {*taken, *(a.name for a in library)})))
        taken.add(edit.name)
        yield evolve(draft, edits=(edit,))


def bundle_of(ctx: Context, case: Case, asset: Asset, rationale: str, sources: Sequence[Result]) -> Bundle:
    tasks, attempts = zip(*((result.task.key, result.attempt.id) for result in sources), strict=True)
    return Bundle((ctx.library.put(case.family.aim(asset)),), rationale, tasks, attempts)
