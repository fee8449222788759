"""The optimiser as an agent: it asks for the evidence that it wants, one piece at a time."""

import json
from pathlib import Path

from attrs import evolve, frozen

from evosmith import Context, Message, Mistake, Result, Workspace
from evosmith_plugins.dialogue import ask_code, ask_for, clip, fit, render, room
from evosmith_plugins.recreate import events

FINISH = "finish"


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
    """One attempt under study. `actions` are those that the optimiser is allowed."""

    ctx: Context
    result: Result
    actions: tuple[str, ...]
    prompt: Path
    followup: Path

    async def findings(self, max_steps: int, most: int) -> tuple[list[str], str]:
        """What the optimiser concludes, and the end of what it saw."""
        ctx, attempt, task = self.ctx, self.result.attempt, self.result.task
        opening = render(
            self.prompt,
            scaffold=[(asset.name, clip(asset.text, room(ctx) // 5)) for asset in ctx.library.pinned],
            task=clip(task.prompt, room(ctx) // 2),
            passed=self.result.verdict.passed,
            steps=len(attempt.steps),
            actions=self.actions,
        )
        start, turns = [Message("user", opening)], list[Message]()
        seen: dict[tuple[str, str], str] = {}
        tools = [ctx.library[name] for name in attempt.called if name in ctx.library]
        async with ctx.workspace(evolve(task, files=task.files | attempt.files), tools) as workspace:
            for _ in range(max_steps if self.actions else 0):
                # It has to look at something before it may finish.
                among = {"action": [*self.actions, *[FINISH] * bool(seen)]}
                try:
                    chosen = await ask_for(ctx, Action, self._fitted(start, turns), among=among)
                except Mistake:
                    break
                move = chosen.action, "" if chosen.action in ("events", "grader") else clip(str(chosen.argument), 500)
                if chosen.action == FINISH or move in seen:
                    break
                seen[move] = await self._observe(workspace, *move, self._fitted(start, turns))
                said = render(self.followup, stage="observed", text=seen[move], most=most)
                turns += [
                    Message("assistant", json.dumps({"action": move[0], "argument": move[1]})),
                    Message("user", said),
                ]
        *earlier, last = self._fitted(start, turns)
        closing = render(self.followup, stage="conclude", text=last.content, most=most)
        found = await ask_for(ctx, Findings, [*earlier, Message("user", closing)])
        texts = (text.strip() for text in (found.finding, *found.other_findings))
        findings = list(dict.fromkeys(clip(text, 500) for text in texts if text))
        return findings[:most], clip("\n".join(seen.values()), room(ctx) // 3)

    async def _observe(self, workspace: Workspace, action: str, argument: str, so_far: list[Message]) -> str:
        steps, chars = self.result.attempt.steps, min(room(self.ctx) // 2, 12_000)
        match action:
            case "events":
                return events.index(steps, chars)
            case "search":
                return events.search(steps, argument, chars)
            case "open":
                return events.opened(steps, argument, chars)
            case "grader":
                return self._graders_output(chars // 3)
        order = render(self.followup, stage="run", text=argument, most=0)
        try:
            ran = await workspace.run(
                await ask_code(self.ctx, [*so_far, Message("assistant", "run"), Message("user", order)])
            )
        except Mistake as mistake:
            return str(mistake)
        return clip("\n".join(filter(None, [ran.output, ran.answer, ran.error])), chars) or "It printed nothing."

    def _graders_output(self, chars: int) -> str:
        verdict, answer, expected = (
            self.result.verdict,
            self.result.attempt.answer,
            self.ctx.reference(self.result.task),
        )
        lines = [
            f"Score: {verdict.score:g}. {clip(verdict.critique, chars)}",
            f"Given: {clip(answer or 'nothing', chars)}",
        ]
        return "\n".join(lines + [f"Expected: {clip(expected or '', chars)}"] * bool(expected))

    def _fitted(self, start: list[Message], turns: list[Message]) -> list[Message]:
        return fit(start, turns, room(self.ctx) - 300)
