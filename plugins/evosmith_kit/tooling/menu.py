"""How a learner changes tools: the model chooses among exactly the configured mutators, and fills in a request."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, field, fields, frozen, validators

from evosmith import Edit, LearnerContext, Library, Mistake, Mutator, Task, settle
from evosmith_kit.dialogue.asking import ask_choice, ask_for
from evosmith_kit.dialogue.fitting import clip, prompt_limit
from evosmith_kit.dialogue.limits import unless_default
from evosmith_kit.dialogue.templates import render, template, use_short_form
from evosmith_kit.learning.evidence import describe_agent
from evosmith_kit.learning.proposals import with_cue
from evosmith_kit.tooling.briefs import describe_tools, render_in_full
from evosmith_kit.tooling.checks import check_edits
from evosmith_kit.tooling.tools import tools_in
from evosmith_kit.tooling.writer import ToolWriter

NOTHING = "nothing"
FULL_TOOLS = 40


@frozen
class Choice:
    diagnosis: str
    operation: str


@frozen
class MutatorMenu:
    """Offers a config's mutators to the model. As a learner's option, it lets a config replace the prompts.

    The model is shown up to `tools` of the library's tools. The full form shows their code, and 40 unless that is set.
    `writer` writes a new tool's example. Each mutator has a writer of its own for the tool and its tests.
    """

    writer: ToolWriter = ToolWriter()
    choice_prompt: Path = template(__file__, "choice")
    request_prompt: Path = template(__file__, "request")
    tools: int = field(default=12, validator=validators.ge(2))
    full_choice_prompt: Path = template(__file__, "full_choice")
    full_request_prompt: Path = template(__file__, "full_request")

    async def offer(
        self, ctx: LearnerContext, library: Library, evidence: str, task: Task, optional: bool = True
    ) -> list[Edit]:
        """Has the model choose a mutator in answer to `evidence` from `task`, and returns its edits to `library`.

        They have passed `check_edits`, and a new tool has a cue and, if the model can write one, an example. There
        are none if the model declines, which it may if `optional`. Raises `Mistake` if the operation fails.
        """
        if not ctx.config.mutators:
            return []
        ctx = ctx.fork("offer", library=library, brief=evidence, brief_task=task)
        is_short = use_short_form(ctx, self.choice_prompt, self.request_prompt)
        most = self.tools if is_short else unless_default(self, "tools", FULL_TOOLS)
        tools = await _relevant_tools(ctx, evidence, task, most)
        mutators = {ctx.name_of(each): each for each in ctx.config.mutators if _applies(ctx, each, tools)}
        if not mutators:
            return []
        if optional or len(mutators) > 1:
            choose = self._choose_in_short if is_short else self._choose_in_full
            choice = await choose(ctx, mutators, tools, optional)
        else:
            choice = Choice("", *mutators)
        name = choice.operation
        if name == NOTHING:
            return []
        if choice.diagnosis:
            ctx = ctx.fork(brief=f"{evidence}\n\nWhy the operation `{name}` was chosen: {choice.diagnosis}")
        prompt = self._request_prompt(ctx, name, mutators[name], tools, task, is_short)
        among = dict.fromkeys(_tool_fields(mutators[name]), tools)
        request: object = await ask_for(ctx, mutators[name].request, prompt, among=among)
        try:
            edits = await settle(mutators[name].mutate(ctx, library, request))
            edits = [_labelled(library, edit, name, task) for edit in edits]
            changed = await check_edits(ctx, library, edits)
        except Mistake as mistake:
            raise Mistake(f"{name}: {mistake}") from None
        return [await self._with_example(ctx, changed, edit, task) for edit in edits]

    async def _choose_in_short(
        self, ctx: LearnerContext, mutators: Mapping[str, Mutator], tools: list[str], optional: bool
    ) -> Choice:
        prompt = render(
            self.choice_prompt,
            evidence=clip(ctx.brief, prompt_limit(ctx)),
            tools=_list_tools(ctx, tools),
            operations={name: mutator.description for name, mutator in mutators.items()},
            optional=optional,
        )
        return Choice("", await ask_choice(ctx, "operation", [*mutators, NOTHING] if optional else [*mutators], prompt))

    async def _choose_in_full(
        self, ctx: LearnerContext, mutators: Mapping[str, Mutator], tools: list[str], optional: bool
    ) -> Choice:
        prompt = render_in_full(
            ctx,
            self.full_choice_prompt,
            agent=describe_agent(ctx),
            tools=describe_tools(ctx, [ctx.library[name] for name in tools], prompt_limit(ctx)),
            more=len(tools_in(ctx.library)) - len(tools),
            operations={name: f"{each.description} {_rule(each)}".strip() for name, each in mutators.items()},
            optional=optional,
        )
        return await ask_for(
            ctx, Choice, prompt, among={"operation": [*mutators, NOTHING] if optional else [*mutators]}
        )

    def _request_prompt(
        self, ctx: LearnerContext, name: str, mutator: Mutator, tools: list[str], task: Task, is_short: bool
    ) -> str:
        if is_short:
            return render(
                self.request_prompt,
                evidence=clip(ctx.brief, prompt_limit(ctx)),
                tools=_list_tools(ctx, tools),
                operation=name,
                description=mutator.description,
                task=clip(task.transcript, prompt_limit(ctx) // 20),
            )
        return render_in_full(
            ctx,
            self.full_request_prompt,
            agent=describe_agent(ctx),
            tools=describe_tools(ctx, [ctx.library[name] for name in tools], prompt_limit(ctx)),
            operation=name,
            description=mutator.description,
            rule=_rule(mutator),
        )

    async def _with_example(self, ctx: LearnerContext, library: Library, edit: Edit, task: Task) -> Edit:
        if edit.asset and edit.asset.code and edit.replaces is None and not edit.asset.examples:
            return evolve(edit, asset=await self.writer.with_example(ctx, library, edit.asset, task))
        return edit


async def _relevant_tools(ctx: LearnerContext, evidence: str, task: Task, most: int) -> list[str]:
    """The names of the tools that the evidence mentions, then of those nearest to the task, then of any."""
    tools = tools_in(ctx.library)
    if not tools:
        return []
    hits = await ctx.search(task.query, sorted({tool.kind for tool in tools.values()}), most)
    mentioned = [name for name in tools if name in evidence]
    nearest = [hit.asset.name for hit in hits if hit.asset.code]
    return list(dict.fromkeys([*mentioned, *nearest, *tools]))[:most]


def _applies(ctx: LearnerContext, mutator: Mutator, tools: list[str]) -> bool:
    """Whether there are as many tools as its request names, and its own `applies`, if it has one, agrees."""
    if len(tools) < len(_tool_fields(mutator)):
        return False
    return not hasattr(mutator, "applies") or bool(mutator.applies(ctx, ctx.library))


def _rule(mutator: Mutator) -> str:
    return str(getattr(mutator, "rule", ""))


def _list_tools(ctx: LearnerContext, names: list[str]) -> list[str]:
    return [clip(ctx.library[name].text or name, prompt_limit(ctx) // 25) for name in names]


def _tool_fields(mutator: Mutator) -> Sequence[str]:
    """A request's field names one of the library's tools if it is called `tool`, or ends in `_tool`."""
    return [each.name for each in fields(mutator.request) if each.name == "tool" or each.name.endswith("_tool")]


def _labelled(library: Library, edit: Edit, operation: str, task: Task) -> Edit:
    """The edit with a reason and, if it adds an asset, a cue, where its mutator gave none."""
    if edit.asset and edit.replaces is None and not edit.asset.cue:
        edit = evolve(edit, asset=with_cue(edit.asset, task))
    why = edit.why or operation
    before = library[edit.name].data.get("overruled", ()) if edit.name in library else ()
    if edit.asset and (count := len(edit.asset.data.get("overruled", ())) - len(before)) > 0:
        why += f", where graded evidence overruled {count} of its tests"
    return evolve(edit, why=why)
