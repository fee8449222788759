"""What a run would cost, from a rehearsal on a few tasks with a model that is free and always wrong."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from attrs import frozen

import evosmith
from evosmith import Attempt, Config, Dataset, LearnerContext, Task, Usage, Verdict, settle, traits
from evosmith.testing import Scripted, improvise

REHEARSED = 6
REPLY_TOKENS = 150

_SPENT = """
SELECT role, split_part(place, '/', 2) = 'attempt' AS agent,
    seq > (SELECT seq FROM facts WHERE key = 'final/0') AS test,
    count(*) AS calls, sum(input_tokens) AS sent,
    (SELECT count(DISTINCT attempt) / count(DISTINCT task) FROM results WHERE round = 0) AS passes
FROM calls GROUP BY ALL
"""


@frozen
class Few:
    dataset: Dataset

    def load(self) -> Dataset:
        train, validation, test = (tasks[:REHEARSED] for tasks in self.dataset.splits.values())
        return Dataset(train, validation, test, self.dataset.references)


@frozen
class Unmet:
    """Stands in for a judge. One that asks a model is asked, so that its calls count. No attempt passes."""

    can_be_tried: ClassVar = False

    real: Any

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if isinstance(getattr(self.real, "prompt", None), Path):
            await settle(self.real.judge(ctx, task, attempt, reference))
        return Verdict(0, "It is wrong.")


def estimate(config: Config, dataset: Dataset) -> Usage | None:
    """None if the agent is the user's own, whose calls cannot be seen, or if the run has logs or earlier tasks."""
    if traits(config.planner).is_outside or dataset.logged or dataset.earlier:
        return None
    total = Usage()
    for row in _rehearse(config, dataset):
        size = len(config.graded(dataset) if row["test"] else dataset.train)
        # A run that learns something tests twice. The rehearsal does so only where it happens to.
        passes = (2 if config.learners else 1) / row["passes"] if row["test"] else 1
        scale = size / min(size, REHEARSED) * len(config.seeds) * passes
        calls, sent = round(scale * row["calls"]), round(scale * row["sent"])
        model = config.models.get(row["role"]) or config.models.get("agent" if row["agent"] else "learner")
        price = getattr(model or config.model, "usd", lambda *_: None)
        total += Usage(calls, sent, calls * REPLY_TOKENS, price(sent, calls * REPLY_TOKENS))
    return total


def _rehearse(config: Config, dataset: Dataset) -> list[dict[str, Any]]:
    """Toolkits, sources and embedders are left out, since they may cost something themselves."""
    slots = ("planner", "selector", "scheduler", "learners", "mutators", "gates", "lineage", "limits", "protocol")
    keys = {slot: getattr(config, slot) for slot in slots} | {"preset": "baseline", "tasks": Few(dataset)}
    keys |= {"judge": Unmet(config.judge), "grader": Unmet(config.grader), "toolkits": []}
    with TemporaryDirectory() as store:
        evosmith.run(keys, model=Scripted(improvise, context_tokens=config.model.context_tokens), store=store)
        with evosmith.open_run(store=store) as run:
            return run.sql(_SPENT)
