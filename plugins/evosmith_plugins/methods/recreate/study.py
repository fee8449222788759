"""The optimiser in full: one conversation in which it examines an attempt, and then edits its copy of the scaffold."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Bundle, LearnerContext, Message, Mistake, Workspace
from evosmith_kit import (
    MutatorMenu,
    Section,
    ask_sections,
    bundle_from,
    clip,
    clip_all,
    describe_steps,
    describe_task,
    fence,
    fit_turns,
    prompt_limit,
    render,
    template,
    tools_in,
)
from evosmith_plugins.methods.recreate import editing, events
from evosmith_plugins.methods.recreate.investigation import Investigation
from evosmith_plugins.methods.recreate.scaffold import room_for_a_part

ACTIONS = ("open", "search", "run")


@frozen
class Study:
    """The full form of the optimiser. A faulty reply is sent back up to `repairs` times.

    A log of up to `short_log_chars` is shown at once. The model asks for the parts of a longer one. It sees
    the first `preview_chars` of each of the task's files, and can run code to read more.
    """

    repairs: int = field(default=2, validator=validators.ge(0))
    short_log_chars: int = field(default=6000, validator=validators.ge(0))
    preview_chars: int = field(default=2000, validator=validators.ge(0))
    prompt: Path = template(__file__, "study")
    parts_prompt: Path = template(__file__, "parts")

    async def propose(
        self, case: Investigation, menu: MutatorMenu, guidance: bool, max_steps: int, most: int | None
    ) -> Bundle | None:
        """The edits that the attempt calls for, if any, after up to `max_steps` replies that ask for evidence."""
        ctx = case.ctx
        steps_left = max_steps if case.actions else 0
        opening = [Message("user", self._opening(case, guidance, steps_left, most))]
        turns: list[Message] = []
        async with case.workspace(tools_in(ctx.library).values()) as workspace:
            while True:
                so_far = fit_turns(opening, turns, prompt_limit(ctx) * 3 // 4)
                read = partial(_read, case, menu, steps_left > 0, most)
                outcome: Section | Bundle = await ask_sections(ctx, so_far, read, 1 + self.repairs)
                if isinstance(outcome, Bundle):
                    return outcome if outcome.edits else None
                steps_left -= 1
                seen = await _evidence(case, workspace, outcome.find(*ACTIONS))
                if not steps_left:
                    seen += "\n\nYou can ask for nothing more. Now give your finding, and any edits."
                turns += [Message("assistant", outcome.text), Message("user", seen)]

    def _opening(self, case: Investigation, guidance: bool, steps_left: int, most: int | None) -> str:
        ctx, result = case.ctx, case.result
        steps, chars = result.attempt.steps, prompt_limit(ctx) // 3
        log = describe_steps(steps, chars)
        is_short = sum(len(step.input) + len(step.output) for step in steps) <= min(self.short_log_chars, chars // 2)
        return render(
            self.prompt,
            parts=editing.describe_parts(ctx, self.parts_prompt, room_for_a_part(ctx), most),
            operations=_other_operations(ctx),
            guidance=guidance,
            actions=case.actions if steps_left else [],
            max_steps=steps_left,
            scaffold=editing.describe_scaffold(ctx, result.attempt.shown),
            task=fence(clip(describe_task(result.task, self.preview_chars), chars)),
            passed=result.verdict.passed,
            grader=case.graders_output(chars // 4),
            shown=result.attempt.shown,
            log=log if case.trajectory and is_short else "",
            outline=events.outline(steps, chars // 2) if case.trajectory and not is_short else "",
            events=events.index(steps, chars // 2) if case.trajectory and not is_short else "",
        )


def _other_operations(ctx: LearnerContext) -> dict[str, str]:
    offered = {ctx.name_of(mutator): mutator.description for mutator in ctx.config.mutators}
    return {name: about for name, about in offered.items() if name not in editing.CREATING | editing.CHANGING}


async def _read(
    case: Investigation, menu: MutatorMenu, may_ask: bool, most: int | None, reply: Section
) -> Section | Bundle:
    """The reply itself if it asks for evidence, and else its finding and edits."""
    ctx, result = case.ctx, case.result
    sections = reply.find("finding", "operation", *ACTIONS, *editing.TAGS)
    finding = "\n".join(section.text for section in sections if section.tag == "finding")
    if not finding and may_ask and any(section.tag in ACTIONS for section in sections):
        return reply
    if not finding:
        raise Mistake("unreadable: the reply has no <finding>")
    copy = editing.ScaffoldCopy(ctx, room_for_a_part(ctx))
    for number, order in enumerate(section for section in sections if section.tag == "operation"):
        need = (
            f"Task: {describe_task(result.task)}\n{case.graders_output(prompt_limit(ctx) // 8)}\nFinding: {finding}\n"
        )
        need += f"Apply the operation {order.attribute('name')}: {order.text}"
        copy.edits.add(await menu.offer(ctx.fork(number), copy.edits.head, need, result.task, optional=False))
    copy.write(sections, lambda _: result.task)
    return bundle_from(result, await copy.checked(most), finding)


async def _evidence(case: Investigation, workspace: Workspace, requests: Sequence[Section]) -> str:
    steps, chars = case.result.attempt.steps, prompt_limit(case.ctx) // 2
    answers: list[str] = []
    for request in requests:
        if request.tag not in case.actions:
            answer = "This is not open to you."
        elif request.tag == "run":
            answer = fence(await case.run(workspace, request.code, chars))
        elif request.tag == "open":
            answer = events.open_steps(steps, request.text, chars)
        else:
            answer = events.search(steps, request.text, chars)
        answers.append(f"Request {len(answers) + 1}, {request.tag}:\n{answer}")
    return "\n\n".join(clip_all(answers, chars))
