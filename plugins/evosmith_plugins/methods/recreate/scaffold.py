"""The scaffold: a role and a process, which are pinned, beside tools and memory. Its seed, and its agent."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import frozen

from evosmith import AgentContext, Asset, LearnerContext, Message, Mistake, Task
from evosmith_kit import (
    React,
    Section,
    agent_room,
    ask_sections,
    ask_text,
    clip,
    describe_agent,
    describe_sandbox,
    opening_messages,
    prompt_limit,
    render,
    template,
    use_short_form,
)

log = logging.getLogger("evosmith")

PARTS = {
    "role": "who the agent is, and what it must understand about its tasks",
    "process": "the steps that the agent follows on every task",
}
MINIMAL = {"role": "You solve tasks.", "process": "Work out the answer, then submit it."}


def part(name: str, text: str) -> Asset:
    return Asset(name, name, f"The scaffold's {name}", text, pinned=True)


def room_for_a_part(ctx: LearnerContext) -> int:
    """The characters that a role, a process or a memory may have in the full form."""
    return agent_room(ctx) // 3


@frozen
class Seed:
    """The first role and process. They are minimal, unless the `optimiser` model writes them from `domain`."""

    roles: ClassVar = ("optimiser",)

    domain: str = ""
    prompt: Path = template(__file__, "seed")
    full_prompt: Path = template(__file__, "first_scaffold")

    async def assets(self, ctx: LearnerContext) -> list[Asset]:
        ctx = ctx.fork(role="optimiser")
        if self.domain and not use_short_form(ctx, self.prompt):
            return await self._both(ctx)
        return [part(name, await self._text(ctx, name)) for name in PARTS]

    async def _both(self, ctx: LearnerContext) -> list[Asset]:
        most = room_for_a_part(ctx)

        def read(reply: Section) -> list[Asset]:
            texts = {section.tag: section.unfenced for section in reply.find(*PARTS)}
            for name in PARTS:
                if not 0 < len(texts.get(name, "")) <= most:
                    raise Mistake(f"there must be a <{name}> of 1 to {most} characters")
            return [part(name, texts[name]) for name in PARTS]

        domain = clip(self.domain, 2 * prompt_limit(ctx))
        prompt = render(self.full_prompt, domain=domain, agent=describe_agent(ctx), max_chars=most)
        try:
            return await ask_sections(ctx, prompt, read)
        except Mistake as mistake:
            log.warning("The scaffold could not be written from the domain, and is the minimal one: %s", mistake)
            return [part(name, text) for name, text in MINIMAL.items()]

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
