"""The agent bank."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import AgentContext, Asset, Bundle, LearnerContext, Library, Mistake, Result, Task, digest
from evosmith_kit import (
    PendingEdits,
    ask_for,
    bundle_from,
    clip,
    edits_to_add,
    identifier,
    prompt_limit,
    propose_each,
    render,
    template,
    tools_in,
    with_cue,
)


@frozen
class Profile:
    role: str
    expertise: str
    advice: str


async def new_expert(
    ctx: AgentContext, prompt: Path, need: Task, experience: Sequence[str], web: Sequence[str], tools: tuple[str, ...]
) -> Asset:
    asked = render(prompt, task=clip(need.transcript, prompt_limit(ctx)), experience=experience, web=web)
    profile = await ask_for(ctx, Profile, asked)
    role = clip(profile.role.strip(" ."), 100)
    expertise = clip(profile.expertise.strip(" ."), 200)
    if not role:
        raise Mistake("unreadable: the expert has no role")
    text = f"Your role: {role}. Your expertise: {expertise}. {clip(profile.advice, 500)}"
    name = f"expert-{identifier(role).replace('_', '-')}-{digest(text)[:4]}"
    return with_cue(Asset("expert", name, f"{role}: {expertise}", text, uses=tools), need)


@frozen
class Experts:
    """Admits the experts that were drafted for a success, with those of their tools that were admitted.

    After a planner that drafts none, it writes one for each success that had none. The bank holds `capacity`.
    """

    capacity: int = field(default=100, validator=validators.ge(1))
    prompt: Path = template(__file__, "expert")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        successes = [result for result in results if result.verdict.passed]
        return await propose_each(ctx, "an expert", successes, bundles, self._draft)

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        attempt = result.attempt
        experts = [draft for draft in attempt.drafts if draft.kind == "expert"]
        rationale = "It took part in a success."
        if not experts and not any(library[name].kind == "expert" for name in attempt.shown if name in library):
            experts = [await new_expert(ctx, self.prompt, result.task, [], [], attempt.called)]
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
