"""Code, observe, repeat."""

from collections.abc import Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Asset, Context, Message, Mistake, Task, Workspace
from evosmith_kit.agent.briefing import describe_sandbox, opening_messages, stated_answer
from evosmith_kit.dialogue.fitting import clip, fit_turns, prompt_limit
from evosmith_kit.dialogue.replies import CODE_BLOCK, find_code, reply_text
from evosmith_kit.dialogue.templates import render, template


@frozen
class React:
    """Writes code and reads its output until it calls `final_answer`.

    It gives up after `max_steps` replies, when it repeats a step to the same effect, or after
    `patience` replies in a row with no code or the same error. Its last output, or reply, is then its answer.
    """

    max_steps: int = field(default=12, validator=validators.ge(1))
    patience: int = field(default=2, validator=validators.ge(1))
    prompt: Path = template(__file__, "react")
    feedback: Path = template(__file__, "observation")

    async def solve(self, ctx: Context, task: Task) -> str:
        assets = await ctx.select(task.prompt)
        async with ctx.workspace(task, assets) as workspace:
            return await self.act(ctx, workspace, self.opening(ctx, task, assets))

    def opening(self, ctx: Context, task: Task, assets: Sequence[Asset]) -> list[Message]:
        instructions = render(self.prompt, sandbox=describe_sandbox(ctx, task))
        return opening_messages(instructions, assets, task, prompt_limit(ctx) * 2 // 3)

    async def act(self, ctx: Context, workspace: Workspace, opening: list[Message]) -> str:
        """The loop itself, for planners that open the conversation in their own way."""
        turns: list[Message] = []
        last: tuple[str, str, str] | None = None
        output, prose, problem, stalled = "", "", "", 0
        for _ in range(self.max_steps):
            reply = await ctx.ask(fit_turns(opening, turns, prompt_limit(ctx)), enough=CODE_BLOCK)
            if code := find_code(reply):
                seen = await workspace.run(code)
                if seen.answer is not None:
                    return seen.answer
                output = output if seen.error else seen.output.strip() or output
                problem = seen.error.splitlines()[-1] if seen.error else ""
                said = render(
                    self.feedback, ran=True, output=clip(seen.output.strip(), prompt_limit(ctx) // 2), error=seen.error
                )
                if last and last == (code, seen.output, problem):
                    break
                stalled = stalled + 1 if last and problem and problem == last[2] else 0
                last = code, seen.output, problem
            else:
                if answer := stated_answer(text := reply_text(reply)):
                    return answer
                prose = text
                problem = "its replies held no code block. The model may be too small, or not instruction-tuned."
                said, stalled = render(self.feedback, ran=False, output="", error=None), stalled + 1
            if stalled >= self.patience:
                break
            turns += [Message("assistant", reply.text), Message("user", said)]
        why = problem or "it ran out of steps, or repeated one"
        raise Mistake(f"the agent never called final_answer: {why}", answer=output or prose or None)
