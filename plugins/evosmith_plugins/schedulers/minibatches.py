"""The training tasks, a batch at a time."""

from attrs import field, frozen, validators

from evosmith import LearnerContext, Task


@frozen
class Minibatches:
    """Goes through the training tasks `passes` times, in a seeded order, `size` at a time.

    With `failures_only`, a later pass has only the tasks that failed at their last attempt.
    """

    size: int = field(default=8, validator=validators.ge(1))
    passes: int = field(default=1, validator=validators.ge(1))
    failures_only: bool = False

    def next(self, ctx: LearnerContext) -> list[Task]:
        state = ctx.notes.setdefault("minibatches", {"passes": 0, "queue": []})
        if not state["queue"] and state["passes"] < self.passes:
            latest = {outcome.task: outcome.score for closed in ctx.history.rounds for outcome in closed.outcomes}
            due = [i for i, task in enumerate(ctx.train) if not (self.failures_only and latest.get(task.key) == 1)]
            state.update(passes=state["passes"] + 1, queue=ctx.rng.sample(due, len(due)))
        batch = state["queue"][: self.size]
        state["queue"] = state["queue"][self.size :]
        return [ctx.train[index] for index in batch]
