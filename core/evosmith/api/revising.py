"""One more learner's look at a finished run, and one more round for what it proposes."""

from collections.abc import Sequence

from evosmith.engine import review
from evosmith.engine.engine import Engine
from evosmith.engine.learner_context import LearnerContext
from evosmith.engine.loop import close_round
from evosmith.spec.concurrency import settle
from evosmith.spec.history import Decision, Proposal
from evosmith.spec.library import Bundle
from evosmith.spec.protocols import Learner


async def revisit(engine: Engine, seed: int, learner: Learner) -> Sequence[Bundle]:
    """What `learner` proposes, given the final library and its results on the validation tasks."""
    ctx = _finished(engine, seed)
    results = await ctx.evaluate(ctx.library, ctx.validation)
    return await settle(learner.learn(ctx, ctx.library, results, ()))


async def revise(engine: Engine, seed: int, bundles: Sequence[Bundle]) -> None:
    """One more round, whose library becomes the final one. The scores of the old one are forgotten."""
    ctx = _finished(engine, seed)
    head = ctx.library
    for bundle in bundles:
        parent, head = head, head.apply(bundle)
        review.record(ctx, Proposal(bundle, parent.id, (Decision(True, "it was asked for", "user"),), head.id))
    close_round(ctx, ctx.library, ())
    engine.store.sql("DELETE FROM results WHERE seed = ? AND stage = 'after'", [seed])
    final = {"library": head.id, "notes": ctx.notes, "cut_by": None}
    engine.store.record(**{f"final/{seed}": final, f"cut/{seed}": None}, revised=True)


def _finished(engine: Engine, seed: int) -> LearnerContext:
    store = engine.store
    library, notes, history = store.library(seed), store.notes(seed), store.history(seed)
    return LearnerContext(engine, seed, library, notes, place=("revisit",), stage="revisit", history=history)
