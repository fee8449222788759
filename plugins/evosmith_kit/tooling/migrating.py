"""Has the model update whatever calls a tool that has changed."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit.dialogue.asking import ask_code, ask_text
from evosmith_kit.dialogue.fitting import clip, prompt_limit
from evosmith_kit.dialogue.sections import Section, ask_sections
from evosmith_kit.dialogue.templates import render, use_short_form
from evosmith_kit.learning.evidence import fence
from evosmith_kit.tooling.authored import module_in
from evosmith_kit.tooling.briefs import describe_tools, render_in_full
from evosmith_kit.tooling.making import make_tool
from evosmith_kit.tooling.tools import mentions, revised


@frozen
class Migration:
    """A move from the tool `old` to its `successors`. `change` tells the model what is new."""

    old: Asset
    successors: Sequence[Asset]
    change: str
    prompt: Path
    full_prompt: Path

    async def edits(self, ctx: LearnerContext, library: Library) -> list[Edit]:
        """Edits that move every asset that uses the old tool."""
        known = Library.of([*library, *self.successors])
        edits = []
        for caller in library:
            if self.old.name not in caller.uses:
                continue
            try:
                moved = await self.of(ctx.fork(caller.name), known, caller)
            except Mistake as mistake:
                raise Mistake(f"it breaks its caller {caller.name}, which could not be migrated: {mistake}") from None
            if moved != caller:
                edits.append(library.put(moved, f"{self.old.name} changed"))
        return edits

    async def of(self, ctx: LearnerContext, library: Library, caller: Asset) -> Asset:
        """`caller`, with its code, examples and text moved."""
        old, names = self.old.name, [tool.name for tool in self.successors]
        examples = tuple([evolve(example, code=await self._code(ctx, example.code)) for example in caller.examples])
        if caller.name in names:
            return evolve(caller, examples=examples)
        others = [name for name in caller.uses if name not in (old, caller.name)]
        moved = evolve(caller, examples=examples, uses=tuple(dict.fromkeys([*others, *names])))
        if caller.code:
            code = await self._code(ctx, caller.code, caller.name)
            updated = make_tool(code, library, caller.name, caller.description, whole_docstring="\n" in caller.text)
            shown = [name for name in moved.uses if any(mentions(example.code, name) for example in examples)]
            return evolve(revised(moved, updated), uses=tuple(sorted({*updated.uses, *shown})))
        if mentions(caller.text, old):
            moved = evolve(moved, text=await self._text(ctx, caller.text))
        if old not in names and mentions(moved.text, old):
            raise Mistake(f"it still names {old}")
        return moved

    async def _code(self, ctx: LearnerContext, code: str, tool: str | None = None) -> str:
        if not mentions(code, self.old.name):
            return code
        if use_short_form(ctx, self.prompt):
            shown = clip(code, 2 * prompt_limit(ctx))
            return await ask_code(ctx, render(self.prompt, change=self.change, code=shown, text=""))
        prompt = self._in_full(ctx, code=fence(code, "python"), text="")
        return module_in(await ctx.ask(prompt), tool) if tool else await ask_code(ctx, prompt)

    async def _text(self, ctx: LearnerContext, text: str) -> str:
        if use_short_form(ctx, self.prompt):
            shown = clip(text, 2 * prompt_limit(ctx))
            return await ask_text(ctx, "instructions", render(self.prompt, change=self.change, code="", text=shown))
        return await ask_sections(ctx, self._in_full(ctx, code="", text=text), _instructions)

    def _in_full(self, ctx: LearnerContext, code: str, text: str) -> str:
        before, *after = describe_tools(ctx, [self.old, *self.successors], prompt_limit(ctx))
        return render_in_full(
            ctx, self.full_prompt, before=before, after=after, change=self.change, code=code, text=text
        )


def _instructions(reply: Section) -> str:
    found = reply.find("instructions")
    if not found or not found[-1].text:
        raise Mistake("unreadable: the reply held no <instructions>")
    return found[-1].text
