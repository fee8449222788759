"""Edits to a scaffold as a strong model writes them: whole parts in tagged sections, checked before they count."""

from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import define, evolve, field

from evosmith import Asset, Edit, LearnerContext, Library, Mistake, Task
from evosmith_kit import (
    PendingEdits,
    Section,
    ToolCode,
    check_edits,
    check_not_memorised,
    describe_agent,
    describe_assets,
    identifier,
    make_tool,
    prompt_limit,
    render,
    use_short_form,
    with_cue,
)
from evosmith_plugins.methods.recreate.scaffold import PARTS, part

TAGS = (*PARTS, "tool", "tests", "memory", "remove")
CREATING, CHANGING = {"create"}, {"edit", "rewrite"}  # The mutators whose work the model does in its own reply.


def describe_scaffold(ctx: LearnerContext, shown: Sequence[str]) -> str:
    """All of the scaffold. If there is no room, the role, the process and what the agent was `shown` come first."""
    assets = sorted(ctx.library, key=lambda asset: (asset.kind != "role", not asset.pinned, asset.name not in shown))
    return describe_assets(assets, prompt_limit(ctx) * 2 // 3) or "It is empty."


def describe_parts(ctx: LearnerContext, prompt: Path, max_chars: int, most: int | None, pinned: bool = True) -> str:
    """What the agent is, and how each part of its scaffold is written. `pinned` offers the role and the process."""
    mutators = set(map(ctx.name_of, ctx.config.mutators))
    return render(
        prompt,
        agent=describe_agent(ctx),
        pinned=pinned,
        creates=bool(mutators & CREATING),
        changes=bool(mutators & CHANGING),
        max_chars=max_chars,
        most=most,
        locked=[asset.name for asset in ctx.library if ctx.config.locks(asset.name)],
    )


@define
class ScaffoldCopy:
    """A copy of `ctx.library` under edit. Its methods raise `Mistake`, in words from which the model can mend it."""

    ctx: LearnerContext
    max_chars: int
    edits: PendingEdits = field(init=False)

    def __attrs_post_init__(self) -> None:
        self.edits = PendingEdits(self.ctx.library)

    def write(self, sections: Sequence[Section], made_for: Callable[[Section], Task]) -> None:
        """Applies those of `sections` that edit. `made_for` gives a task on which a new asset is to be retrieved."""
        tests = {section.attribute("tool"): section.code for section in sections if section.tag == "tests"}
        for section in sections:
            if section.tag in PARTS:
                self._put(evolve(self._head.get(section.tag) or part(section.tag, ""), text=self._prose(section)))
            elif section.tag == "memory":
                self._put(self._memory(section, made_for(section)))
            elif section.tag == "tool":
                self._put(self._tool(section, tests.pop(section.attribute("name"), ""), made_for(section)))
        for name, test in tests.items():
            if name not in self._head or not self._head[name].code:
                raise Mistake(f"there are tests of {name}, and no tool of that name")
            self._put(evolve(self._head[name], tests=(test,)))
        self.edits.add([self._removal(section) for section in sections if section.tag == "remove"])

    async def checked(self, most: int | None) -> tuple[Edit, ...]:
        """The whole change, once its tools have passed their tests. At `most` so many tools and memories change."""
        edits = self.edits.net
        if locked := [edit.name for edit in edits if edit.replaces and self.ctx.config.locks(edit.name)]:
            raise Mistake(f"{locked[0]} is locked, and must stay as it is")
        count = sum(not (edit.asset and edit.asset.pinned) for edit in edits)
        if most is not None and count > most:
            raise Mistake(f"it changes {count} tools and memories, and {most} are allowed")
        if edits:
            check_not_memorised(self.ctx, [edit.asset for edit in edits if edit.asset])
            await check_edits(self.ctx, self.ctx.library, edits)
        return edits

    @property
    def _head(self) -> Library:
        return self.edits.head

    def _put(self, asset: Asset) -> None:
        if asset != self._head.get(asset.name):
            self.edits.add([self._head.put(asset)])

    def _prose(self, section: Section) -> str:
        text = section.unfenced
        if not 0 < len(text) <= self.max_chars:
            raise Mistake(f"a {section.tag} has {len(text)} characters, and 1 to {self.max_chars} are allowed")
        return text

    def _memory(self, section: Section, task: Task) -> Asset:
        name, text = section.attribute("name"), self._prose(section)
        if name not in self._head and not name.startswith("memory-"):
            name = f"memory-{identifier(name).replace('_', '-')}"
        old = self._head.get(name)
        if old and old.code:
            raise Mistake(f"{name} is a tool, so the memory needs another name")
        about = section.attributes.get("when") or text
        if old:
            return evolve(old, text=text, description=about)
        return with_cue(Asset("memory", name, about, text), task)

    def _tool(self, section: Section, test: str, task: Task) -> Asset:
        name = section.attribute("name")
        old = self.ctx.library.get(name)
        if not set(map(self.ctx.name_of, self.ctx.config.mutators)) & (CHANGING if old else CREATING):
            raise Mistake(f"this run's mutators do not allow a tool to be {'rewritten' if old else 'added'}")
        if not (old.code if old else name == identifier(name)):
            raise Mistake(f"{name} cannot be a tool's name. Choose a free one, in lower case with underscores")
        reads_much = not use_short_form(self.ctx, role="agent")
        new = make_tool(section.code, self._head, name, whole_docstring=reads_much)
        if not (test or (old and old.tests)):
            raise Mistake(f'{name} has no tests. Add <tests tool="{name}">')
        if old is None:
            return with_cue(evolve(new, tests=(test,)), task)
        # An example was graded as right, so it binds the new code for as long as its call still fits.
        examples = old.examples if ToolCode(old).parameters == ToolCode(new).parameters else ()
        changed = evolve(old, description=new.description, text=new.text, code=new.code, uses=new.uses)
        return evolve(changed, tests=(test,) if test else old.tests, examples=examples, data=old.data | new.data)

    def _removal(self, section: Section) -> Edit:
        name = section.attribute("name")
        if name not in self._head or name in PARTS:
            raise Mistake(f"there is no tool or memory named {name} to remove")
        return self._head.remove(name, section.text)
