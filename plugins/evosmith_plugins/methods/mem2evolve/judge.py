"""The judge that needs no reference answers."""

from pathlib import Path

from attrs import frozen

from evosmith import Attempt, Context, Task, Verdict
from evosmith_kit.dialogue import ask_for, clip, file_previews, render, room, template
from evosmith_kit.tooling.evidence import work


@frozen
class Judgement:
    critique: str
    success: bool


@frozen
class Critic:
    """The `judge` model reads the task, the work and the answer, and gives success and a critique.

    It is never shown a reference. A reply that cannot be read leaves the attempt unscored.
    """

    prompt: Path = template(__file__, "judge")

    async def judge(self, ctx: Context, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        chars = min(room(ctx) * 2, 24_000)
        prompt = render(self.prompt, files=clip(file_previews(task), chars // 4), work=work(task, attempt, chars))
        found = await ask_for(ctx, Judgement, prompt)
        return Verdict(found.success, found.critique.strip())
