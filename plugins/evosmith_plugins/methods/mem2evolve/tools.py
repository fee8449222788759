"""The tool bank: a tool is used first, and admitted only when it passes tests written from the critique."""

from collections.abc import Sequence
from statistics import fmean

from attrs import frozen

from evosmith import Asset, Bundle, Context, Decision, Library, Mistake, Result
from evosmith_kit.dialogue import room
from evosmith_kit.programs import identifier, renamed
from evosmith_kit.tooling.checks import failure
from evosmith_kit.tooling.evidence import account, from_each, sourced
from evosmith_kit.tooling.growth import Edits
from evosmith_kit.tooling.offering import Menu
from evosmith_kit.tooling.writing import Repaired, Writer


@frozen
class Tools:
    """Writes tests for each drafted tool, and improves it until all pass, or drops it.

    It records the round's `tools_tested`, their `first_pass_rate` and their mean `repair_rounds`. After an attempt
    that drafted no tool and failed, or that had no tool at all, it offers the mutators.
    """

    writer: Writer = Writer()
    menu: Menu = Menu()

    async def learn(
        self, ctx: Context, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        trials: list[Repaired] = []

        async def draft(ctx: Context, library: Library, result: Result) -> Bundle | None:
            edits = Edits(library)
            drafts = [draft for draft in result.attempt.drafts if draft.code]
            for tool in drafts:
                if trial := await self._try(ctx.fork(tool.name), edits.head, tool, result):
                    trials.append(trial)
                if trial and not trial.problem:
                    edits.add(
                        [edits.head.put(await self.writer.with_example(ctx, edits.head, trial.tool, result.task))]
                    )
            if not drafts and not (result.verdict.passed and result.attempt.called):
                evidence = account(result, min(room(ctx), 6000))
                edits.add(await self.menu.offer(ctx, library, evidence, result.task))
            if not edits.net:
                return None
            # Experts may be given these tools, so they must know now whether the gates will have them.
            proposal = await ctx.review(sourced(result, edits.net, result.verdict.critique or "It passes its tests."))
            return proposal.bundle if proposal.accepted else None

        found = await from_each(ctx, "a tool", results, bundles, draft)
        if trials:
            ctx.measure("tools_tested", len(trials))
            ctx.measure("first_pass_rate", fmean(not (trial.errors or trial.problem) for trial in trials))
            ctx.measure("repair_rounds", fmean(trial.rounds for trial in trials))
        return found

    async def _try(self, ctx: Context, library: Library, tool: Asset, result: Result) -> Repaired | None:
        tool, trial = renamed(tool, identifier(tool.name, library)), None
        try:
            trial = await self.writer.improve(
                ctx, library, await self.writer.with_tests(ctx, tool, result.verdict.critique)
            )
            tool = trial.tool
            trial.working()
        except Mistake as mistake:
            ctx.discard(sourced(result, [library.put(tool)], "It was drafted for this task."), str(mistake))
        return trial


@frozen
class Tested:
    """Admits a tool only when all its tests pass. One that has no tests and no examples is given tests first."""

    writer: Writer = Writer()

    async def review(self, ctx: Context, bundle: Bundle, candidate: Library) -> Decision:
        for tool in (edit.asset for edit in bundle.edits if edit.asset and edit.asset.code):
            if not (tool.tests or tool.examples):
                tool = await self.writer.with_tests(ctx.fork(tool.name), tool, bundle.rationale)
            if problem := await failure(ctx, candidate, tool):
                return Decision(False, f"{tool.name} fails a test: {problem}")
        return Decision(True, "no test fails")
