"""How a learner changes tools: the model chooses among exactly the configured mutators, and fills in a request."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, fields, frozen

from evosmith import Edit, LearnerContext, Library, Mistake, Mutator, Task, settle
from evosmith_kit.dialogue.asking import ask_choice, ask_for
from evosmith_kit.dialogue.fitting import clip, prompt_limit
from evosmith_kit.dialogue.templates import render, template
from evosmith_kit.learning.proposals import with_cue
from evosmith_kit.tooling.checks import check_edits
from evosmith_kit.tooling.tools import tools_in
from evosmith_kit.tooling.writer import ToolWriter

NOTHING = "nothing"
MOST_TOOLS = 12


@frozen
class MutatorMenu:
    """Offers a config's mutators to the model. As a learner's option, it lets a config replace the two prompts.

    `writer` writes a new tool's example. Each mutator has a writer of its own for the tool and its tests.
    """

    writer: ToolWriter = ToolWriter()
    choice_prompt: Path = template(__file__, "choice")
    request_prompt: Path = template(__file__, "request")

    async def offer(
        self, ctx: LearnerContext, library: Library, evidence: str, task: Task, optional: bool = True
    ) -> list[Edit]:
        """Has the model choose a mutator in answer to `evidence` from `task`, and returns its edits to `library`.

        They have passed `check_edits`, and a new tool has a cue and, if the model can write one, an example. There
        are none if the model declines, which it may if `optional`. Raises `Mistake` if the operation fails.
        """
        if not ctx.config.mutators:
            return []
        ctx = ctx.fork("offer", library=library, brief=clip(evidence, prompt_limit(ctx)))
        tools = await _relevant_tools(ctx, evidence, task)
        mutators = {ctx.name_of(mutator): mutator for mutator in ctx.config.mutators}
        name = await self._choose(ctx, mutators, tools, optional)
        if name == NOTHING:
            return []
        request = await self._request(ctx, name, mutators[name], tools, task)
        try:
            edits = await settle(mutators[name].mutate(ctx, library, request))
            edits = [_labelled(edit, name, task) for edit in edits]
            changed = await check_edits(ctx, library, edits)
        except Mistake as mistake:
            raise Mistake(f"{name}: {mistake}") from None
        return [await self._with_example(ctx, changed, edit, task) for edit in edits]

    async def _choose(
        self, ctx: LearnerContext, mutators: Mapping[str, Mutator], tools: list[str], optional: bool
    ) -> str:
        """The name of a mutator, or `NOTHING`. One that works on a tool cannot be chosen while there is none."""
        choices = [name for name, mutator in mutators.items() if tools or not _tool_fields(mutator)]
        if not choices:
            return NOTHING
        if optional:
            choices.append(NOTHING)
        elif len(mutators) == 1:
            return choices[0]
        prompt = render(
            self.choice_prompt,
            evidence=ctx.brief,
            tools=_describe_tools(ctx, tools),
            operations={name: mutator.description for name, mutator in mutators.items()},
            optional=optional,
        )
        return await ask_choice(ctx, "operation", choices, prompt)

    async def _request(self, ctx: LearnerContext, name: str, mutator: Mutator, tools: list[str], task: Task) -> object:
        prompt = render(
            self.request_prompt,
            evidence=ctx.brief,
            tools=_describe_tools(ctx, tools),
            operation=name,
            description=mutator.description,
            task=clip(task.transcript, 300),
        )
        return await ask_for(ctx, mutator.request, prompt, among=dict.fromkeys(_tool_fields(mutator), tools))

    async def _with_example(self, ctx: LearnerContext, library: Library, edit: Edit, task: Task) -> Edit:
        if edit.asset and edit.asset.code and edit.replaces is None and not edit.asset.examples:
            return evolve(edit, asset=await self.writer.with_example(ctx, library, edit.asset, task))
        return edit


async def _relevant_tools(ctx: LearnerContext, evidence: str, task: Task) -> list[str]:
    """The names of the tools that the evidence mentions, then of those nearest to the task, then of any."""
    tools = tools_in(ctx.library)
    if not tools:
        return []
    hits = await ctx.search(task.query, sorted({tool.kind for tool in tools.values()}), MOST_TOOLS)
    mentioned = [name for name in tools if name in evidence]
    nearest = [hit.asset.name for hit in hits if hit.asset.code]
    return list(dict.fromkeys([*mentioned, *nearest, *tools]))[:MOST_TOOLS]


def _describe_tools(ctx: LearnerContext, names: list[str]) -> list[str]:
    return [clip(ctx.library[name].text or name, prompt_limit(ctx) // 25) for name in names]


def _tool_fields(mutator: Mutator) -> Sequence[str]:
    """A request's field names one of the library's tools if it is called `tool`, or ends in `_tool`."""
    return [field.name for field in fields(mutator.request) if field.name == "tool" or field.name.endswith("_tool")]


def _labelled(edit: Edit, operation: str, task: Task) -> Edit:
    """The edit with a reason and, if it adds an asset, a cue, where its mutator gave none."""
    if edit.asset and edit.replaces is None and not edit.asset.cue:
        edit = evolve(edit, asset=with_cue(edit.asset, task))
    return evolve(edit, why=edit.why or operation)
