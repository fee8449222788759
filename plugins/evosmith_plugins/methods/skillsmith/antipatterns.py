"""Anti-patterns: failures on record, which speed up diagnosis and veto a known mistake."""

import re
from collections.abc import Sequence
from typing import Any

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, Decision, LearnerContext, Library, Result
from evosmith_kit import asset_content, clip, error_lines
from evosmith_plugins.methods.skillsmith.ecology import WEAK, EcologyState, active

Pattern = dict[str, Any]
"""A `signature` (components, error class, symptom), an `attribution`, and a `remedy`, which is None while open.

One that a strong model has diagnosed also has a `cause`.
"""

_SHARE = [validators.ge(0.0), validators.le(1.0)]


def failures(results: Sequence[Result], below: float) -> list[Result]:
    return [result for result in results if (result.verdict.score or 0.0) < below]


def signature(library: Library, result: Result) -> dict[str, Any]:
    attempt = result.attempt
    errors = error_lines(attempt)
    if errors and (attempt.error or attempt.answer is None):
        symptom = errors[-1]
        error_class = symptom.partition(":")[0]
    else:
        symptom = result.verdict.critique
        error_class = "no answer" if attempt.answer is None else "wrong answer"
    return {
        "components": sorted(asset.name for asset in active(library, attempt)),
        "error_class": error_class,
        "symptom": f"{clip(symptom, 200)} On: {clip(result.task.query, 200)}",
    }


def attribution(ctx: LearnerContext, library: Library, result: Result) -> str:
    """A tool that raised, else two skills known to conflict, else the skill, or the lack of one."""
    parts = active(library, result.attempt)
    traces = [step.error for step in result.attempt.runs if step.error]
    if any(re.search(rf", in {re.escape(part.name)}\b", trace) for part in parts for trace in traces):
        return "tool"
    if EcologyState.of(ctx).conflicts(parts):
        return "interaction"
    return "tool" if parts and all(part.code for part in parts) else "skill"


def explain(ctx: LearnerContext, result: Result, blame: str, cause: str) -> None:
    """Puts a model's diagnosis on the record of this failure, in place of what the trace suggested."""
    for pattern in ctx.notes.get("antipatterns", []):
        if result.attempt.id in pattern["attempts"] and not pattern["remedy"]:
            pattern.update(attribution=blame, cause=cause)


def as_text(signed: dict[str, Any]) -> str:
    return f"{signed['error_class']}, with {', '.join(signed['components']) or 'no skill'}: {signed['symptom']}"


async def similarities(ctx: LearnerContext, query: str, texts: Sequence[str]) -> list[float]:
    """By the run's own memory, so that there is one meaning of "similar"."""
    candidates = Library.of(Asset("text", str(index), cue=text) for index, text in enumerate(texts))
    hits = await ctx.fork(library=candidates).search(query, k=len(texts))
    found = {hit.asset.name: hit.similarity for hit in hits}
    return [found.get(str(index), 0.0) for index in range(len(texts))]


async def nearest(ctx: LearnerContext, library: Library, result: Result, k: int, floor: float) -> list[Pattern]:
    """The anti-patterns of earlier rounds that are most like this failure."""
    known = [pattern for pattern in ctx.notes.get("antipatterns", []) if pattern["round"] < ctx.round]
    scores = await similarities(ctx, as_text(signature(library, result)), [as_text(p["signature"]) for p in known])
    ranked = sorted(zip(scores, known, strict=True), key=lambda pair: -pair[0])
    return [pattern for score, pattern in ranked[:k] if score >= floor]


@frozen
class AntiPatterns:
    """Records each failure, a score under `failure_below`, and resolves it once a bundle made from it is committed.

    It makes no model call, and keeps `capacity` records, resolved ones first.
    """

    failure_below: float = field(default=0.8, validator=_SHARE)
    capacity: int = field(default=200, validator=validators.ge(1))

    def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> Sequence[Bundle]:
        patterns: list[Pattern] = ctx.notes.get("antipatterns", [])
        for pattern in patterns:
            pattern["remedy"] = pattern["remedy"] or _remedy(ctx, pattern)
        for result in failures(results, self.failure_below):
            signed = signature(library, result)
            if same := next((p for p in patterns if p["signature"] == signed and not p["remedy"]), None):
                same["attempts"] = [*same["attempts"], result.attempt.id][-10:]
                continue
            blame = attribution(ctx, library, result)
            record = {"signature": signed, "attribution": blame, "remedy": None, "attempts": [result.attempt.id]}
            patterns.append(record | {"round": ctx.round})
        ctx.notes["antipatterns"] = sorted(patterns, key=lambda pattern: bool(pattern["remedy"]))[-self.capacity :]
        return bundles


def _remedy(ctx: LearnerContext, pattern: Pattern) -> dict[str, Any] | None:
    """The fix and its bundle, with each component that it replaced as it was and as it became."""
    for proposal in ctx.history.proposals:
        if proposal.library and set(proposal.bundle.attempts) & set(pattern["attempts"]):
            before = ctx.history.libraries[proposal.parent]
            replaced = [
                [asset_content(before[edit.name]), asset_content(edit.asset) if edit.asset else ""]
                for edit in proposal.bundle.edits
                if edit.name in pattern["signature"]["components"] and edit.name in before
            ]
            bundle = proposal.bundle
            return {"fix": bundle.rationale, "bundle": bundle.title, "library": proposal.library, "replaced": replaced}
    return None


@frozen
class KnownMistake:
    """An asset's content when it was at fault, and after its fix. `fixed` is empty if it was removed."""

    faulty: str
    fixed: str
    description: str


def _known_mistakes(ctx: LearnerContext) -> list[KnownMistake]:
    known = []
    for pattern in ctx.notes.get("antipatterns", []):
        if remedy := pattern["remedy"]:
            description = f"{as_text(pattern['signature'])} The remedy was: {remedy['fix']}"
            known += [KnownMistake(faulty, fixed, description) for faulty, fixed in remedy["replaced"]]
    for epitaph in ctx.history.epitaphs:
        if epitaph.why.startswith(WEAK):
            description = f"{epitaph.asset.name} was retired in round {epitaph.round}, as it {epitaph.why}"
            known.append(KnownMistake(asset_content(epitaph.asset), "", description))
    return known


@frozen
class Veto:
    """Rejects a bundle that brings back what a resolved anti-pattern blamed, or what was retired as weak.

    That is an asset at `min_similarity` to the faulty version, and nearer to it than to its fix.
    """

    min_similarity: float = field(default=0.85, validator=_SHARE)

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        known = _known_mistakes(ctx)
        for edit in bundle.edits:
            if edit.asset and (mistake := await self._repeated(ctx, asset_content(edit.asset), known)):
                likeness = f"It reads too much like the version that was at fault: {clip(mistake.faulty, 400)}"
                return Decision(False, f"{edit.name} repeats a known mistake. {mistake.description}\n{likeness}")
        return Decision(True, "it repeats no known mistake")

    async def _repeated(self, ctx: LearnerContext, content: str, known: Sequence[KnownMistake]) -> KnownMistake | None:
        if not known:
            return None
        texts = [text for mistake in known for text in (mistake.faulty, mistake.fixed or mistake.faulty)]
        scores = await similarities(ctx, content, texts)
        for mistake, to_faulty, to_fixed in zip(known, scores[::2], scores[1::2], strict=True):
            nearer_the_fault = not mistake.fixed or to_faulty > to_fixed
            if content == mistake.faulty or (to_faulty >= self.min_similarity and nearer_the_fault):
                return mistake
        return None
