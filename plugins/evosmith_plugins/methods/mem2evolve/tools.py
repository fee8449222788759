"""The tool bank: a tool is used first, and admitted only when it passes tests written from the critique."""

from collections.abc import Sequence
from statistics import fmean

from attrs import frozen

from evosmith import Asset, Bundle, Decision, LearnerContext, Library, Mistake, Result
from evosmith_kit import (
    MutatorMenu,
    PendingEdits,
    Repaired,
    ToolWriter,
    bundle_from,
    describe_result,
    first_failure,
    identifier,
    prompt_limit,
    propose_each,
    rename_tool,
)


@frozen
class Tools:
    """Writes tests for each drafted tool, and improves it until all pass, or drops it.

    It records the round's `tools_tested`, their `first_pass_rate` and their mean `repair_rounds`. After an attempt
    that drafted no tool and failed, or that had no tool at all, it offers the mutators.
    """

    writer: ToolWriter = ToolWriter()
    menu: MutatorMenu = MutatorMenu()

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        tested: list[Repaired] = []

        async def draft(ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
            edits = PendingEdits(library)
            drafts = [draft for draft in result.attempt.drafts if draft.code]
            for tool in drafts:
                repaired = await self._test(ctx.fork(tool.name), edits.head, tool, result)
                if not repaired:
                    continue
                tested.append(repaired)
                if not repaired.problem:
                    working = await self.writer.with_example(ctx, edits.head, repaired.tool, result.task)
                    edits.add([edits.head.put(working)])
            if not drafts and not (result.verdict.passed and result.attempt.called):
                evidence = describe_result(result, min(prompt_limit(ctx), 6000))
                edits.add(await self.menu.offer(ctx, library, evidence, result.task))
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
