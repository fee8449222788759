"""Tool creation: code that was debugged until it worked becomes a tool, and is kept if it runs cleanly."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Bundle, Config, Dataset, Decision, Edit, LearnerContext, Library, Mistake, Result
from evosmith_kit import (
    MutatorMenu,
    PendingEdits,
    bundle_from,
    describe_result,
    describe_result_in_full,
    edits_to_add,
    error_lines,
    first_failure,
    make_tool,
    prompt_limit,
    propose_each,
    require_code,
    require_mutators,
    tools_in,
    use_short_form,
    with_cue,
)
from evosmith_plugins.methods.smith.debugging import Debugged, debugged_functions, debugging_history, missing_names
from evosmith_plugins.methods.smith.roles import is_small


@frozen
class Tools:
    """Keeps the functions that a success wrote for reuse, as they were written. The library holds `capacity` tools.

    Up to `per_round` other successes that wrote code of their own are offered the mutators, the most debugged first.
    So are up to `mends_per_round` failures that called a stored tool, which may then be replaced.
    A tool keeps its history, as `debugging` in its data.
    """

    needs_code: ClassVar = True

    per_round: int = field(default=2, validator=validators.ge(1))
    menu: MutatorMenu = MutatorMenu()
    mends_per_round: int = field(default=2, validator=validators.ge(0))
    capacity: int = field(default=200, validator=validators.ge(1))

    def check(self, config: Config, dataset: Dataset) -> None:
        require_mutators(config, "smith.tools")
        require_code(config, "smith.tools")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        coded = [result for result in results if result.verdict.passed and result.attempt.runs]
        proposed = list(bundles)
        if not is_small(ctx, "developer"):  # A small model's functions seldom hold beyond their own task.
            proposed = await propose_each(ctx, "a tool", coded, bundles, self._keep)
        kept = {attempt for bundle in proposed[len(bundles) :] for attempt in bundle.attempts}
        own = [result for result in coded if result.attempt.id not in kept and not _tools_called(library, result)]
        own.sort(key=lambda result: -len(error_lines(result.attempt)))
        proposed = await propose_each(ctx, "a tool", own[: self.per_round], proposed, self._draft)
        let_down = [result for result in results if not result.verdict.passed and _tools_called(library, result)]

        async def mend(ctx: LearnerContext, head: Library, result: Result) -> Bundle | None:
            if any(head.get(name) != library[name] for name in _tools_called(library, result)):
                return None  # Its evidence is about a tool that this round has already changed.
            return await self._mend(ctx, head, result)

        return await propose_each(ctx, "a mended tool", let_down[: self.mends_per_round], proposed, mend)

    async def _keep(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        edits = PendingEdits(library)
        for function in debugged_functions(result.attempt):
            try:
                tool = with_cue(_as_tool(function, edits.head), result.task)
                edits.add(edits_to_add(ctx, edits.head, tool, self.capacity))
            except Mistake as mistake:
                ctx.discard(bundle_from(result, (), f"the function {function.name} as a tool"), str(mistake))
        return bundle_from(result, edits.net, "It ran cleanly in a success.") if edits.net else None

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        edits = await self.menu.offer(ctx, library, _evidence(ctx, result), result.task)
        history = debugging_history(result.attempt)
        edits = [_remembering(edit, history) if edit.replaces is None else edit for edit in edits]
        return bundle_from(result, edits, "It was made from code that solved its task.") if edits else None

    async def _mend(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        evidence = _evidence(ctx, result, ctx.reference(result.task))
        edits = await self.menu.offer(ctx, library, evidence, result.task)
        history = ["An earlier version was called in an attempt that was graded wrong."]
        edits = [_remembering(edit, history) if edit.replaces else edit for edit in edits]
        return bundle_from(result, edits, "A stored tool was called in a failure.") if edits else None


def _tools_called(library: Library, result: Result) -> list[str]:
    tools = tools_in(library)
    return [name for name in result.attempt.called if name in tools]


def _as_tool(function: Debugged, library: Library) -> Asset:
    if function.name in library:
        raise Mistake(f"duplicate: the library already has a {function.name}")
    tool = make_tool(function.code, library, function.name, whole_docstring=True)
    if missing := missing_names(tool):
        raise Mistake(f"{function.name} needs {', '.join(sorted(missing))} from the attempt that wrote it")
    return evolve(tool, data=tool.data | {"debugging": list(function.history)})


def _evidence(ctx: LearnerContext, result: Result, expected: str | None = None) -> str:
    if use_short_form(ctx):
        return describe_result(result, min(prompt_limit(ctx), 6000), expected)
    return describe_result_in_full(result, prompt_limit(ctx), expected)


def _remembering(edit: Edit, history: list[str]) -> Edit:
    if not (edit.asset and edit.asset.code):
        return edit
    debugging = list(dict.fromkeys([*history, *edit.asset.data.get("debugging", [])]))
    return evolve(edit, asset=evolve(edit.asset, data=edit.asset.data | {"debugging": debugging}))


@frozen
class RunsCleanly:
    """Runs each new tool, test and example in a fresh sandbox, and rejects the bundle at the first error."""

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        for edit in bundle.edits:
            if edit.asset and (problem := await first_failure(ctx, candidate, edit.asset)):
                return Decision(False, f"{edit.name} does not run cleanly: {problem}")
        return Decision(True, "nothing in it fails to run")
