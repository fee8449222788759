"""How a learner changes tools: the model chooses among exactly the configured mutators, and fills in a request."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, fields, frozen

from evosmith import Config, ConfigError, Context, Edit, Library, Mistake, Mutator, Task, settle
from evosmith_kit.dialogue.fitting import clip, prompt_limit
from evosmith_kit.dialogue.replies import ask_choice, ask_for
from evosmith_kit.dialogue.templates import render, template
from evosmith_kit.tooling.checks import check_edits
from evosmith_kit.tooling.growth import with_cue
from evosmith_kit.tooling.tools import tools_in
from evosmith_kit.tooling.writing import ToolWriter

NOTHING = "nothing"
MOST_TOOLS = 12


@frozen
class MutatorMenu:
    """The prompts that offer the mutators, and the writer of a new tool's example."""

    writer: ToolWriter = ToolWriter()
    choice_prompt: Path = template(__file__, "choice")
    request_prompt: Path = template(__file__, "request")

    async def offer(
        self, ctx: Context, library: Library, evidence: str, task: Task, optional: bool = True
    ) -> list[Edit]:
        """Checked edits to `library`, in answer to `evidence` from `task`. There are none if the model declines."""
        if not ctx.config.mutators:
            return []
        ctx = ctx.fork("offer", library=library, brief=clip(evidence, prompt_limit(ctx)))
        tools = await self._tools(ctx, evidence, task)
        mutators = {ctx.name_of(mutator): mutator for mutator in ctx.config.mutators}
        possible = [name for name, mutator in mutators.items() if tools or not _tool_fields(mutator)]
        if not possible:
            return []
        shown = {
            "evidence": ctx.brief,
            "tools": [clip(library[name].text or name, prompt_limit(ctx) // 25) for name in tools],
        }
        described = {name: mutator.description for name, mutator in mutators.items()}
        name = possible[0]
        if optional or len(mutators) > 1:
            prompt = render(self.choice_prompt, **shown, operations=described, optional=optional)
            name = await ask_choice(ctx, "operation", possible + [NOTHING] * optional, prompt)
        if name == NOTHING:
            return []
        mutator = mutators[name]
        prompt = render(
            self.request_prompt, **shown, operation=name, description=described[name], task=clip(task.prompt, 300)
        )
        request: object = await ask_for(ctx, mutator.request, prompt, among=dict.fromkeys(_tool_fields(mutator), tools))
        try:
            edits = [_placed(edit, name, task) for edit in await settle(mutator.mutate(ctx, library, request))]
            changed = await check_edits(ctx, library, edits)
        except Mistake as mistake:
            raise Mistake(f"{name}: {mistake}") from None
        for place, edit in enumerate(edits):
            if edit.asset and edit.asset.code and edit.replaces is None and not edit.asset.examples:
                edits[place] = evolve(edit, asset=await self.writer.with_example(ctx, changed, edit.asset, task))
        return edits

    async def _tools(self, ctx: Context, evidence: str, task: Task) -> list[str]:
        """Those that the evidence names, then those nearest to the task, then any."""
        tools = tools_in(ctx.library).values()
        near = await ctx.search(task.prompt, sorted({tool.kind for tool in tools}), MOST_TOOLS) if tools else ()
        ranked = [*(t for t in tools if t.name in evidence), *(hit.asset for hit in near if hit.asset.code), *tools]
        return list(dict.fromkeys(tool.name for tool in ranked))[:MOST_TOOLS]


def require_mutators(config: Config, learner: str) -> None:
    if not config.mutators:
        raise ConfigError(
            f"mutators: the learner {learner} works only through mutators, and there are none. "
            'Add some, as in mutators = ["create"], or remove the learner.'
        )


def _tool_fields(mutator: Mutator) -> Sequence[str]:
    """A request's field names one of the library's tools if it is called `tool`, or ends in `_tool`."""
    return [field.name for field in fields(mutator.request) if f"_{field.name}".endswith("_tool")]


def _placed(edit: Edit, operation: str, task: Task) -> Edit:
    asset = with_cue(edit.asset, task) if edit.asset and edit.replaces is None and not edit.asset.cue else edit.asset
    return evolve(edit, asset=asset, why=edit.why or operation)
