"""Keeps what earlier runs got right, unless newer evidence has made those answers wrong."""

from collections.abc import Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Bundle, Decision, LearnerContext, Library, Result, Task, together
from evosmith_kit import (
    ask_for,
    clip,
    clip_all,
    cosine,
    fence,
    paired_trial,
    prompt_limit,
    render,
    template,
    terms,
    use_short_form,
)

Pair = tuple[Result, Result]

MOST_CASES = 40
MOST_SHORT_CASES = 4
MOST_QUOTED = 3


@frozen
class Finding:
    analysis: str
    outdated: tuple[int, ...]


@frozen
class NoRegression:
    """Tries a bundle on up to `max_tasks` of the earlier runs' tasks, and rejects it if more get worse than better.

    A loss counts only if a second try repeats it. Nor does it count if the `judge` model finds that the bundle's
    evidence contradicts the earlier answer, as when a rule has changed. A run that carries on gets this gate unasked.
    """

    max_tasks: int = field(default=24, validator=validators.ge(0))
    prompt: Path = template(__file__, "outdated")

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        tasks = await self._tasks(ctx, candidate)
        if not tasks:
            return Decision(True, "there is no earlier task to try it on")
        trial = await paired_trial(ctx, candidate, tasks)
        outcome = trial.summary("earlier tasks")
        won = sum(gain for gain in trial.gains if gain > 0)
        if sum(trial.gains) >= 0:
            return Decision(True, outcome)

        lost = [pair for pair, gain in zip(trial.pairs, trial.gains, strict=True) if gain < 0]
        outdated = await self._outdated(ctx, bundle, lost)
        if outdated:
            outcome += f"; newer evidence contradicts {len(outdated)} of their answers"
        suspects = [old.task for old, _ in lost if old.task.key not in outdated]
        if not suspects:
            return Decision(True, outcome)
        again = await paired_trial(ctx, candidate, suspects, sample=1)
        if won + sum(again.gains) >= 0:
            return Decision(True, f"{outcome}; on a second try, {again.summary('of those')}")
        broken = [pair for pair, gain in zip(again.pairs, again.gains, strict=True) if gain < 0]
        return Decision(False, f"{outcome}. It breaks: {' '.join(map(_quote, broken[:MOST_QUOTED]))}")

    async def _tasks(self, ctx: LearnerContext, candidate: Library) -> list[Task]:
        """Those that the change would reach. Their order is fixed, so that the parent's attempts are paid for once."""
        without, with_it = ctx.fork("without"), ctx.fork("with", library=candidate)
        reached: list[Task] = []
        for task in sorted(ctx.earlier, key=lambda task: task.key):
            if len(reached) == self.max_tasks:
                break
            before = ctx.library.with_dependencies(await without.select(task.query))
            if before != candidate.with_dependencies(await with_it.select(task.query)):
                reached.append(task)
        return reached

    async def _outdated(self, ctx: LearnerContext, bundle: Bundle, lost: Sequence[Pair]) -> set[str]:
        """The keys of the tasks whose earlier answer is no longer right. A small model is asked of one at a time."""
        is_short = use_short_form(ctx, role="judge")
        room = prompt_limit(ctx, "judge")
        evidence = _evidence(ctx, bundle)
        if not evidence:
            return set()

        async def ask(pairs: Sequence[Pair]) -> list[str]:
            cases = _most_telling(
                evidence, [old.task for old, _ in pairs], MOST_SHORT_CASES if is_short else MOST_CASES
            )
            earlier = clip_all([_describe(pair) for pair in pairs], room)
            prompt = render(self.prompt, cases=clip_all(cases, room), earlier=earlier)
            finding = await ask_for(ctx.fork(pairs[0][0].task.key, role="judge"), Finding, prompt)
            return [old.task.key for number, (old, _) in enumerate(pairs, 1) if number in finding.outdated]

        groups = [[pair] for pair in lost] if is_short else [lost]
        return {key for keys in await together(map(ask, groups)) for key in keys}


def _evidence(ctx: LearnerContext, bundle: Bundle) -> list[str]:
    """The tasks that the bundle was made from, each with its right answer or with what a person said of it."""
    known = {task.key: task for task in ctx.train + ctx.logged}
    cases = []
    for task in (known[key] for key in bundle.tasks if key in known):
        reference, feedback = ctx.reference(task), task.metadata.get("feedback")
        if reference:
            cases.append(f"{fence(task.transcript)}\nThe right answer now: {reference}")
        elif feedback:
            cases.append(f"{fence(task.transcript)}\n{feedback}")
    return cases


def _most_telling(cases: Sequence[str], tasks: Sequence[Task], count: int) -> list[str]:
    """By turns, the next case as the learner ranked them, and the next most like each of `tasks`."""
    words = {case: set(terms(case)) for case in cases}
    rankings = [list(cases)]
    for task in tasks:
        likeness = {case: cosine(set(terms(task.query)), words[case]) for case in cases}
        rankings.append(sorted(cases, key=likeness.__getitem__, reverse=True))
    return list(dict.fromkeys(case for rank in zip(*rankings, strict=True) for case in rank))[:count]


def _describe(pair: Pair) -> str:
    old, new = pair
    return (
        f"{fence(old.task.transcript)}\nThe answer that was accepted then: {old.attempt.answer}\n"
        f"The answer after the change: {new.attempt.answer}"
    )


def _quote(pair: Pair) -> str:
    """For the learner's next draft."""
    old, new = pair
    answers = [clip(result.attempt.answer or "nothing", 100) for result in (new, old)]
    return f"{clip(old.task.prompt, 300)!r} now gets {answers[0]!r}, and not {answers[1]!r}."
