"""The scaffold: a role and a process, which are pinned, beside tools and memory. Its seed, and its agent."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import frozen

from evosmith import AgentContext, Asset, LearnerContext, Message, Mistake, Task
from evosmith_kit import React, ask_text, clip, describe_sandbox, opening_messages, prompt_limit, render, template

log = logging.getLogger("evosmith")

PARTS = {
    "role": "who the agent is, and what it must understand about its tasks",
    "process": "the steps that the agent follows on every task",
}
MINIMAL = {"role": "You solve tasks.", "process": "Work out the answer, then submit it."}


def part(name: str, text: str) -> Asset:
    return Asset(name, name, f"The scaffold's {name}", text, pinned=True)


@frozen
class Seed:
    """The first role and process. They are minimal, unless the `optimiser` model writes them from `domain`."""

    roles: ClassVar = ("optimiser",)

    domain: str = ""
    prompt: Path = template(__file__, "seed")

    async def assets(self, ctx: LearnerContext) -> list[Asset]:
        ctx = ctx.fork(role="optimiser")
        return [part(name, await self._text(ctx, name)) for name in PARTS]

    async def _text(self, ctx: LearnerContext, name: str) -> str:
        if not self.domain:
            return MINIMAL[name]
        prompt = render(self.prompt, domain=clip(self.domain, 2 * prompt_limit(ctx)), part=name, meaning=PARTS[name])
        try:
            return clip(await ask_text(ctx, "instructions", prompt), prompt_limit(ctx, "agent") // 3)
        except Mistake as mistake:
            log.warning("The %s could not be written from the domain, and is the minimal one: %s", name, mistake)
            return MINIMAL[name]


@frozen
class Scaffolded(React):
    """`react`, with the role before its instructions and the process after them."""

    scaffold_prompt: Path = template(__file__, "scaffold")

    def opening(self, ctx: AgentContext, task: Task, assets: Sequence[Asset]) -> list[Message]:
        parts = {asset.kind: asset.text for asset in assets if asset.kind in PARTS}
        protocol = render(self.prompt, sandbox=describe_sandbox(ctx, task))
        instructions = render(
            self.scaffold_prompt, role=parts.get("role"), protocol=protocol, process=parts.get("process")
        )
        rest = [asset for asset in assets if asset.kind not in PARTS]
        return opening_messages(instructions, rest, task, prompt_limit(ctx) * 2 // 3)
