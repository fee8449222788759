"""The training tasks, a batch at a time."""

from itertools import takewhile

from attrs import field, frozen, validators

from evosmith import LearnerContext, Task

# Rounds that kept nothing show that learning has stalled only if they had this much to go on.
ENOUGH_FAILURES = 4
ENOUGH_ATTEMPTS = 48


@frozen
class Minibatches:
    """Goes through the training tasks `passes` times, in a seeded order, `size` at a time.

    With `failures_only`, a later pass has only the tasks that failed at their last attempt. With `first_size`,
    batches start at that size and double up to `size`. With `patience`, learning ends once that many rounds in a row
    have kept nothing, though they had failures to learn from.
    """

    size: int = field(default=8, validator=validators.ge(1))
    passes: int = field(default=1, validator=validators.ge(1))
    failures_only: bool = False
    first_size: int | None = field(default=None, validator=validators.optional(validators.ge(1)))
    patience: int | None = field(default=None, validator=validators.optional(validators.ge(1)))

    def next(self, ctx: LearnerContext) -> list[Task]:
        if self._has_stalled(ctx):
            return []
        state = ctx.notes.setdefault("minibatches", {"passes": 0, "queue": []})
        if not state["queue"] and state["passes"] < self.passes:
            latest = {outcome.task: outcome.score for closed in ctx.history.rounds for outcome in closed.outcomes}
            due = [i for i, task in enumerate(ctx.train) if not (self.failures_only and latest.get(task.key) == 1)]
            state.update(passes=state["passes"] + 1, queue=ctx.rng.sample(due, len(due)))
        size = min(self.size, (self.first_size or self.size) * 2 ** min(ctx.round - 1, 20))
        batch = state["queue"][:size]
        state["queue"] = state["queue"][size:]
        return [ctx.train[index] for index in batch]

    def _has_stalled(self, ctx: LearnerContext) -> bool:
        if self.patience is None or ctx.config.protocol == "online":  # There, each task's attempt is its test.
            return False
        idle = list(takewhile(lambda closed: not any(p.library for p in closed.proposals), ctx.history.rounds[::-1]))
        scores = [outcome.score for closed in idle for outcome in closed.outcomes if outcome.score is not None]
        failures = sum(score < 1 for score in scores)
        return len(idle) >= self.patience and (failures >= ENOUGH_FAILURES or len(scores) >= ENOUGH_ATTEMPTS)
