"""The one loop that runs every method."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from evosmith.config.schema import Budget
from evosmith.engine import carried, evaluation, logged, review
from evosmith.engine.engine import Engine
from evosmith.engine.learner_context import LearnerContext
from evosmith.engine.reserve import RECENT, Reserve, Reserved, least_attempt
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import ConfigError, EvosmithError, Mistake, Stopped, nearest
from evosmith.spec.events import RoundClosed, RunStarted, StageStarted
from evosmith.spec.history import Outcome, Round
from evosmith.spec.library import Asset, Bundle, Library
from evosmith.spec.protocols import Scheduler
from evosmith.spec.redaction import redacted
from evosmith.spec.serialise import digest
from evosmith.spec.values import Result, Task
from evosmith.store.summary import Summary, summarise

log = logging.getLogger("evosmith")


async def drive(engine: Engine) -> Summary:
    """Takes every seed as far as it will go, and records how the run ended."""
    store = engine.store
    store.record(status="running", reason=None, tested=False)
    store.publish()
    train, validation, test = map(len, engine.dataset.splits.values())
    learns, notes = bool(engine.config.scheduler), engine.dataset.notes
    example = next(iter(engine.dataset.train or engine.dataset.listed), None)
    engine.announce(RunStarted(store.name, train, validation, test, learns, engine.meter.spent, example, notes))
    status, reason = "done", None
    try:
        for seed in engine.config.seeds:
            await run_seed(engine, seed)
        store.record(tested=True)
        for seed in engine.config.seeds:
            if (limit := store.fact(f"final/{seed}")["cut_by"]) and not store.history(seed).rounds:
                raise Stopped(
                    f"The budget left no room for a round of learning. To go on, resume with --set budget.{limit}=MORE."
                )
    except Stopped as stop:
        status, reason = "stopped", str(stop)
    except asyncio.CancelledError:
        status, reason = "stopped", "Interrupted."
        raise
    except Exception as error:
        status, reason = "failed", str(error) if isinstance(error, EvosmithError) else redacted(repr(error))
        raise
    finally:
        store.record(status=status, reason=reason, seconds=engine.meter.seconds)
    return summarise(store)


async def run_seed(engine: Engine, seed: int) -> None:
    """Learns, then grades. Closed rounds come from the store, and the rest replays from the journal."""
    config, store = engine.config, engine.store
    if store.fact(f"start/{seed}") is None:
        fresh = LearnerContext(engine, seed, Library(), {})
        start = await starting_library(fresh)
        if earlier := store.fact(f"carried/{seed}"):
            store.record(**{f"given/{seed}": {asset.name: digest(asset) for asset in start}})
            start = carried.merged(start, earlier)
            fresh.notes.update(earlier["notes"])
        store.record(**{f"start/{seed}": list(start), f"notes/{seed}": fresh.notes})
    ctx, cut_by = _stored(engine, seed), store.fact(f"cut/{seed}")

    if not store.fact(f"final/{seed}"):
        try:
            engine.meter.reserve = _reserve(engine, seed)
            if config.scheduler and not cut_by:
                while batch := logged.next_batch(ctx) or await _scheduled(ctx, config.scheduler):
                    await _round(ctx, batch)
        except Reserved as limit:  # The rest of the round is in the journal, should the budget grow.
            ctx, cut_by = _stored(engine, seed), str(limit)
        finally:
            engine.meter.reserve = None
        best = await settle(config.lineage.best(_at(ctx, "best")))
        store.record(**{f"final/{seed}": {"library": best.id, "notes": ctx.notes, "cut_by": cut_by}})

    after = evolve(ctx, stage="after", library=store.library(seed))
    before = evolve(ctx, stage="before", library=ctx.history.start, notes=store.fact(f"notes/{seed}") or {})
    if tasks := config.graded(engine.dataset):
        await evaluation.grade(after, _unseen(ctx, tasks), before, tasks)


async def _scheduled(ctx: LearnerContext, scheduler: Scheduler) -> Sequence[Task]:
    """The scheduler's next batch. Its history has only its own rounds, and not those on logs."""
    scheduling, from_logs = _at(ctx, "schedule"), ctx._engine.logged
    if from_logs:
        if not scheduling.train:
            return ()
        rounds = [closed for closed in ctx.history.rounds if not any(o.task in from_logs for o in closed.outcomes)]
        history = evolve(ctx.history, rounds=rounds, seen=ctx.history.seen - from_logs.keys())
        scheduling = evolve(scheduling, history=history)
    return await settle(scheduler.next(scheduling))


def _stored(engine: Engine, seed: int) -> LearnerContext:
    history = engine.store.history(seed)
    return LearnerContext(engine, seed, history.latest, engine.store.notes(seed), history=history)


def _reserve(engine: Engine, seed: int) -> Reserve | None:
    """Seeds run in turn, and each may bring the spending up to its share of the budget."""
    config, dataset = engine.config, engine.dataset
    if config.budget == Budget():
        return None
    share = (config.seeds.index(seed) + 1) / len(config.seeds)
    reserve = Reserve(2 * len(config.graded(dataset)), share, least_attempt(config, dataset))
    for row in engine.store.sql(
        "SELECT attempt FROM results WHERE score IS NOT NULL ORDER BY seq DESC LIMIT ?", [RECENT]
    ):
        reserve.observe(engine.store.attempt(row["attempt"]).usage)
    return reserve


async def starting_library(ctx: LearnerContext) -> Library:
    assets: list[Asset] = []
    for index, source in enumerate(ctx.config.library):
        assets += await settle(source.assets(ctx.fork("start", index)))
    for name, count in Counter(asset.name for asset in assets).items():
        if count > 1:
            log.warning("library: %s sources give something named %s. Only the last is used.", count, name)
    for pattern in ctx.config.locked:
        if not any(evolve(ctx.config, locked=(pattern,)).locks(asset.name) for asset in assets):
            choices = nearest(pattern, (asset.name for asset in assets))
            raise ConfigError(f"locked: {pattern!r} names nothing in the starting library. {choices}")
    try:
        return Library.of(assets)
    except Mistake as mistake:
        raise ConfigError(f"library: {mistake}.") from None


async def _round(ctx: LearnerContext, batch: Sequence[Task]) -> None:
    engine, history = ctx._engine, ctx.history
    library = await settle(ctx.config.lineage.pick(_at(ctx, "pick")))

    is_logged = batch[0].key in engine.logged
    engine.announce(StageStarted(ctx.seed, ctx.round, "logs" if is_logged else "train", len(batch)))
    if is_logged:
        results = await logged.results(_at(ctx, "logs", library), batch)
    else:
        results = await _at(ctx, "train").evaluate(library, batch)
    if all(result.verdict.outage for result in results):  # The round stays open, so no task is lost.
        raise Stopped(f"Every attempt of round {ctx.round} met an outage: {results[0].verdict.critique}")

    if not is_logged:
        await evaluation.measure_agreement(_at(ctx, "train", library), results)

    if ctx.config.protocol == "online" and not is_logged:
        # A task's first attempt is its test, before anything is learned from it.
        await evaluation.evaluate(evolve(ctx, stage="after"), library, _unseen(ctx, batch), 0, ctx.config.grader)
    history.seen.update(task.key for task in batch)

    engine.announce(StageStarted(ctx.seed, ctx.round, "learn"))
    cut: Reserved | None = None
    try:
        bundles = await _learn(ctx, library, [result for result in results if result.verdict.score is not None])
    except Reserved as limit:  # Drafts that the gates have already accepted are paid for, and worth keeping.
        bundles, cut = sorted(history.open_drafts, key=digest), limit

    engine.announce(StageStarted(ctx.seed, ctx.round, "gate"))
    head = library
    for bundle in bundles:
        try:
            head = await review.commit(_at(ctx, "gate", head), bundle)
        except Reserved as limit:  # The journal may yet hold all that the next bundle needs.
            cut = limit

    if not cut or head is not library:
        close_round(ctx, library, results, str(cut) if cut else None)
    if cut:
        raise cut


def close_round(ctx: LearnerContext, library: Library, results: Sequence[Result], cut_by: str | None = None) -> None:
    history = ctx.history
    # Rejections arrive in any order from concurrent learners. Commits keep theirs.
    proposals = sorted(history.open_proposals, key=lambda p: (p.accepted, "" if p.accepted else digest(p)))
    measures = dict(sorted(history.open_measures.items()))
    closed = Round(ctx.round, library.id, tuple(map(Outcome.of, results)), tuple(proposals), measures)
    ctx._engine.store.close_round(ctx.seed, closed, ctx.notes, ctx._engine.meter.seconds, cut_by)
    history.rounds.append(closed)
    history.open_proposals.clear()
    history.open_drafts.clear()
    history.open_measures.clear()
    ctx._engine.announce(RoundClosed(closed))


async def _learn(ctx: LearnerContext, library: Library, results: Sequence[Result]) -> Sequence[Bundle]:
    bundles: Sequence[Bundle] = ()
    if not results:
        return bundles
    for index, learner in enumerate(ctx.config.learners):
        learning = _at(ctx, "learn", library).fork(index, ctx.name_of(learner))
        try:
            bundles = await settle(learner.learn(learning, library, results, bundles))
        except Mistake as mistake:
            learning.discard(Bundle((), f"a proposal from {ctx.name_of(learner)}"), str(mistake))
    return bundles


def _unseen(ctx: LearnerContext, tasks: Sequence[Task]) -> list[Task]:
    return [task for task in tasks if task.key not in ctx.history.seen]


def _at(ctx: LearnerContext, stage: str, library: Library | None = None) -> LearnerContext:
    library = ctx.history.latest if library is None else library
    return ctx._afresh(stage, ctx.round, stage=stage, library=library)
