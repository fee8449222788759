"""The tool bank: a tool is used first, and admitted only when it passes tests written from the critique."""

from collections.abc import Sequence
from statistics import fmean

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Bundle, Decision, Edit, LearnerContext, Library, Mistake, Result, traits
from evosmith_kit import (
    MutatorMenu,
    PendingEdits,
    Repaired,
    ToolWriter,
    bundle_from,
    clip_all,
    describe_result,
    describe_result_in_full,
    first_failure,
    identifier,
    prompt_limit,
    propose_each,
    rename_tool,
    use_short_form,
)
from evosmith_plugins.methods.mem2evolve.judge import remember
from evosmith_plugins.methods.mem2evolve.roles import is_small


@frozen
class Tools:
    """Writes tests for each drafted tool, and improves it until all pass, or drops it.

    It records the round's `tools_tested`, their `first_pass_rate` and their mean `repair_rounds`. After an attempt
    that drafted no tool and failed, or that had no tool at all, it offers the mutators. A strong model is also offered
    them in place of a small model's drafts, and reads the `lessons` nearest lessons of tool experience.
    """

    writer: ToolWriter = ToolWriter()
    menu: MutatorMenu = MutatorMenu()
    lessons: int = field(default=3, validator=validators.ge(0))

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        tested: list[Repaired] = []
        if not traits(ctx.config.judge).uses_references:
            remember(ctx, results)

        async def draft(ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
            edits = PendingEdits(library)
            drafts = [draft for draft in result.attempt.drafts if draft.code]
            evidence = await self._evidence(ctx, result)
            ctx = ctx.fork(brief=evidence, brief_task=result.task)
            is_superseded = drafts and is_small(ctx, "toolmaker") and not use_short_form(ctx)
            if is_superseded:
                dropped = bundle_from(result, [library.put(tool) for tool in drafts], "It was drafted for this task.")
                ctx.discard(dropped, "superseded, and not tested: a stronger model writes the tools that are kept")
                ctx = ctx.fork(
                    brief=f"{evidence}\n\nThe agent's own draft tools are not kept. Only a new tool would be."
                )
            for tool in [] if is_superseded else drafts:
                repaired = await self._test(ctx.fork(tool.name), edits.head, tool, result)
                if not repaired:
                    continue
                tested.append(repaired)
                if repaired.problem:
                    continue
                working = repaired.tool
                if len(drafts) == 1:  # An example solves the whole task, which one of several tools cannot.
                    working = await self.writer.with_example(ctx, edits.head, working, result.task)
                edits.add([edits.head.put(working)])
            if is_superseded or not (drafts or (result.verdict.passed and result.attempt.called)):
                edits.add(await self._offer(ctx, library, result))
            if not edits.net:
                return None
            # Experts may be given these tools, so they must know now whether the gates will have them.
            proposal = await ctx.review(
                bundle_from(result, edits.net, result.verdict.critique or "It was made from this attempt.")
            )
            return proposal.bundle if proposal.accepted else None

        found = await propose_each(ctx, "a tool", results, bundles, draft)
        if tested:
            ctx.measure("tools_tested", len(tested))
            ctx.measure("first_pass_rate", fmean(not (tool.errors or tool.problem) for tool in tested))
            ctx.measure("repair_rounds", fmean(tool.rounds for tool in tested))
        return found

    async def _evidence(self, ctx: LearnerContext, result: Result) -> str:
        """The task, the attempt and the critique, which tests and repairs are written from."""
        limit = prompt_limit(ctx)
        if use_short_form(ctx):
            return describe_result(result, min(limit, 6000))
        hits = await ctx.search(result.task.query, ["tool_experience"], self.lessons) if self.lessons else []
        lessons = clip_all([f"From experience of making tools: {hit.asset.text}" for hit in hits], limit // 5)
        return "\n\n".join([*lessons, describe_result_in_full(result, limit * 3 // 4)])

    async def _offer(self, ctx: LearnerContext, library: Library, result: Result) -> list[Edit]:
        """A new tool whose example solves the task is marked `whole_task`, so that such a task need not be split."""
        edits = await self.menu.offer(ctx, library, ctx.brief, result.task)
        for index, edit in enumerate(edits):
            if edit.replaces is None and edit.asset and edit.asset.code and edit.asset.examples:
                edits[index] = evolve(edit, asset=evolve(edit.asset, data=edit.asset.data | {"whole_task": True}))
        return edits

    async def _test(self, ctx: LearnerContext, library: Library, tool: Asset, result: Result) -> Repaired | None:
        """Tests and repairs a draft, and records it if it is dropped. None if no test could be written."""
        tool = rename_tool(tool, identifier(tool.name, library))
        repaired = None
        try:
            with_tests = await self.writer.with_tests(ctx, tool, result.verdict.critique)
            repaired = await self.writer.repair(ctx, library, with_tests)
            tool = repaired.tool
            repaired.working()
        except Mistake as mistake:
            ctx.discard(bundle_from(result, [library.put(tool)], "It was drafted for this task."), str(mistake))
        return repaired


@frozen
class Tested:
    """Admits a tool only when all its tests pass. One that has no tests and no examples is given tests first."""

    writer: ToolWriter = ToolWriter()

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        tools = [edit.asset for edit in bundle.edits if edit.asset and edit.asset.code]
        for tool in tools:
            if not (tool.tests or tool.examples):
                tool = await self.writer.with_tests(ctx.fork(tool.name), tool, bundle.rationale)
            if problem := await first_failure(ctx, candidate, tool):
                return Decision(False, f"{tool.name} fails a test: {problem}")
        return Decision(True, "no test of its tools fails" if tools else "it has no tool to test")
