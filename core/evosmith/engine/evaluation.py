"""Attempts and their verdicts."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from attrs import evolve

from evosmith.engine.trace import Trace
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import Mistake, Outage, Stopped
from evosmith.spec.events import AttemptJudged, StageStarted
from evosmith.spec.library import Library
from evosmith.spec.protocols import Judge
from evosmith.spec.values import Attempt, Result, Task, Verdict

if TYPE_CHECKING:
    from evosmith.engine.context import Context
    from evosmith.remote.driver import Remote


async def evaluate(ctx: "Context", library: Library, tasks: Sequence[Task], sample: int, by: Judge) -> list[Result]:
    frozen = evolve(ctx, library=library, sample=sample, notes=deepcopy(ctx.notes))
    work = partial(_result, frozen, by, [ctx.stage])
    return list(await settle(ctx.config.executor.map(work, tasks, ctx.config.concurrency)))


async def grade(after: "Context", unseen: Sequence[Task], before: "Context", tasks: Sequence[Task]) -> None:
    """Both tests are one queue, so that the last tasks of the first leave no slot idle. No trajectory is held."""
    engine, config = after._engine, after.config
    sides = [(after, unseen, ["after"]), (before, tasks, ["before"])]
    if (after.library.id, after.notes, len(unseen)) == (before.library.id, before.notes, len(tasks)):
        sides = [(after, tasks, ["after", "before"])]

    async def work(job: int, on: "Remote | None" = None) -> str | None:
        (ctx, due, stages), index = (sides[0], job) if job < len(unseen) else (sides[1], job - len(unseen))
        if ctx.stage not in begun:
            begun.add(ctx.stage)
            engine.announce(StageStarted(ctx.seed, 0, ctx.stage, len(due)))
        verdict = (await _result(ctx, config.grader, stages, due[index], on)).verdict
        return verdict.critique if verdict.score is None else None

    begun: set[str] = set()
    faults = await settle(config.executor.map(work, range(sum(len(side[1]) for side in sides)), config.concurrency))
    for side in (faults[: len(unseen)], faults[len(unseen) :]):
        if len(side) == len(tasks) and None not in side:
            raise Stopped(f"No test task could be scored: {side[0]}")


async def _result(ctx: "Context", by: Judge, stages: Sequence[str], task: Task, on: "Remote | None" = None) -> Result:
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


async def attempt(ctx: "Context", task: Task) -> Attempt:
    """The place names neither the round nor the library. That is all the memoisation there is:
    an agent that is shown the same things makes the same requests, and the journal answers them.
    """
    trace = Trace()
    agent = ctx._afresh("attempt", task.key, ctx.sample, role="agent", trace=trace)
    answer = error = fault = None
    try:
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
        files=_capped({n: data for part in parts for n, data in part.files.items()}, ctx.config.limits.kept_file_bytes),
        error=error,
        fault=fault,
        host_calls=tuple(call for part in parts for call in part.host_calls),
    )


async def judge(ctx: "Context", by: Judge, task: Task, tried: Attempt, trace: Trace | None = None) -> Verdict:
    if tried.fault:
        return Verdict.unscored(tried.fault)
    if tried.answer is None and getattr(by, "needs_answer", True):
        return Verdict(0, tried.error or "No answer was given.")
    journal, reference = ctx._engine.journal, ctx._engine.dataset.references.get(task.key)
    request = {"judge": ctx.identity(by), "attempt": tried.id}
    # An unscored verdict is kept for the record, but is never the answer: each retry has a new place.
    for retry in count():
        judging = ctx._afresh("judge", tried.id, retry, role="judge", sample=retry, trace=trace or Trace())
        place = judging._next_place("verdict", request)
        recorded = journal.has("verdict", place, request)

        async def decide(judging: "Context" = judging) -> Verdict:
            try:
                return await settle(by.judge(judging, task, tried, reference))
            except (Mistake, Outage) as error:
                return Verdict.unscored(f"the judge failed: {error}")

        verdict = await journal.once("verdict", place, request, Verdict, decide)
        if verdict.score is not None or not recorded:
            break
    return verdict


def _capped(files: dict[str, bytes], room: int) -> dict[str, bytes]:
    kept = {}
    for name, data in sorted(files.items(), key=lambda item: len(item[1])):
        if (room := room - len(data)) >= 0:
            kept[name] = data
    return kept
