"""Experience memory: lessons on strategy for the experts, and on implementation for whoever writes tools."""

from collections.abc import Sequence
from pathlib import Path

from attrs import asdict, evolve, field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, digest
from evosmith_kit import (
    PendingEdits,
    agent_room,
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
    prompt_limit,
    propose_each,
    render,
    template,
    use_short_form,
    with_cue,
)
from evosmith_plugins.methods.mem2evolve.roles import is_small

NONE = "none"


@frozen
class Lesson:
    title: str
    description: str
    use_cases: str
    content: str


@frozen
class FullLesson:
    title: str
    description: str
    use_cases: list[str]
    content: str
    replaces: str


@frozen
class AgentExperience:
    """Draws a strategy from each success, and a pitfall with its fix from each failure. It keeps `capacity`.

    A strong model reads the `related` nearest lessons, and may replace one, or add nothing. Its lesson has up to
    `max_chars` characters, and no more than a fifth of the agent's room.
    """

    capacity: int = field(default=200, validator=validators.ge(1))
    prompt: Path = template(__file__, "agent_experience")
    related: int = field(default=5, validator=validators.ge(0))
    max_chars: int = field(default=4000, validator=validators.ge(1))
    full_prompt: Path = template(__file__, "agent_experience_full")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        return await propose_each(ctx, "agent experience", results, bundles, self._draft)

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle:
        success = result.verdict.passed
        kind, prefix = "agent_experience", "strategy" if success else "pitfall"
        if use_short_form(ctx, self.prompt):
            attempt = describe_result(result, min(prompt_limit(ctx), 8000))
            lesson = await _distil(ctx, render(self.prompt, attempt=attempt, success=success), kind, prefix, result)
            return _bundle(ctx, library, result, lesson, self.capacity)
        related = await _related(ctx, result, kind, self.related)
        room = min(self.max_chars, agent_room(ctx) // 5)
        prompt = render(self.full_prompt, **_evidence(ctx, result, related), success=success, chars=room // 2)
        found = await _ask_in_full(ctx, prompt, related)
        lesson = _as_asset(found, kind, prefix, result, room, in_brief=is_small(ctx, "expert"))
        return _bundle(ctx, library, result, lesson, self.capacity, found.replaces)


@frozen
class ToolExperience:
    """Draws a lesson from each tool that an attempt led to, kept or not, or else from errors in its code.

    `related` and `max_chars` are as for `mem2evolve.agent_experience`.
    """

    capacity: int = field(default=200, validator=validators.ge(1))
    prompt: Path = template(__file__, "tool_experience")
    related: int = field(default=5, validator=validators.ge(0))
    max_chars: int = field(default=4000, validator=validators.ge(1))
    full_prompt: Path = template(__file__, "tool_experience_full")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        # Each bundle of this round so far, with the reason why it was rejected, if it was.
        proposed = [(bundle, "") for bundle in bundles]
        proposed += [(proposal.bundle, proposal.reason) for proposal in ctx.history.open_proposals]

        async def draft(ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
            written = _code_written(result, proposed)
            if not written:
                return None
            code, problems, works = written
            kind, prefix = "tool_experience", "technique" if works else "pitfall"
            if use_short_form(ctx, self.prompt):
                prompt = render(self.prompt, code=clip(code, prompt_limit(ctx)), problems=problems[-2:], works=works)
                return _bundle(ctx, library, result, await _distil(ctx, prompt, kind, prefix, result), self.capacity)
            related = await _related(ctx, result, kind, self.related)
            room = min(self.max_chars, agent_room(ctx) // 3)
            in_brief = is_small(ctx, "toolmaker")
            tools = clip_all([_fate(*made) for made in _tools_made(result, proposed)], prompt_limit(ctx) * 2 // 3)
            shown = _evidence(ctx, result, related)
            prompt = render(self.full_prompt, **shown, tools=tools, chars=room // 2, small_toolmaker=in_brief)
            found = await _ask_in_full(ctx, prompt, related)
            lesson = _as_asset(found, kind, prefix, result, room, in_brief)
            return _bundle(ctx, library, result, lesson, self.capacity, found.replaces)

        return await propose_each(ctx, "tool experience", results, bundles, draft)


def _tools_made(result: Result, proposed: Sequence[tuple[Bundle, str]]) -> list[tuple[Asset, str]]:
    """Each tool that was made from the attempt, with the reason why it was rejected, if it was."""
    own = [(bundle, rejection) for bundle, rejection in proposed if result.attempt.id in bundle.attempts]
    return [(e.asset, rejection) for bundle, rejection in own for e in bundle.edits if e.asset and e.asset.code]


def _fate(tool: Asset, rejection: str) -> str:
    failures = [f"A failure that it met on the way:\n{problem}" for problem in tool.data.get("debugging", [])]
    outcome = f"It was dropped: {rejection}" if rejection else "It passes its tests, and is kept."
    return "\n".join([describe_asset(evolve(tool, examples=())), *failures, outcome])


def _code_written(result: Result, proposed: Sequence[tuple[Bundle, str]]) -> tuple[str, list[str], bool] | None:
    """The first tool made from the attempt, or else its own faulty code: that code, its errors, and if it works."""
    if made := _tools_made(result, proposed):
        tool, rejection = made[0]
        problems = list(tool.data.get("debugging", []))
        if rejection:
            problems.append(rejection)
        return tool.code, problems, not rejection
    if errors := error_lines(result.attempt):
        return result.attempt.runs[-1].input, errors, result.verdict.passed
    return None


async def _distil(ctx: LearnerContext, prompt: str, kind: str, prefix: str, result: Result) -> Asset:
    lesson = await ask_for(ctx, Lesson, prompt)
    content = " ".join(lesson.content.split())
    if not 0 < len(content) <= 800:
        raise Mistake(f"the lesson has {len(content)} characters, and 1 to 800 are allowed")
    title = clip(lesson.title.strip(" ."), 100)
    about = f"{title}. For: {clip(lesson.use_cases, 200)}"
    asset = Asset(kind, f"{prefix}-{digest(kind, content)[:6]}", about, f"{title}: {content}", data=asdict(lesson))
    return with_cue(asset, result.task)


async def _related(ctx: LearnerContext, result: Result, kind: str, count: int) -> list[Asset]:
    return [hit.asset for hit in await ctx.search(result.task.query, [kind], count)] if count else []


def _evidence(ctx: LearnerContext, result: Result, related: Sequence[Asset]) -> dict[str, object]:
    return {
        "agent": describe_agent(ctx),
        "related": clip_all([describe_asset(lesson) for lesson in related], prompt_limit(ctx) // 3),
        "attempt": describe_result_in_full(result, prompt_limit(ctx) * 3 // 2),
    }


async def _ask_in_full(ctx: LearnerContext, prompt: str, related: Sequence[Asset]) -> FullLesson:
    found = await ask_for(ctx, FullLesson, prompt, among={"replaces": [NONE, *(lesson.name for lesson in related)]})
    if not found.content.strip():
        raise Mistake(f"nothing new: {found.description}")
    return found


def _as_asset(lesson: FullLesson, kind: str, prefix: str, result: Result, room: int, in_brief: bool) -> Asset:
    """A small reader is shown the title and the content, and a strong one all four fields."""
    title, use_cases, content = lesson.title.strip(" ."), "; ".join(lesson.use_cases), lesson.content.strip()
    text = f"{title}: {content}" if in_brief else f"{title}: {lesson.description}\nUse cases: {use_cases}\n{content}"
    if len(text) > room:
        raise Mistake(f"the lesson has {len(text):,} characters, and its reader has room for {room:,}")
    data = {"title": title, "description": lesson.description, "use_cases": lesson.use_cases, "content": content}
    name = f"{prefix}-{digest(kind, content)[:6]}"
    return with_cue(Asset(kind, name, f"{title}. For: {use_cases}", text, data=data), result.task)


def _bundle(
    ctx: LearnerContext, library: Library, result: Result, lesson: Asset, capacity: int, replaces: str = NONE
) -> Bundle:
    edits = PendingEdits(library)
    if replaces != NONE:
        edits.add([library.remove(replaces, f"{lesson.name} replaces it")])
    edits.add(edits_to_add(ctx, edits.head, lesson, capacity))
    return bundle_from(result, edits.net, lesson.data["description"])
