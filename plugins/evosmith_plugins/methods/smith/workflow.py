"""The planner, developer and tester loop. The three prompts are SMITH's procedural memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import AgentContext, Asset, Message, Mistake, Observation, Task, Workspace
from evosmith_kit import (
    CODE_BLOCK,
    Direct,
    ask_for,
    clip,
    describe_sandbox,
    describe_task,
    fit_turns,
    opening_messages,
    parse_python,
    prompt_limit,
    read_reply,
    render,
    stated_answer,
    template,
)

WHOLE_TASK = "Finish the task, and submit its answer."


@frozen
class SubPlan:
    next_step: str


@frozen
class Progress:
    answer: str | int | float
    next_step: str


@frozen
class Done:
    """A sub-plan, and what came of it."""

    step: str
    output: str
    code: str = ""
    failed: bool = False


@frozen
class Workflow:
    """A planner issues up to `max_steps` sub-plans. For each, a developer writes code and a tester runs it.

    An error goes back to the developer, for up to `max_tries` tries or until the same error repeats. The
    planner is then told, and may take another way. Without `runs_code`, the developer works in prose.
    """

    roles: ClassVar = ("planner", "developer")

    max_steps: int = field(default=6, validator=validators.ge(1))
    max_tries: int = field(default=4, validator=validators.ge(1))
    runs_code: bool = True
    planner_prompt: Path = template(__file__, "planner")
    developer_prompt: Path = template(__file__, "developer")
    tester_prompt: Path = template(__file__, "tester")
    step_prompt: Path = template(__file__, "step")

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        memories = await ctx.select(task.query, reader="planner")
        done: list[Done] = []
        async with ctx.workspace(task) as workspace:
            while len(done) < self.max_steps or _has_output(done):
                step, answer = await self._plan(ctx.fork(len(done), role="planner"), task, memories, done)
                if answer:
                    return answer
                if len(done) == self.max_steps or step in (earlier.step for earlier in done):
                    break
                outcome = await self._develop(ctx.fork(len(done), role="developer"), workspace, task, step, done)
                if isinstance(outcome, str):
                    return outcome
                done.append(outcome)
        outputs = [step.output for step in done if step.output and not step.failed]
        why = done[-1].output if done[-1].failed else "it ran out of steps, or repeated one"
        raise Mistake(f"the planner never reached an answer: {why}", outputs[-1] if outputs else None)

    async def _plan(
        self, ctx: AgentContext, task: Task, memories: Sequence[Asset], done: list[Done]
    ) -> tuple[str, str]:
        """The next sub-plan, or the answer. There can be no answer before some step has given output.

        If the planner cannot be understood, the developer gets all that is left.
        """
        chars = prompt_limit(ctx) // (len(done) + 1)
        can_answer = _has_output(done)
        prompt = render(
            self.planner_prompt,
            memories=memories,
            task=clip(describe_task(task), prompt_limit(ctx)),
            done=[evolve(step, output=clip(step.output, chars)) for step in done],
            can_answer=can_answer,
            runs_code=self.runs_code,
        )
        try:
            if not can_answer:
                return (await ask_for(ctx, SubPlan, prompt)).next_step, ""
            progress = await ask_for(ctx, Progress, prompt)
        except Mistake:
            return WHOLE_TASK, ""
        answer = str(progress.answer).strip()
        return progress.next_step, stated_answer(answer) or answer

    async def _develop(
        self, ctx: AgentContext, workspace: Workspace, task: Task, step: str, done: list[Done]
    ) -> Done | str:
        """What came of one sub-plan, or the task's answer if the developer submitted it."""
        memories = await ctx.select(f"{task.query}\n{step}", reader="developer")
        chars = prompt_limit(ctx) // 3 // max(len(done), 1)
        earlier = [evolve(d, code=clip(d.code, chars), output=clip(d.output, chars)) for d in done if not d.failed]
        shown = {"runs_code": self.runs_code, "task": task.prompt, "done": earlier, "step": clip(step, 1500)}
        order = evolve(task, prompt=render(self.step_prompt, **shown))
        if not self.runs_code:
            return Done(step, await Direct().answer(ctx, order, memories))
        workspace.define(memories)
        instructions = render(self.developer_prompt, sandbox=describe_sandbox(ctx, task))
        opening = opening_messages(instructions, memories, order, prompt_limit(ctx) * 2 // 3)
        turns: list[Message] = []
        errors: list[str] = []
        while len(errors) < self.max_tries and len(set(errors)) == len(errors):
            reply = await ctx.ask(fit_turns(opening, turns, prompt_limit(ctx)), enough=CODE_BLOCK)
            reading = read_reply(reply)
            if reading.answer:
                return Done(step, reading.answer)
            code = reading.code
            seen = await workspace.run(code) if code else Observation(error="The reply held no code block.")
            if seen.answer is not None:
                return seen.answer
            if not seen.error:
                return Done(step, seen.output.strip(), code or "")
            errors.append(seen.error.splitlines()[-1])
            feedback = render(self.tester_prompt, kind=fault(code, seen), seen=seen)
            turns += [Message("assistant", reading.text), Message("user", feedback)]
        return Done(step, errors[-1], failed=True)


def fault(code: str | None, seen: Observation) -> str:
    """The tester's class for an error."""
    if not code:
        return "format"
    if not parse_python(code):
        return "syntax"
    return "timeout" if seen.ended and "TimeoutError" in (seen.error or "") else "exception"


def _has_output(done: list[Done]) -> bool:
    return any(step.output and not step.failed for step in done)
