"""Reflection: from a batch's failures to one atomic bundle of skill edits and tool operations."""

from collections.abc import Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, Epitaph, LearnerContext, Library, Mistake, Proposal, Result, digest
from evosmith_kit import (
    MutatorMenu,
    PendingEdits,
    agent_room,
    apply_bundles,
    ask_for,
    ask_text,
    clip,
    describe_result,
    identifier,
    mentions,
    prompt_limit,
    render,
    template,
    tools_in,
    unless_default,
    use_short_form,
    with_cue,
)
from evosmith_plugins.methods.skillsmith import antipatterns
from evosmith_plugins.methods.skillsmith.drafting import Drafting
from evosmith_plugins.methods.skillsmith.ecology import EcologyState, active
from evosmith_plugins.methods.skillsmith.evidence import Evidence, by_repair_priority, rejected_proposals, standings

_SHARE = [validators.ge(0.0), validators.le(1.0)]


@frozen
class Skill:
    name: str
    when_to_use: str  # Asked for a "trigger" or a "workflow", small models write identifiers and JSON.
    instructions: str


@frozen
class Reflection:
    """Diagnoses a batch's failures, applies mutators, and writes or revises skills, all as one bundle.

    A strong model works on every failure, with the options under `full`. A small one takes the failure whose skill is
    losing utility fastest, applies up to `operations` mutators, and writes one skill of `max_chars`, with `max_tools`
    tools in view. `operations` and `max_chars` bind a strong model only if they are changed.

    For each failure it reads the `recall` anti-patterns that are `min_similarity` to it. It also reads `epitaphs`
    epitaphs and `rejected` rejected proposals, of which a small model gets one. A vetoed bundle is redrafted with the
    remedy, up to `redrafts` times.
    """

    failure_below: float = field(default=0.8, validator=_SHARE)
    operations: int = field(default=2, validator=validators.ge(0))
    recall: int = field(default=3, validator=validators.ge(0))
    min_similarity: float = field(default=0.8, validator=_SHARE)
    redrafts: int = field(default=2, validator=validators.ge(0))
    max_chars: int = field(default=1500, validator=validators.ge(1))
    menu: MutatorMenu = MutatorMenu()
    evidence_prompt: Path = template(__file__, "evidence")
    diagnosis_prompt: Path = template(__file__, "diagnosis")
    skill_prompt: Path = template(__file__, "skill")
    rejected: int = field(default=5, validator=validators.ge(0))
    epitaphs: int = field(default=3, validator=validators.ge(0))
    max_tools: int = field(default=8, validator=validators.ge(0))
    full: Drafting = Drafting()

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        failed = antipatterns.failures(results, self.failure_below)
        if not failed:
            return list(bundles)
        ctx = ctx.fork(library=apply_bundles(library, bundles))
        is_short = use_short_form(ctx, self.evidence_prompt, self.diagnosis_prompt, self.skill_prompt)
        vetoed: list[Proposal] = []
        for number in range(1 + self.redrafts):
            if is_short:
                bundle = await self._draft_in_steps(ctx.fork(number), library, failed, vetoed)
            else:
                bundle = await self._draft_in_full(ctx.fork(number), library, results, vetoed)
            proposal = await ctx.review(bundle)
            if proposal.accepted:
                return [*bundles, bundle]
            if proposal.decisions[-1].gate != "skillsmith.veto":
                break
            vetoed.append(proposal)
        return list(bundles)

    async def _draft_in_full(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], vetoed: Sequence[Proposal]
    ) -> Bundle:
        failed = by_repair_priority(EcologyState.of(ctx), library, antipatterns.failures(results, self.failure_below))
        patterns: list[antipatterns.Pattern] = []
        for result in failed:
            nearest = await antipatterns.nearest(ctx, library, result, self.recall, self.min_similarity)
            patterns += [pattern for pattern in nearest if pattern not in patterns]
        passed = [result for result in results if result not in failed]
        rejected = [*vetoed, *rejected_proposals(ctx, failed, self.rejected)]
        evidence = Evidence(failed, passed, patterns, rejected, self._latest_epitaphs(ctx))
        max_chars = unless_default(self, "max_chars", agent_room(ctx) // 2)
        return await self.full.draft(ctx, evidence, self.menu, unless_default(self, "operations", None), max_chars)

    async def _draft_in_steps(
        self, ctx: LearnerContext, library: Library, failed: Sequence[Result], vetoed: Sequence[Proposal]
    ) -> Bundle:
        result, target = repair_target(EcologyState.of(ctx), library, failed)
        vetoes = [f"A draft was vetoed: {clip(proposal.reason, 700)}" for proposal in vetoed]
        return await self._draft(ctx, result, target, "\n".join([await self._evidence(ctx, library, result), *vetoes]))

    def _latest_epitaphs(self, ctx: LearnerContext) -> list[Epitaph]:
        return ctx.history.epitaphs[-self.epitaphs :] if self.epitaphs else []

    async def _evidence(self, ctx: LearnerContext, library: Library, result: Result) -> str:
        ecology = EcologyState.of(ctx)
        parts = active(library, result.attempt)
        known = await antipatterns.nearest(ctx, library, result, self.recall, self.min_similarity)
        return render(
            self.evidence_prompt,
            attempt=describe_result(result, min(prompt_limit(ctx) // 2, 8000), ctx.reference(result.task)),
            parts=standings(ecology, parts),
            conflicts=[(a.name, b.name) for a, b in ecology.conflicts(parts)],
            patterns=known,
            epitaphs=self._latest_epitaphs(ctx),
            rejected=rejected_proposals(ctx, [result], min(self.rejected, 1)),
        )

    async def _draft(self, ctx: LearnerContext, result: Result, target: Asset | None, evidence: str) -> Bundle:
        cause = clip(await ask_text(ctx, "diagnosis", render(self.diagnosis_prompt, evidence=evidence)), 600)
        evidence += f"\nDiagnosis: {cause}"
        edits = PendingEdits(ctx.library)
        told = evidence
        for number in range(self.operations):
            try:
                made = await self.menu.offer(ctx.fork(number), edits.head, told, result.task)
            except Mistake as mistake:
                ctx.discard(Bundle((), f"a tool operation for {result.task.id}", (result.task.key,)), str(mistake))
                break
            if not made:
                break
            edits.add(made)
            told += f"\nAlready done about it: {Bundle(tuple(made), '').title}."
        old = edits.head.get(target.name) if target else None
        skill = await self._skill(ctx, edits, result, old, evidence)
        if skill != old:
            edits.add([edits.head.put(skill)])
        return Bundle(edits.net, cause, (result.task.key,), (result.attempt.id,))

    async def _skill(
        self, ctx: LearnerContext, edits: PendingEdits, result: Result, old: Asset | None, evidence: str
    ) -> Asset:
        library = edits.head
        available = tools_in(library)
        new = [edit.name for edit in edits.net if edit.name in available]
        near = [name for name in (*new, *(old.uses if old else ()), *result.attempt.shown) if name in available]
        tools = [clip(library[name].text, 300) for name in dict.fromkeys(near)][: self.max_tools]
        draft = await ask_for(ctx, Skill, render(self.skill_prompt, evidence=evidence, old=old, tools=tools))
        workflow = draft.instructions.strip()
        trigger = clip(draft.when_to_use.strip(), 300)
        if not 0 < len(workflow) <= self.max_chars:
            raise Mistake(f"the workflow has {len(workflow)} characters, and 1 to {self.max_chars} are allowed")
        uses = tuple(sorted({*new, *(name for name in available if mentions(workflow, name))}))
        if old and (old.text, old.description, old.uses) == (workflow, trigger, uses):
            return old
        name = old.name if old else f"skill-{identifier(draft.name).replace('_', '-')}"
        if not old and name in library:
            name += f"-{digest(workflow)[:4]}"
        version = old.data.get("version", 1) + 1 if old else 1
        return with_cue(Asset("skill", name, trigger, workflow, uses=uses, data={"version": version}), result.task)


def repair_target(ecology: EcologyState, library: Library, failed: Sequence[Result]) -> tuple[Result, Asset | None]:
    """The failure to work on, and the skill to revise: of those active in a failure, the one falling fastest.

    A skill that is gaining is left alone, and the failure gets a new one.
    """
    suspects = [(r, asset) for r in failed for asset in active(library, r.attempt) if asset.kind == "skill"]
    suspects = [(result, skill) for result, skill in suspects if ecology.trend(skill) <= 0]
    if suspects:
        return min(suspects, key=lambda pair: ecology.trend(pair[1]))
    return min(failed, key=lambda result: (len(result.attempt.shown), result.verdict.score)), None
