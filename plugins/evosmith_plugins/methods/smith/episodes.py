"""Episodic memory: each success is abstracted, and stored for the planner and for the developer."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Bundle, Example, LearnerContext, Library, Mistake, Result, traits
from evosmith_kit import (
    agent_room,
    ask_code,
    ask_for,
    bundle_from,
    clip,
    clip_all,
    describe_agent,
    describe_asset,
    describe_result,
    describe_result_in_full,
    edits_to_add,
    error_lines,
    example_prompt,
    fence,
    mentions,
    prompt_limit,
    propose_each,
    render,
    score_with_retries,
    states_its_answer,
    template,
    tools_in,
    unless_default,
    use_short_form,
    with_cue,
    working_program,
)
from evosmith_plugins.methods.smith.roles import is_small


@frozen
class Abstraction:
    kind_of_task: str
    method: str


@frozen
class FullAbstraction:
    kind_of_task: str
    steps: list[str]
    worth_knowing: list[str]


@frozen
class Episodes:
    """Stores a success twice: its method for the planner, and its working code, with the errors that it
    overcame, for the developer. Up to `capacity` of each are kept.

    A strong model also rewrites the code to call the nearest `tools` tools, and that is kept if it is graded right.
    At its default, `max_chars` limits only a small developer's episodes. Others have `full_max_chars`.
    Failures are dropped, as in the paper. With `warnings`, they are stored too, and retrieved like the rest.
    """

    warnings: bool = False
    max_chars: int = field(default=2500, validator=validators.ge(1))
    capacity: int = field(default=500, validator=validators.ge(1))
    prompt: Path = template(__file__, "abstract")
    tools: int = field(default=6, validator=validators.ge(0))
    full_max_chars: int = field(default=8000, validator=validators.ge(1))
    max_plan_chars: int = field(default=4000, validator=validators.ge(1))
    full_prompt: Path = template(__file__, "abstract_full")
    program_prompt: Path = template(__file__, "program")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        successes = [result for result in results if result.verdict.passed]
        failures = [result for result in results if self.warnings and not result.verdict.passed]
        bundles = await propose_each(ctx, "an episode", successes, bundles, self._episode)
        bundles = await propose_each(ctx, "a plan", successes, bundles, self._plan)
        return await propose_each(ctx, "a warning", failures, bundles, self._warning)

    def _room(self, ctx: LearnerContext) -> int:
        if is_small(ctx, "developer"):
            return self.max_chars
        return unless_default(self, "max_chars", min(agent_room(ctx) // 2, self.full_max_chars))

    async def _episode(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        room, attempt = self._room(ctx), result.attempt
        errors = error_lines(attempt)
        mended = errors[-3:] if is_small(ctx, "developer") else errors
        text = f"Code for such a task worked once these errors were fixed: {'; '.join(mended)}" if errors else ""
        episode = Asset(
            "episode",
            f"episode-{result.task.key[:6]}",
            f"A solution to: {clip(result.task.query, 200)}",
            text=text,
            cue=clip(result.task.query, 1000),
            uses=tuple(name for name in attempt.called if name in library),
            data={"debugging": errors},
        )
        prompt = clip(example_prompt(ctx, result.task), room)
        worked = await working_program(ctx, result, room)
        if rewritten := await self._rewritten(ctx, library, result, worked is not None):
            code, answer, uses = rewritten
            episode = evolve(episode, text="", examples=(Example(prompt, code, answer),), uses=uses)
        elif worked or not attempt.runs:
            code, answer = worked or ("", attempt.answer or "")
            episode = evolve(episode, examples=(Example(prompt, code, answer),))
        else:
            episode = evolve(episode, text=f"{_as_account(result, room)}\n{text}".strip())
        return self._bundle(ctx, library, result, episode, "This solved its task.")

    async def _rewritten(
        self, ctx: LearnerContext, library: Library, result: Result, has_program: bool
    ) -> tuple[str, str, tuple[str, ...]] | None:
        """A strong model's program for the task, its answer and the tools that it calls, if it is graded right."""
        runs_code = traits(ctx.config.planner).runs_code and result.attempt.runs
        if not runs_code or use_short_form(ctx, self.prompt):
            return None
        tools = await self._tools(ctx, library, result)
        could_improve = not result.attempt.called and (tools or is_small(ctx, "developer"))
        if has_program and not could_improve:
            return None
        room = self._room(ctx)
        prompt = render(self.program_prompt, **_evidence(ctx, result, tools), chars=room * 2 // 3)
        try:
            code = await ask_code(ctx, prompt)
            if len(code) > room or states_its_answer(code):
                raise Mistake(f"it has over {room:,} characters, or states its answer")
            async with ctx.workspace(result.task, tools) as workspace:
                seen = await workspace.run(code)
            if seen.answer is None or not await _is_right(ctx, result, seen.answer):
                raise Mistake(f"it does not reach the right answer: {clip(seen.error or repr(seen.answer), 300)}")
        except Mistake as mistake:
            ctx.discard(bundle_from(result, (), f"a rewritten episode from {result.task.id}"), str(mistake))
            return None
        return code, seen.answer, tuple(tool.name for tool in tools if mentions(code, tool.name))

    async def _tools(self, ctx: LearnerContext, library: Library, result: Result) -> list[Asset]:
        """The tools that the attempt called, then the learned ones that are nearest to its task."""
        tools = tools_in(library)
        hits = await ctx.search(result.task.query, ["tool"], self.tools) if tools and self.tools else []
        learned = [hit.asset.name for hit in hits if hit.asset.name not in ctx.history.start]
        return [tools[name] for name in dict.fromkeys([*result.attempt.called, *learned]) if name in tools]

    async def _plan(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        if use_short_form(ctx, self.prompt):
            plan = await self._short_plan(ctx, result)
        else:
            plan = await self._full_plan(ctx, library, result)
        return self._bundle(ctx, library, result, with_cue(plan, result.task), "It was abstracted from a success.")

    async def _short_plan(self, ctx: LearnerContext, result: Result) -> Asset:
        found = await ask_for(
            ctx, Abstraction, render(self.prompt, attempt=describe_result(result, min(prompt_limit(ctx), 6000)))
        )
        kind = clip(found.kind_of_task.strip(" ."), 200)
        return Asset("plan", f"plan-{result.task.key[:6]}", kind, text=f"{kind}: {clip(found.method, 600)}")

    async def _full_plan(self, ctx: LearnerContext, library: Library, result: Result) -> Asset:
        tools = await self._tools(ctx, library, result)
        room = min(self.max_plan_chars, agent_room(ctx) // 4)
        shown = _evidence(ctx, result, tools)
        prompt = render(self.full_prompt, **shown, chars=room // 2, small_planner=is_small(ctx, "planner"))
        found = await ask_for(ctx, FullAbstraction, prompt)
        steps = [step.strip() for step in found.steps if step.strip()]
        if not steps:
            raise Mistake("unreadable: the plan has no step")
        kind = found.kind_of_task.strip(" .")
        numbered = steps if len(steps) == 1 else [f"{number}. {step}" for number, step in enumerate(steps, 1)]
        text = "\n  ".join([f"{kind}:", *numbered, *(f"Note: {note}" for note in found.worth_knowing)])
        if len(text) > room:
            raise Mistake(f"the plan has {len(text):,} characters, and the planner has room for {room:,}")
        uses = tuple(tool.name for tool in tools if mentions(text, tool.name))
        return Asset("plan", f"plan-{result.task.key[:6]}", kind, text=text, uses=uses)

    async def _warning(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        attempt = result.attempt
        chars = 400 if is_small(ctx, "developer") else self._room(ctx) // 3
        errors = error_lines(attempt)
        if attempt.answer is None and errors:
            outcome = errors[-1]
        else:
            outcome = f"it answered {clip(attempt.answer or 'nothing', 100)!r}. {result.verdict.critique}"
        code = f"\n```python\n{clip(attempt.runs[-1].input, chars)}\n```" if attempt.runs else ""
        task = clip(result.task.query, chars * 3 // 8)
        text = f"Avoid this. On {task!r} it failed: {clip(outcome, chars)}{code}"
        about = f"A failure on: {clip(result.task.query, 200)}"
        warning = Asset("warning", f"warning-{result.task.key[:6]}", about, text, cue=clip(result.task.query, 1000))
        return self._bundle(ctx, library, result, warning, "This failed its task.")

    def _bundle(
        self, ctx: LearnerContext, library: Library, result: Result, asset: Asset, rationale: str
    ) -> Bundle | None:
        if library.get(asset.name) == asset:
            return None
        return bundle_from(result, edits_to_add(ctx, library, asset, self.capacity), rationale)


async def _is_right(ctx: LearnerContext, success: Result, answer: str) -> bool:
    return answer == success.attempt.answer or (await score_with_retries(ctx, success.task, answer)).passed


def _evidence(ctx: LearnerContext, result: Result, tools: Sequence[Asset]) -> dict[str, object]:
    return {
        "agent": describe_agent(ctx),
        "tools": clip_all([describe_asset(evolve(tool, tests=())) for tool in tools], prompt_limit(ctx)),
        "attempt": describe_result_in_full(result, prompt_limit(ctx) * 3 // 2),
    }


def _as_account(result: Result, chars: int) -> str:
    """A success that left no program, as when the answer was read off printed data: the code that did the looking."""
    steps = [run.input for run in result.attempt.runs if not run.error and not states_its_answer(run.input)]
    if not steps:
        raise Mistake("it answered right, but its code only states the answer")
    code = fence(clip("\n".join(dict.fromkeys(steps)), chars), "python")
    return f"On {clip(result.task.query, 200)!r}, the answer came from the output of this code:\n{code}"
