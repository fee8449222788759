"""Attempts and their verdicts."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial, reduce
from itertools import count
from operator import or_
from typing import TYPE_CHECKING

from attrs import evolve

from evosmith.engine.agent_context import AgentContext
from evosmith.engine.trace import Trace, own_clock
from evosmith.engine.workspace import Diverged
from evosmith.spec.concurrency import settle, without_blocking
from evosmith.spec.errors import Mistake, Outage, Stopped
from evosmith.spec.events import AttemptJudged, StageStarted
from evosmith.spec.folders import Folder
from evosmith.spec.library import Library
from evosmith.spec.protocols import Judge
from evosmith.spec.traits import traits
from evosmith.spec.values import Attempt, Result, Task, Verdict

if TYPE_CHECKING:
    from evosmith.engine.learner_context import LearnerContext
    from evosmith.remote.driver import Remote

MOST_RESTARTS = 8


async def evaluate(
    ctx: "LearnerContext", library: Library, tasks: Sequence[Task], sample: int, by: Judge
) -> list[Result]:
    frozen = evolve(ctx, library=library, sample=sample, notes=deepcopy(ctx.notes))
    work = partial(_result, frozen, by, [ctx.stage])
    return list(await settle(ctx.config.executor.map(work, tasks, ctx.config.concurrency)))


async def grade(
    after: "LearnerContext", unseen: Sequence[Task], before: "LearnerContext", tasks: Sequence[Task]
) -> None:
    """Tests the final and the starting library in one queue, so that no slot is idle between the two."""
    if (after.library.id, after.notes, len(unseen)) == (before.library.id, before.notes, len(tasks)):
        tests = [(after, tasks, ["after", "before"])]
    else:
        tests = [(after, unseen, ["after"]), (before, tasks, ["before"])]
    jobs = [(test, task) for test, (_, due, _) in enumerate(tests) for task in due]
    begun: set[int] = set()
    faults: list[list[str]] = [[] for _ in tests]

    async def work(job: int, on: "Remote | None" = None) -> None:
        """Returns nothing, so that no trajectory stays in memory."""
        test, task = jobs[job]
        ctx, due, stages = tests[test]
        if test not in begun:
            begun.add(test)
            ctx._engine.announce(StageStarted(ctx.seed, 0, ctx.stage, len(due)))
        verdict = (await _result(ctx, ctx.config.grader, stages, task, on)).verdict
        if verdict.score is None:
            faults[test].append(verdict.critique)

    await settle(after.config.executor.map(work, range(len(jobs)), after.config.concurrency))
    for causes in faults:
        if len(causes) >= len(tasks):
            raise Stopped(f"No test task could be scored: {causes[0]}")


async def measure_agreement(ctx: "LearnerContext", results: Sequence[Result]) -> None:
    """Where a judge that reads no reference guides learning, counts how its verdicts compare with the grader's."""
    config, references = ctx.config, ctx._engine.dataset.references
    if traits(config.judge).uses_references or not traits(config.grader).uses_references:
        return
    pairs = []
    for result in results:
        was_judged = result.verdict.score is not None and result.attempt.answer is not None
        if was_judged and result.task.key in references:
            graded = await judge(ctx, config.grader, result.task, result.attempt)
            if graded.score is not None:
                pairs.append((result.verdict.passed, graded.passed))
    if pairs:
        ctx.measure("judge_agreed", pairs.count((True, True)) + pairs.count((False, False)))
        ctx.measure("judge_passed_wrong", pairs.count((True, False)))
        ctx.measure("judge_failed_right", pairs.count((False, True)))


async def _result(
    ctx: "LearnerContext", by: Judge, stages: Sequence[str], task: Task, on: "Remote | None" = None
) -> Result:
    engine, judging = ctx._engine, Trace()
    engine.meter.check_time()
    tried = await (on._attempt if on else attempt)(ctx, task)
    result = Result(task, tried, await judge(ctx, by, task, tried, judging))
    if engine.meter.reserve and not tried.fault:
        engine.meter.reserve.observe(sum((part.step.usage for part in judging if part.step), tried.usage))
    # The test belongs to no round, so that a resumed run grades into the same rows.
    round_number = 0 if ctx.stage in ("before", "after") else ctx.round
    engine.store.add_result(ctx.seed, round_number, stages, ctx.library.id, result)
    engine.announce(AttemptJudged(ctx.stage, result))
    return result


async def attempt(ctx: AgentContext, task: Task) -> Attempt:
    """One try by the planner. If its sandbox cannot be brought back to what the model saw, it begins again."""
    for restarts in range(MOST_RESTARTS):
        with suppress(Diverged):
            return await _attempt(ctx, task, restarts)
    return await _attempt(ctx, task, MOST_RESTARTS)


async def _attempt(ctx: AgentContext, task: Task, restarts: int) -> Attempt:
    # The place names neither the round nor the library. That is all the memoisation there is:
    # an agent that is shown the same things makes the same requests, and the journal answers them.
    trace, place = Trace(), ("attempt", task.key, ctx.sample)
    agent = AgentContext(ctx._engine, ctx.seed, ctx.library, ctx.notes, place, ctx.stage, sample=ctx.sample)
    may_restart = restarts < MOST_RESTARTS and not traits(ctx.config.planner).is_outside  # That cannot be broken off.
    agent = evolve(agent, trace=trace, restarts=restarts, may_restart=may_restart)
    answer = error = fault = None
    try:
        with own_clock():
            answer = await settle(ctx.config.planner.solve(agent, task))
    except Mistake as mistake:
        answer, error = mistake.answer, str(mistake)
    except Outage as outage:
        fault = str(outage)
    parts = list(trace)
    return Attempt(
        task=task.key,
        answer=None if answer is None else str(answer),
        seed=ctx.seed,
        sample=ctx.sample,
        steps=tuple(part.step for part in parts if part.step),
        shown=tuple(dict.fromkeys(name for part in parts for name in part.shown)),
        called=tuple(dict.fromkeys(name for part in parts for name in part.called)),
        drafts=tuple(draft for part in parts for draft in part.drafts),
        files=reduce(or_, (part.files for part in parts), Folder()),
        error=error,
        fault=fault,
        host_calls=tuple(call for part in parts for call in part.host_calls),
        offered=tuple(dict.fromkeys(name for part in parts for name in part.offered)),
    )


async def judge(ctx: "LearnerContext", by: Judge, task: Task, tried: Attempt, trace: Trace | None = None) -> Verdict:
    if tried.fault:
        return Verdict(None, tried.fault, outage=True)
    if tried.answer is None and traits(by).needs_answer:
        return Verdict(0, tried.error or "No answer was given.")
    journal = ctx._engine.journal
    request = {"judge": ctx.identity(by), "attempt": tried.id}
    # An unscored verdict is kept for the record, but is never the answer: each retry has a new place.
    for retry in count():
        judging = ctx._afresh("judge", tried.id, retry, role="judge", sample=retry, trace=trace or Trace())
        place = judging._next_place("verdict", request)
        recorded = journal.has("verdict", place, request)
        verdict = await journal.once("verdict", place, request, Verdict, partial(_decide, judging, by, task, tried))
        if verdict.score is not None or not recorded:
            break
    return verdict


async def _decide(ctx: "LearnerContext", by: Judge, task: Task, tried: Attempt) -> Verdict:
    """The best verdict against any of the task's right answers."""
    dataset, verdicts = ctx._engine.dataset, []
    for reference in (dataset.references.get(task.key), *dataset.alternatives.get(task.key, ())):
        try:
            verdict = await without_blocking(by.judge, ctx, task, tried, reference)
        except (Mistake, Outage) as error:
            verdict = Verdict(None, f"the judge failed: {error}", outage=isinstance(error, Outage))
        if verdict.passed:
            return verdict
        verdicts.append(verdict)
    unscored = [verdict for verdict in verdicts if verdict.score is None]  # One of those might have been the best.
    return unscored[0] if unscored else max(verdicts, key=lambda verdict: verdict.score or 0)
