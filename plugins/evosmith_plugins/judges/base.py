"""What the judges that compare an answer with the task's reference have in common."""

from typing import ClassVar

from evosmith import Attempt, Config, ConfigError, Dataset, LearnerContext, MaybeAsync, Task, Verdict

NO_REFERENCE = Verdict.unscored("the task has no reference answer")
WRONG = Verdict(0, "The answer is not the expected one.")


class AgainstReference:
    """A judge that needs a reference for every task that it will see."""

    references_are_answers: ClassVar[bool] = True
    # Whether it is certainly a fault, and so refuses the run, if a reference fails or a nonsense answer passes.
    is_strict: ClassVar[bool] = True

    def agrees(self, answer: str, reference: str) -> bool:
        raise NotImplementedError

    def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> MaybeAsync[Verdict]:
        if reference is None:
            return NO_REFERENCE
        return self.verdict(task, attempt.answer or "", reference)

    def verdict(self, task: Task, answer: str, reference: str) -> Verdict:
        return Verdict(1) if self.agrees(answer, reference) else WRONG

    def check(self, config: Config, dataset: Dataset) -> None:
        tasks = self.tasks(config, dataset)
        if missing := [task.id for task in tasks if task.key not in dataset.references]:
            raise ConfigError(
                f"tasks: {len(missing)} of {len(tasks)} tasks have no reference answer (the first is {missing[0]}). "
                'Fill them in, name their column with tasks.columns.reference = "NAME", '
                'or score without them: grader = { use = "python", file = "check.py" }, or "mem2evolve.judge".'
            )

    def tasks(self, config: Config, dataset: Dataset) -> list[Task]:
        """The tasks that this judge will score."""
        tasks: list[Task] = []
        if self is config.judge and config.scheduler:
            tasks += dataset.train + dataset.validation
        if self is config.grader:
            tasks += config.graded(dataset)
        return tasks
