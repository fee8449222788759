"""What the method's learners share: each builds on what the earlier ones have gained, and asks the gates at once."""

from collections.abc import Awaitable, Callable, Sequence

from attrs import frozen

from evosmith import Asset, Bundle, LearnerContext, Mistake, Result, together, traits
from evosmith_kit import apply_bundles, evaluate_with_retries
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


def judges_answers(ctx: LearnerContext) -> bool:
    """Whether an answer can be judged by itself. It cannot where the judge looks at files, or at an environment."""
    judge = traits(ctx.config.judge)
    return judge.needs_answer or judge.references_are_answers


async def caught_up(
    ctx: LearnerContext, results: Sequence[Result], bundles: Sequence[Bundle]
) -> tuple[LearnerContext, list[Result]]:
    """A context whose library has the bundles that the gates have accepted, and the batch's results with that library.

    So no learner shuts out another: each gets the failures that are left, and must add to what is already gained.
    """
    accepted = [bundle for bundle in bundles if bundle in ctx.history.open_drafts]
    if not accepted:
        return ctx, list(results)
    head = ctx.fork(library=apply_bundles(ctx.library, accepted))
    fresh = await evaluate_with_retries(head, head.library, [result.task for result in results])
    return head, [result for result in fresh if result.verdict.score is not None]


def all_cases(ctx: LearnerContext, results: Sequence[Result]) -> list[Case]:
    """A case for each family, those with the most failures first."""
    by_task = {result.task.key: result for result in results}
    cases = [
        Case(family, tuple(by_task[task.key] for task in family.tasks if task.key in by_task))
        for family in _families(ctx)
    ]
    return sorted(cases, key=lambda case: -len(case.failures))


def open_cases(ctx: LearnerContext, results: Sequence[Result]) -> list[Case]:
    """The cases that have room to improve."""
    return [case for case in all_cases(ctx, results) if case.could_improve]


def logged_cases(ctx: LearnerContext, results: Sequence[Result]) -> list[Case]:
    """A case for each failure in the user's logs. Those tasks are in no family, and may have nothing in common."""
    failures = [result for result in results if not result.verdict.passed and result.task in ctx.logged]
    return [Case(Family((result.task,), "chosen"), (result,)) for result in failures]


def _families(ctx: LearnerContext) -> list[Family]:
    """They are noted until there are more tasks."""
    train, noted = ctx.train, ctx.notes.get("families", [])
    if sum(map(len, noted)) != len(train) or "family_kinds" not in ctx.notes:
        place, found = {task.key: index for index, task in enumerate(train)}, families(train)
        noted = ctx.notes["families"] = [[place[task.key] for task in family.tasks] for family in found]
        ctx.notes["family_kinds"] = [family.kind for family in found]
    kinds = ctx.notes["family_kinds"]
    return [Family(tuple(train[index] for index in members), kind) for members, kind in zip(noted, kinds, strict=True)]


async def accepted_drafts(
    ctx: LearnerContext,
    what: str,
    cases: Sequence[Case],
    draft: Callable[[LearnerContext, Case], Awaitable[Bundle | None]],
    adjust: Callable[[list[Bundle]], list[Bundle]] = list,
) -> list[Bundle]:
    """Drafts a bundle for all cases at once, lets `adjust` fit them together, and returns those that the gates accept.

    Asking the gates now, and not only at the round's end, tells the next learner what it has to beat.
    """

    async def try_draft(case: Case) -> Bundle | None:
        try:
            return await draft(ctx.fork(case.family.key), case)
        except Mistake as mistake:
            tasks = [result.task for result in case.results] or [case.family.tasks[0]]
            keys = tuple(task.key for task in tasks)
            ctx.discard(Bundle((), f"{what} for tasks like {tasks[0].id}", keys), str(mistake))
            return None

    drafts = [bundle for bundle in await together(map(try_draft, cases)) if bundle]
    proposals = await together(map(ctx.review, adjust(drafts)))
    return [proposal.bundle for proposal in proposals if proposal.accepted]


def family_bundle(ctx: LearnerContext, family: Family, asset: Asset, why: str, sources: Sequence[Result]) -> Bundle:
    """Adds `asset`, to be shown on the tasks of the family."""
    tasks = tuple(result.task.key for result in sources)
    attempts = tuple(result.attempt.id for result in sources)
    return Bundle((ctx.library.put(family.with_cue(asset)),), why, tasks, attempts)
