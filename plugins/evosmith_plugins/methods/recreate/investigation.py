"""The optimiser as an agent: it starts from an overview, and asks for more evidence one piece at a time."""

import json
from pathlib import Path

from attrs import evolve, frozen

from evosmith import LearnerContext, Message, Mistake, Result, Workspace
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

    async def findings(self, max_steps: int, most: int) -> tuple[list[str], str]:
        """What the optimiser concludes, and an extract of what it saw."""
        ctx, attempt = self.ctx, self.result.attempt
        grader = self._graders_output() if self.grader_output else ""
        actions = []
        if self.trajectory:
            actions += ["open", "search"]
        if self.environment:
            actions.append("run")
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
        ctx = self.ctx
        attempt, task = self.result.attempt, self.result.task
        tools = [ctx.library[name] for name in attempt.called if name in ctx.library]
        turns: list[Message] = []
        async with ctx.workspace(evolve(task, files=task.files | attempt.files), tools) as workspace:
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
            ran = await workspace.run(await ask_code(self.ctx, [*so_far, order]))
        except Mistake as mistake:
            return str(mistake)
        return clip("\n".join(filter(None, [ran.output, ran.answer, ran.error])), self._chars) or "It printed nothing."

    def _graders_output(self) -> str:
        verdict = self.result.verdict
        chars = self._chars // 4
        lines = [
            f"Score: {verdict.score:g}. {clip(verdict.critique, chars)}",
            f"Its answer: {clip(self.result.attempt.answer or '(none)', chars)}",
        ]
        if expected := self.ctx.reference(self.result.task):
            lines.append(f"The right answer: {clip(expected, chars)}")
        return "\n".join(lines)

    @property
    def _chars(self) -> int:
        return min(prompt_limit(self.ctx) // 2, 12_000)

    def _fitted(self, start: list[Message], turns: list[Message]) -> list[Message]:
        return fit_turns(start, turns, prompt_limit(self.ctx) - 300)
