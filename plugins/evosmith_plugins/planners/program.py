"""Answering with one program."""

from pathlib import Path

from attrs import frozen

from evosmith import AgentContext, Mistake, Task
from evosmith_kit import CODE_BLOCK, describe_sandbox, opening_messages, prompt_limit, read_reply, render, template


@frozen
class Program:
    """One call and one run. The answer is what the program prints, or passes to `final_answer`.

    A reply that has no program, and states an answer, is taken at its word.
    """

    prompt: Path = template(__file__, "program")

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        assets = await ctx.select(task.query)
        instructions = render(self.prompt, sandbox=describe_sandbox(ctx, task))
        messages = opening_messages(instructions, assets, task, prompt_limit(ctx))
        reading = read_reply(await ctx.ask(messages, enough=CODE_BLOCK))
        if reading.answer:
            return reading.answer
        if not reading.code:
            raise Mistake("unreadable: the reply held no code block")
        async with ctx.workspace(task, assets) as workspace:
            seen = await workspace.run(reading.code)
        if seen.answer is not None:
            return seen.answer
        if seen.error:
            raise Mistake(f"the program failed: {seen.error}")
        return seen.output.strip()
