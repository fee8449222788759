"""A model's marks against a list of criteria."""

from pathlib import Path

from attrs import frozen

from evosmith import Attempt, Config, ConfigError, Dataset, LearnerContext, Task, Verdict, together
from evosmith_kit import ask_for, clip, prompt_limit, render, template


@frozen
class Mark:
    observation: str
    met: bool


@frozen
class Rubric:
    """The share of criteria that the `judge` model finds met, asked one at a time. It sees the reference, if any.

    The criteria are `criteria`, and a task's own in its `rubric` column: a list, or one on each line.
    """

    criteria: tuple[str, ...] = ()
    prompt: Path = template(__file__, "rubric")

    def check(self, config: Config, dataset: Dataset) -> None:
        if bare := [task.id for task in dataset.listed if not self._criteria(task)]:
            raise ConfigError(f'rubric: {bare[0]} has no criteria. Set criteria = ["..."], or add a rubric column.')

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        shown = {"task": task.transcript, "answer": attempt.answer or "", "reference": reference or ""}
        shown = {key: clip(text, prompt_limit(ctx) * 2 // 3) for key, text in shown.items()}
        criteria = self._criteria(task)
        marks = await together(ask_for(ctx, Mark, render(self.prompt, **shown, criterion=each)) for each in criteria)
        missed = [criterion for criterion, mark in zip(criteria, marks, strict=True) if not mark.met]
        return Verdict(1 - len(missed) / len(criteria), " ".join(f"Not met: {criterion}" for criterion in missed))

    def _criteria(self, task: Task) -> list[str]:
        own = next((value for name, value in task.metadata.items() if name.strip().lower() == "rubric"), None) or []
        lines = own if isinstance(own, list) else str(own).splitlines()
        return [*self.criteria, *filter(None, (str(line).strip() for line in lines))]
