"""The evidence on one attempt, and the short form of the optimiser, which asks for it one piece at a time."""

import json
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve, frozen

from evosmith import Asset, LearnerContext, Message, Mistake, Result, Workspace
from evosmith_kit import ask_code, ask_for, clip, fit_turns, prompt_limit, render
from evosmith_plugins.methods.recreate import events


@frozen
class Action:
    action: str
    argument: str | int


@frozen
class Findings:
    finding: str  # Apart from the rest, because small models leave a list empty.
    other_findings: list[str]


def graders_output(ctx: LearnerContext, result: Result, chars: int) -> str:
    """The verdict, the answer and the reference, each in `chars` characters."""
    lines = [
        f"Score: {result.verdict.score:g}. {clip(result.verdict.critique, chars)}",
        f"Its answer: {clip(result.attempt.answer or '(none)', chars)}",
    ]
    if expected := ctx.reference(result.task):
        lines.append(f"The right answer: {clip(expected, chars)}")
    return "\n".join(lines)


@frozen
class Investigation:
    """One attempt under study, and which evidence the optimiser may have."""

    ctx: LearnerContext
    result: Result
    trajectory: bool
    environment: bool
    grader_output: bool
    prompt: Path
    followup: Path

    @property
    def actions(self) -> list[str]:
        actions = []
        if self.trajectory:
            actions += ["open", "search"]
        if self.environment:
            actions.append("run")
        return actions

    def graders_output(self, chars: int) -> str:
        return graders_output(self.ctx, self.result, chars) if self.grader_output else ""

    def workspace(self, tools: Iterable[Asset]) -> Workspace:
        """A sandbox with the task's files as the agent left them."""
        attempt, task = self.result.attempt, self.result.task
        return self.ctx.workspace(evolve(task, files=task.files | attempt.files), tools)

    async def run(self, workspace: Workspace, code: str, chars: int) -> str:
        ran = await workspace.run(code)
        return clip("\n".join(filter(None, [ran.output, ran.answer, ran.error])), chars) or "It printed nothing."

    async def findings(self, max_steps: int, most: int) -> tuple[list[str], str]:
        """What the optimiser concludes, and an extract of what it saw."""
        ctx, attempt = self.ctx, self.result.attempt
        grader, actions = self.graders_output(self._chars // 4), self.actions
        opening = render(
            self.prompt,
            scaffold=[(asset.name, clip(asset.text, prompt_limit(ctx) // 6)) for asset in ctx.library.pinned],
            task=clip(self.result.task.transcript, prompt_limit(ctx) // 3),
            passed=self.result.verdict.passed,
            steps=len(attempt.steps),
            grader=grader,
            events=events.index(attempt.steps, self._chars) if self.trajectory else "",
            actions=actions,
        )
        start = [Message("user", opening)]
        turns = await self._explore(start, actions, max_steps if actions else 0)
        *earlier, last = self._fitted(start, turns)
        closing = render(self.followup, stage="conclude", text=last.content, most=most)
        found = await ask_for(ctx, Findings, [*earlier, Message("user", closing)])
        texts = (text.strip() for text in (found.finding, *found.other_findings))
        seen = clip("\n".join(turn.content for turn in turns[1::2]), prompt_limit(ctx) // 3)
        return list(dict.fromkeys(clip(text, 500) for text in texts if text))[:most], f"{seen}\n{grader}".strip()

    async def _explore(self, start: list[Message], actions: list[str], max_steps: int) -> list[Message]:
        """It stops when it says so, repeats itself, or cannot be understood."""
        ctx, attempt = self.ctx, self.result.attempt
        tools = [ctx.library[name] for name in attempt.called if name in ctx.library]
        turns: list[Message] = []
        async with self.workspace(tools) as workspace:
            for _ in range(max_steps):
                so_far = self._fitted(start, turns)
                try:
                    chosen = await ask_for(ctx, Action, so_far, among={"action": [*actions, "finish"]})
                except Mistake:
                    break
                argument = clip(str(chosen.argument), 500)
                move = Message("assistant", json.dumps({"action": chosen.action, "argument": argument}))
                if chosen.action == "finish" or move in turns:
                    break
                if chosen.action == "run":
                    seen = await self._run(workspace, argument, [*so_far, move])
                else:
                    view = events.open_step if chosen.action == "open" else events.search
                    seen = view(attempt.steps, argument, self._chars)
                turns += [move, Message("user", seen)]
        return turns

    async def _run(self, workspace: Workspace, aim: str, so_far: list[Message]) -> str:
        order = Message("user", render(self.followup, stage="run", text=aim, most=0))
        try:
            return await self.run(workspace, await ask_code(self.ctx, [*so_far, order]), self._chars)
        except Mistake as mistake:
            return str(mistake)

    @property
    def _chars(self) -> int:
        return min(prompt_limit(self.ctx) // 2, 12_000)

    def _fitted(self, start: list[Message], turns: list[Message]) -> list[Message]:
        return fit_turns(start, turns, prompt_limit(self.ctx) - 300)
