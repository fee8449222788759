"""Answering with one program."""

from pathlib import Path

from attrs import frozen

from evosmith import Context, Mistake, Task
from evosmith_kit import ask_code, describe_sandbox, opening_messages, prompt_limit, render, template


@frozen
class Program:
    """One call and one run. The answer is what the program prints, or passes to `final_answer`."""

    prompt: Path = template(__file__, "program")

    async def solve(self, ctx: Context, task: Task) -> str:
        assets = await ctx.select(task.prompt)
        instructions = render(self.prompt, sandbox=describe_sandbox(ctx, task))
        code = await ask_code(ctx, opening_messages(instructions, assets, task, prompt_limit(ctx)))
        async with ctx.workspace(task, assets) as workspace:
            seen = await workspace.run(code)
        if seen.answer is not None:
            return seen.answer
        if seen.error:
            raise Mistake(f"the program failed: {seen.error}")
        return seen.output.strip()
