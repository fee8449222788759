"""Code, observe, repeat."""

from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset, Message, Mistake, Observation, Task, Workspace
from evosmith_kit.agent.briefing import describe_sandbox, opening_messages
from evosmith_kit.agent.direct import Direct
from evosmith_kit.agent.turns import Turns
from evosmith_kit.dialogue.asking import CODE_BLOCK
from evosmith_kit.dialogue.fitting import clip, fit_turns, prompt_limit
from evosmith_kit.dialogue.replies import read_reply
from evosmith_kit.dialogue.templates import render, template, use_short_form
from evosmith_kit.examples.recalled import Recalled
from evosmith_kit.given_assets import is_given
from evosmith_kit.worlds.actions import Interface
from evosmith_kit.worlds.guide import Guide


@frozen
class _Run:
    """A step's code and its effect. `problem` is the last line of its error."""

    code: str
    output: str
    problem: str


@frozen
class React:
    """Writes code and reads its output until it calls `final_answer`.

    It gives up after `max_steps` replies, when it repeats a step to the same effect, or after
    `patience` replies in a row with no code, or with an error that it has met since code last ran cleanly. Its last
    output, or reply, is then its answer. Where learning has found that such tasks go better without code, it answers
    as `direct` does. In a world that lists its valid actions, a small model acts as `turns` does, for up to
    `max_turns`, unless that is 0.
    """

    max_steps: int = field(default=12, validator=validators.ge(1))
    patience: int = field(default=2, validator=validators.ge(1))
    prompt: Path = template(__file__, "react")
    feedback: Path = template(__file__, "observation")
    max_turns: int = field(default=50, validator=validators.ge(0), kw_only=True)

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        if self.max_turns and use_short_form(ctx) and (world := Interface.of(ctx)) and world.lists_actions:
            return await Turns(self.max_turns).solve(ctx, task)
        assets = await ctx.select(task.query)
        recalled = Recalled.among(assets)
        has_learned_tools = any(asset.code and not is_given(asset) for asset in assets if asset.name in ctx.library)
        if recalled and not recalled.needs_code and not has_learned_tools:
            return await Direct().answer(ctx, task, assets)
        guide = Guide.of(ctx, task)
        async with ctx.workspace(task, assets) as workspace:
            try:
                answer = await self.act(ctx, workspace, self.opening(ctx, task, guide.opening(assets)), guide.after)
            except Mistake as mistake:
                if recalled and mistake.answer:
                    mistake.answer = recalled.held(mistake.answer)
                raise
        return recalled.held(answer) if recalled else answer

    def opening(self, ctx: AgentContext, task: Task, assets: Sequence[Asset]) -> list[Message]:
        instructions = render(self.prompt, sandbox=describe_sandbox(ctx, task))
        return opening_messages(instructions, assets, task, prompt_limit(ctx) * 2 // 3)

    async def act(
        self,
        ctx: AgentContext,
        workspace: Workspace,
        opening: list[Message],
        hint: Callable[[Observation], str] | None = None,
    ) -> str:
        """The loop itself, for planners that open the conversation in their own way.

        `hint` gives text to add to what the model is told of a run of code.
        """
        limit = prompt_limit(ctx)
        turns: list[Message] = []
        last_run: _Run | None = None
        output = prose = problem = ""
        unmended: set[str] = set()
        stalled = 0
        for _ in range(self.max_steps):
            reading = read_reply(await ctx.ask(fit_turns(opening, turns, limit), enough=CODE_BLOCK))
            if reading.answer:
                return reading.answer
            if reading.code:
                seen = await workspace.run(reading.code)
                if seen.answer is not None:
                    return seen.answer
                printed = seen.output.strip()
                if printed and not seen.error:
                    output = printed
                problem = seen.error.splitlines()[-1] if seen.error else ""
                run = _Run(reading.code, seen.output, problem)
                if run == last_run:
                    break
                stalled = stalled + 1 if problem in unmended else 0
                unmended = unmended | {problem} if problem else set()
                last_run = run
                feedback = render(self.feedback, ran=True, output=clip(printed, limit // 2), error=seen.error)
                feedback += hint(seen) if hint else ""
            else:
                prose = reading.text.strip()
                problem = "its replies held no code block. The model may be too small, or not instruction-tuned."
                stalled += 1
                feedback = render(self.feedback, ran=False, output="", error=None)
            if stalled >= self.patience:
                break
            turns += [Message("assistant", reading.text), Message("user", feedback)]
        why = problem or "it ran out of steps, or repeated one"
        raise Mistake(f"the agent never called final_answer: {why}", answer=output or prose or None)
