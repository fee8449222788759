"""The planner, developer and tester loop. Their prompts are SMITH's procedural memory."""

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
    clip_all,
    describe_sandbox,
    describe_task,
    fence,
    fit_turns,
    opening_messages,
    parse_python,
    prompt_limit,
    read_reply,
    render,
    stated_answer,
    template,
    use_short_form,
)
from evosmith_plugins.methods.smith.debugging import with_history
from evosmith_plugins.methods.smith.roles import is_small

WHOLE_TASK = "Finish the task, and submit its answer."


@frozen
class SubPlan:
    next_step: str


@frozen
class Progress:
    answer: str | int | float
    next_step: str


@frozen
class Deliberation:
    reasoning: str
    next_step: str
    answer: str | int | float | None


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

    An error goes back to the developer, for up to `max_tries` tries. The planner is then told, and may take
    another way. A small model is stopped sooner, when it repeats an error or a step. A retrieved tool is shown with
    up to `history_chars` of its debugging history. Without `runs_code`, the developer works in prose.
    A strong model sees the first `preview_chars` of each of the task's files.
    """

    roles: ClassVar = ("planner", "developer")

    max_steps: int = field(default=6, validator=validators.ge(1))
    max_tries: int = field(default=4, validator=validators.ge(1))
    runs_code: bool = True
    planner_prompt: Path = template(__file__, "planner")
    developer_prompt: Path = template(__file__, "developer")
    tester_prompt: Path = template(__file__, "tester")
    step_prompt: Path = template(__file__, "step")
    history_chars: int = field(default=2000, validator=validators.ge(40))
    planner_full_prompt: Path = template(__file__, "planner_full")
    developer_full_prompt: Path = template(__file__, "developer_full")
    preview_chars: int = field(default=2000, validator=validators.ge(0))

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        memories = await ctx.select(task.query, reader="planner")
        planned_tools = [memory for memory in memories if memory.code]
        is_short = use_short_form(ctx, self.planner_prompt, role="planner")
        plan = self._plan if is_short else self._plan_in_full
        done: list[Done] = []
        async with ctx.workspace(task) as workspace:
            while len(done) < self.max_steps or _has_output(done):
                step, answer = await plan(ctx.fork(len(done), role="planner"), task, memories, done)
                if answer:
                    return answer
                if len(done) == self.max_steps or (is_short and step in (earlier.step for earlier in done)):
                    break
                developer = ctx.fork(len(done), role="developer")
                outcome = await self._develop(developer, workspace, task, step, done, planned_tools)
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

    async def _plan_in_full(
        self, ctx: AgentContext, task: Task, memories: Sequence[Asset], done: list[Done]
    ) -> tuple[str, str]:
        """As `_plan`, for a planner that reads each step's code, and reasons about what is left."""
        limit = prompt_limit(ctx)
        texts = clip_all([text for step in done for text in (step.code, step.output or "(none)")], limit)
        steps = [
            evolve(step, code=code and fence(code, "python"), output=fence(output))
            for step, code, output in zip(done, texts[::2], texts[1::2], strict=True)
        ]
        prompt = render(
            self.planner_full_prompt,
            memories=clip_all([_as_memory(memory) for memory in memories], limit * 2 // 3),
            task=clip(describe_task(task, self.preview_chars), limit),
            done=steps,
            steps_left=self.max_steps - len(done),
            runs_code=self.runs_code,
            sandbox=describe_sandbox(ctx, task),
            small_developer=is_small(ctx, "developer"),
        )
        try:
            decided = await ask_for(ctx, Deliberation, prompt)
        except Mistake:
            return WHOLE_TASK, ""
        answer = "" if decided.answer is None or not _has_output(done) else str(decided.answer).strip()
        return decided.next_step.strip() or WHOLE_TASK, answer

    async def _develop(
        self,
        ctx: AgentContext,
        workspace: Workspace,
        task: Task,
        step: str,
        done: list[Done],
        planned_tools: Sequence[Asset],
    ) -> Done | str:
        """What came of one sub-plan, or the task's answer if the developer submitted it."""
        is_short = use_short_form(ctx, self.developer_prompt)
        memories = list(await ctx.select(f"{task.query}\n{step}", reader="developer"))
        memories += [tool for tool in planned_tools if tool not in memories]  # The step may name one.
        chars = prompt_limit(ctx) // 3 // max(len(done), 1)
        step_chars = 1500 if is_short else prompt_limit(ctx) // 3
        earlier = [evolve(d, code=clip(d.code, chars), output=clip(d.output, chars)) for d in done if not d.failed]
        shown = {"runs_code": self.runs_code, "task": task.prompt, "done": earlier, "step": clip(step, step_chars)}
        order = evolve(task, prompt=render(self.step_prompt, **shown))
        if not self.runs_code:
            return Done(step, await Direct().answer(ctx, order, memories))
        workspace.define(memories)
        prompt = self.developer_prompt if is_short else self.developer_full_prompt
        instructions = render(prompt, sandbox=describe_sandbox(ctx, task))
        recalled = [with_history(memory, self.history_chars, in_brief=is_short) for memory in memories]
        opening = opening_messages(instructions, recalled, order, prompt_limit(ctx) * 2 // 3)
        turns: list[Message] = []
        errors: list[str] = []
        code = None
        while len(errors) < self.max_tries:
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
            if is_short and errors[-1] in errors[:-1]:
                break
            chars = 1500 if is_short else prompt_limit(ctx) // 4
            feedback = render(self.tester_prompt, kind=fault(code, seen), seen=seen, chars=chars)
            turns += [Message("assistant", reading.text), Message("user", feedback)]
        return Done(step, errors[-1], code or "", failed=True)


def fault(code: str | None, seen: Observation) -> str:
    """The tester's class for an error."""
    if not code:
        return "format"
    if not parse_python(code):
        return "syntax"
    return "timeout" if seen.ended and "TimeoutError" in (seen.error or "") else "exception"


def _as_memory(asset: Asset) -> str:
    """An asset as the planner reads it."""
    if asset.code:
        return f"The developer can call {asset.text}"
    parts = [asset.text] if asset.text else []
    for example in asset.examples:
        solution = fence(example.code, "python") if example.code else fence(example.answer)
        parts.append(f"A solved task:\n{fence(example.prompt)}\n{solution}")
    return "\n".join(parts)


def _has_output(done: list[Done]) -> bool:
    return any(step.output and not step.failed for step in done)
