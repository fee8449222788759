"""Code, judged by running tests."""

from attrs import evolve, frozen

from evosmith import Attempt, Config, ConfigError, Context, Dataset, Reply, Task, Verdict, digest, nearest
from evosmith_kit import find_code, parse_python
from evosmith_plugins.judges.reference import NO_REFERENCE, AgainstReference


@frozen
class UnitTests(AgainstReference):
    """The answer is Python, and the reference is code that raises an error if the answer is wrong.

    Both run in a fresh sandbox with the attempt's final files. `before` names a column whose code the answer
    continues, such as a function's heading. Functions in the reference whose names start with `test` are called.
    """

    before: str | None = None

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        for task in self.tasks(config, dataset):
            if not parse_python(dataset.references[task.key]):
                raise ConfigError(f"tests: the reference of {task.id} is not Python. It must hold the task's tests.")
            if self.before and self.before not in task.metadata:
                choices = nearest(self.before, task.metadata)
                raise ConfigError(f"tests: {task.id} has no column {self.before!r} in its metadata. {choices}")

    async def judge(self, ctx: Context, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return NO_REFERENCE
        answer, start = attempt.answer or "", str(task.metadata.get(self.before or "", ""))
        answer = (find_code(Reply(answer)) or "") if "```" in answer else answer
        # Only tests that run to their end can say this, so code that exits early does not pass.
        end = digest(answer, reference)
        names = [getattr(node, "name", "") for node in getattr(parse_python(reference), "body", ())]
        calls = [f"{name}()" for name in names if name.startswith("test") and reference.count(f"{name}(") == 1]
        async with ctx.workspace(evolve(task, files=task.files | attempt.files)) as workspace:
            if error := (await workspace.run(f"{start.rstrip()}\n{answer}" if start else answer)).error:
                return Verdict(0, f"The code does not run: {error.splitlines()[-1]}")
            seen = await workspace.run("\n".join([reference, *calls, f"final_answer({end!r})"]))
        if seen.answer == end:
            return Verdict(1)
        return Verdict(0, f"A test fails: {(seen.error or 'it ended early').splitlines()[-1].partition(':')[0]}")
