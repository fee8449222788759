"""`ctx` for a component that takes part in learning: also the history, the training tasks and their answers."""

from abc import ABC
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

from attrs import define, evolve, field

from evosmith.engine import evaluation, logged, review
from evosmith.engine.agent_context import AgentContext
from evosmith.engine.trace import Trace
from evosmith.spec.errors import EvosmithError
from evosmith.spec.folders import Folder
from evosmith.spec.history import Decision, History, Proposal
from evosmith.spec.library import Bundle, Library
from evosmith.spec.values import Attempt, Result, Task, Verdict


@define(slots=False)
class LearnerContext(AgentContext):
    """What a learner, mutator, gate, scheduler, lineage, judge or source may do. It shows no test task."""

    role: str = "learner"
    _history: History = field(factory=History, repr=False)

    @property
    def history(self) -> History:
        """This seed's closed rounds and libraries."""
        return self._history

    @property
    def round(self) -> int:
        """The number of the round under way, from 1."""
        return len(self.history.rounds) + 1

    @property
    def train(self) -> tuple[Task, ...]:
        """The training tasks. Under the online protocol, only the scheduler sees those not yet in a batch."""
        if self.config.protocol == "online" and self.stage != "schedule":
            return tuple(task for task in self._engine.dataset.train if task.key in self.history.seen)
        return self._engine.dataset.train

    @property
    def validation(self) -> tuple[Task, ...]:
        """The tasks that are held back for trying proposals."""
        return self._engine.dataset.validation

    @property
    def logged(self) -> tuple[Task, ...]:
        """The requests in the user's logs. Learners get their results, but they cannot be attempted again."""
        return tuple(each.task for each in self._engine.dataset.logged)

    @property
    def earlier(self) -> tuple[Task, ...]:
        """In a run that carries on, tasks that the runs before it learned from. Their answers may be out of date."""
        return self._engine.dataset.earlier

    @property
    def carried(self) -> frozenset[str]:
        """The names of the starting assets that the runs before this one made, and that no source gives."""
        given = self._engine.store.fact(f"given/{self.seed}")
        return frozenset(asset.name for asset in self.history.start if given is not None and asset.name not in given)

    def reference(self, task: Task) -> str | None:
        """The reference answer of a training task or a logged one, if it has one."""
        if task.key in self._engine.logged:
            return self._engine.dataset.references.get(task.key)
        self._require_split("reference", [task], "train")
        if self.config.protocol == "online" and task.key not in self.history.seen:
            raise EvosmithError(f"ctx.reference: under the online protocol, {task.id} must be scored first.")
        return self._engine.dataset.references.get(task.key)

    def judge_files(self, task: Task) -> Folder:
        """For a judge: the files that come with a task and that its agent never sees, such as its tests."""
        if self.role != "judge":
            raise EvosmithError("ctx.judge_files is open only to a judge.")
        return Folder(self._engine.dataset.judge_files.get(task.key, {}))

    def attempt(self, attempt_id: str) -> Attempt:
        """An attempt that the history names, with its trajectory."""
        return self._engine.store.attempt(attempt_id)

    async def evaluate(self, library: Library, tasks: Sequence[Task], sample: int = 0) -> list[Result]:
        """Runs the planner and the judge. An attempt that would be shown the same as before is free.

        A logged task is not run: its result is the log's, whatever the library.
        """
        group = self._engine.split_of.get
        due = [task for task in tasks if group(task.key) != "logs"]
        self._require_split("evaluate", [task for task in due if group(task.key) != "earlier"], "train", "validation")
        made = iter(await evaluation.evaluate(self, library, due, sample, self.config.judge))
        return [logged.result_of(self, task) if group(task.key) == "logs" else next(made) for task in tasks]

    async def score(self, task: Task, answer: str | None) -> Verdict:
        """The judge's verdict on an answer that a learner came by without the planner."""
        if task.key in self._engine.logged:
            return await logged.score(self, task, answer)
        self._require_split("score", [task], "train", "validation")
        return await evaluation.judge(self, self.config.judge, task, Attempt(task.key, answer, self.seed))

    async def review(self, bundle: Bundle) -> Proposal:
        """Puts a draft to the gates without committing it. A rejection is kept in the history."""
        proposal = await review.review(self, bundle)
        if proposal.accepted:
            self.history.open_drafts.append(bundle)
        else:
            review.record(self, proposal)
        return proposal

    async def commit(self, bundle: Bundle) -> Library:
        """For a lineage's `pick`, as when it merges: the library with `bundle` applied, if the gates agree."""
        if self.stage != "pick":
            raise EvosmithError("ctx.commit is open only to a lineage's pick. A learner returns its bundles.")
        return await review.commit(self, bundle)

    def measure(self, name: str, value: float) -> None:
        """Records a figure with the round under way."""
        self.history.open_measures[name] = float(value)

    def discard(self, bundle: Bundle, reason: str) -> None:
        """Records a proposal that its own learner gave up on."""
        review.record(self, Proposal(bundle, self.library.id, (Decision(False, reason, "learner"),)))

    def _afresh(self, *place: object, **changes: Any) -> Self:
        """A context that keeps nothing of its caller's place, so that the journal answers whoever asks."""
        blank: dict[str, Any] = {"brief": "", "speaker": "", "trace": Trace(), "repeats": Counter()}
        return evolve(self, place=place, brief_task=None, **(blank | changes))

    def _require_split(self, what: str, tasks: Iterable[Task], *splits: str) -> None:
        for task in tasks:
            if self._engine.split_of.get(task.key) not in splits:
                raise EvosmithError(f"ctx.{what} takes only {' and '.join(splits)} tasks, and {task.id} is not one.")


if TYPE_CHECKING:
    Context = LearnerContext
else:

    class Context(LearnerContext, ABC):
        """Either view of a run, for annotations that do not say which. Every `ctx` is an instance of it."""

        @classmethod
        def __subclasshook__(cls, other: type) -> bool:
            return issubclass(other, AgentContext)
