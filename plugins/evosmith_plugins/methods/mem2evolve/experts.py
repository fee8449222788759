"""The agent bank."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import AgentContext, Asset, Bundle, LearnerContext, Library, Mistake, Result, Task, digest
from evosmith_kit import (
    PendingEdits,
    agent_room,
    ask_for,
    bundle_from,
    clip,
    clip_all,
    describe_agent,
    describe_asset,
    describe_result_in_full,
    edits_to_add,
    identifier,
    prompt_limit,
    propose_each,
    render,
    template,
    tools_in,
    use_short_form,
    with_cue,
)
from evosmith_plugins.methods.mem2evolve.roles import is_small, recruiter

MAX_CHARS = 4000


@frozen
class Profile:
    role: str
    expertise: str
    advice: str


@frozen
class FullProfile:
    role: str
    expertise: str
    suggestions: list[str]


async def new_expert(
    ctx: AgentContext, prompt: Path, need: Task, experience: Sequence[str], web: Sequence[str], tools: tuple[str, ...]
) -> Asset:
    asked = render(prompt, task=clip(need.transcript, prompt_limit(ctx)), experience=experience, web=web)
    profile = await ask_for(ctx, Profile, asked)
    role = clip(profile.role.strip(" ."), 100)
    expertise = clip(profile.expertise.strip(" ."), 200)
    return _expert(role, expertise, clip(profile.advice, 500), tools)


async def new_expert_in_full(
    ctx: AgentContext,
    prompt: Path,
    work: str,
    experience: Sequence[str],
    web: Sequence[str],
    tools: Sequence[Asset],
    max_chars: int,
) -> Asset:
    """An expert for `work`, from a strong model. It must leave the agent room for its tools and for experience."""
    room, limit = min(max_chars, agent_room(ctx) // 4), prompt_limit(ctx)
    asked = render(
        prompt,
        agent=describe_agent(ctx),
        work=work,
        experience=clip_all(experience, limit // 4),
        web=web,
        tools=clip_all([describe_asset(evolve(tool, tests=())) for tool in tools], limit // 2),
        chars=room // 2,
    )
    profile = await ask_for(ctx, FullProfile, asked)
    advice = "".join(f"\n- {suggestion.strip()}" for suggestion in profile.suggestions)
    names = tuple(tool.name for tool in tools)
    expert = _expert(profile.role.strip(" ."), profile.expertise.strip(" ."), advice, names)
    if len(expert.text) > room:
        raise Mistake(f"the expert has {len(expert.text):,} characters, and the agent has room for {room:,}")
    return expert


def _expert(role: str, expertise: str, advice: str, tools: tuple[str, ...]) -> Asset:
    if not role:
        raise Mistake("unreadable: the expert has no role")
    text = f"Your role: {role}. Your expertise: {expertise}. {advice}".replace(" \n", "\n")
    name = f"expert-{identifier(role).replace('_', '-')}-{digest(text)[:4]}"
    return Asset("expert", name, f"{role}: {expertise}", text, uses=tools)


@frozen
class Experts:
    """Admits the experts that were drafted for a success, with those of their tools that were admitted.

    After a planner that drafts none, it writes one for each success that had none. A strong model also writes
    one in place of a small model's drafts. The bank holds `capacity`.
    """

    capacity: int = field(default=100, validator=validators.ge(1))
    prompt: Path = template(__file__, "expert")
    max_chars: int = field(default=MAX_CHARS, validator=validators.ge(1))
    full_prompt: Path = template(__file__, "expert_full")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        successes = [result for result in results if result.verdict.passed]

        async def draft(ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
            made = [edit.name for bundle in bundles if result.attempt.id in bundle.attempts for edit in bundle.edits]
            return await self._draft(ctx, library, result, made)

        return await propose_each(ctx, "an expert", successes, bundles, draft)

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result, made: list[str]) -> Bundle | None:
        attempt = result.attempt
        experts = [draft for draft in attempt.drafts if draft.kind == "expert"]
        rationale = "It took part in a success."
        had_none = not experts and not any(library[name].kind == "expert" for name in attempt.shown if name in library)
        can_do_better = experts and is_small(ctx, recruiter(ctx)) and not use_short_form(ctx, self.prompt)
        if had_none or can_do_better:
            experts = [with_cue(await self._write(ctx, library, result, made), result.task)]
            rationale = "It was written after a success."
        edits = PendingEdits(library)
        tools = tools_in(library)
        for expert in experts:
            if expert.name in library:
                continue
            equipped = evolve(expert, uses=tuple(name for name in expert.uses if name in tools))
            try:
                edits.add(edits_to_add(ctx, edits.head, equipped, self.capacity))
            except Mistake:
                if not edits.net:  # A later duplicate does not cost the experts that are already in.
                    raise
        return bundle_from(result, edits.net, rationale) if edits.net else None

    async def _write(self, ctx: LearnerContext, library: Library, result: Result, made: list[str]) -> Asset:
        if use_short_form(ctx, self.prompt):
            return await new_expert(ctx, self.prompt, result.task, [], [], result.attempt.called)
        tools = [tool for name, tool in tools_in(library).items() if name in (*made, *result.attempt.called)]
        work = f"An attempt at work of this kind:\n\n{describe_result_in_full(result, prompt_limit(ctx) * 3 // 2)}"
        return await new_expert_in_full(ctx, self.full_prompt, work, [], [], tools, self.max_chars)
