"""The skill-guided agent."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from evosmith import AgentContext, Asset, Message, Task
from evosmith_kit import React, describe_sandbox, opening_messages, prompt_limit, render, template


@frozen
class Guided(React):
    """`react`, told to follow the workflow of whichever of its skills fits the task."""

    skills_prompt: Path = template(__file__, "skills")

    def opening(self, ctx: AgentContext, task: Task, assets: Sequence[Asset]) -> list[Message]:
        skills = [asset for asset in assets if asset.kind == "skill"]
        instructions = render(self.prompt, sandbox=describe_sandbox(ctx, task))
        if skills:
            instructions += "\n\n" + render(self.skills_prompt, skills=skills)
        rest = [asset for asset in assets if asset.kind != "skill"]
        return opening_messages(instructions, rest, task, prompt_limit(ctx) * 2 // 3)
