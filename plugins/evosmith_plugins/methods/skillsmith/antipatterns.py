"""Anti-patterns: failures on record, which speed up diagnosis and veto a known mistake."""

from collections.abc import Sequence
from typing import Any

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, Context, Decision, Library, Result
from evosmith_kit import asset_content, clip, error_lines
from evosmith_plugins.methods.skillsmith.ecology import WEAK, Habitat, active

Pattern = dict[str, Any]
"""A `signature` (components, error class, symptom), an `attribution`, and a `remedy`, which is None while open."""

_SHARE = [validators.ge(0.0), validators.le(1.0)]


def failures(results: Sequence[Result], below: float) -> list[Result]:
    return [result for result in results if (result.verdict.score or 0.0) < below]


def signature(library: Library, result: Result) -> dict[str, Any]:
    attempt = result.attempt
    met = error_lines(attempt)[-1:] if attempt.error or attempt.answer is None else []
    return {
        "components": sorted(asset.name for asset in active(library, attempt)),
        "error_class": met[0].partition(":")[0] if met else "no answer" if attempt.answer is None else "wrong answer",
        "symptom": f"{clip((met or [result.verdict.critique])[0], 200)} On: {clip(result.task.prompt, 200)}",
    }


def attribution(ctx: Context, library: Library, result: Result) -> str:
    """A tool that raised, else two skills known to conflict, else the skill, or the lack of one."""
    parts = active(library, result.attempt)
    traces = [step.error for step in result.attempt.runs if step.error]
    if any(f", in {part.name}:" in trace for part in parts for trace in traces):
        return "tool"
    if Habitat.of(ctx).conflicts(parts):
        return "interaction"
    return "tool" if parts and all(part.code for part in parts) else "skill"


def as_text(signed: dict[str, Any]) -> str:
    return f"{signed['error_class']}, with {', '.join(signed['components']) or 'no skill'}: {signed['symptom']}"


async def similarities(ctx: Context, query: str, texts: Sequence[str]) -> list[float]:
    """By the run's own memory, so that there is one meaning of "similar"."""
    shelf = Library.of(Asset("text", str(place), cue=text) for place, text in enumerate(texts))
    hits = await ctx.fork(library=shelf).search(query, k=len(texts))
    found = {hit.asset.name: hit.similarity for hit in hits}
    return [found.get(str(place), 0.0) for place in range(len(texts))]


async def nearest(ctx: Context, library: Library, result: Result, k: int, floor: float) -> list[Pattern]:
    """The anti-patterns of earlier rounds that are most like this failure."""
    known = [pattern for pattern in ctx.notes.get("antipatterns", []) if pattern["round"] < ctx.round]
    scores = await similarities(ctx, as_text(signature(library, result)), [as_text(p["signature"]) for p in known])
    return [known[i] for i in sorted(range(len(known)), key=lambda i: -scores[i])[:k] if scores[i] >= floor]


@frozen
class AntiPatterns:
    """Records each failure, a score under `failure_below`, and resolves it once a bundle made from it is committed.

    It makes no model call, and keeps `capacity` records, resolved ones first.
    """

    failure_below: float = field(default=0.8, validator=_SHARE)
    capacity: int = field(default=200, validator=validators.ge(1))

    def learn(
        self, ctx: Context, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> Sequence[Bundle]:
        patterns: list[Pattern] = ctx.notes.get("antipatterns", [])
        for pattern in patterns:
            pattern["remedy"] = pattern["remedy"] or _remedy(ctx, pattern)
        for result in failures(results, self.failure_below):
            signed = signature(library, result)
            if same := next((p for p in patterns if p["signature"] == signed and not p["remedy"]), None):
                same["attempts"] = [*same["attempts"], result.attempt.id][-10:]
                continue
            blamed = attribution(ctx, library, result)
            record = {"signature": signed, "attribution": blamed, "remedy": None, "attempts": [result.attempt.id]}
            patterns.append(record | {"round": ctx.round})
        ctx.notes["antipatterns"] = sorted(patterns, key=lambda pattern: bool(pattern["remedy"]))[-self.capacity :]
        return bundles


def _remedy(ctx: Context, pattern: Pattern) -> dict[str, Any] | None:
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
class Veto:
    """Rejects a bundle that brings back what a resolved anti-pattern blamed, or what was retired as weak.

    That is an asset at `min_similarity` to the faulty version, and nearer to it than to its fix.
    """

    min_similarity: float = field(default=0.85, validator=_SHARE)

    async def review(self, ctx: Context, bundle: Bundle, candidate: Library) -> Decision:
        known = [
            (faulty, fixed, f"{as_text(pattern['signature'])} The remedy was: {pattern['remedy']['fix']}")
            for pattern in ctx.notes.get("antipatterns", [])
            if pattern["remedy"]
            for faulty, fixed in pattern["remedy"]["replaced"]
        ]
        known += [
            (
                asset_content(epitaph.asset),
                "",
                f"{epitaph.asset.name} was retired in round {epitaph.round}, as it {epitaph.why}",
            )
            for epitaph in ctx.history.epitaphs
            if epitaph.why.startswith(WEAK)
        ]
        texts = [text for faulty, fixed, _ in known for text in (faulty, fixed or faulty)]
        for asset in (edit.asset for edit in bundle.edits if edit.asset and known):
            scores = await similarities(ctx, asset_content(asset), texts)
            for (faulty, fixed, story), to_faulty, to_fixed in zip(known, scores[::2], scores[1::2], strict=True):
                if asset_content(asset) == faulty or (
                    to_faulty >= self.min_similarity and (not fixed or to_faulty > to_fixed)
                ):
                    return Decision(False, f"{asset.name} repeats a known mistake. {story}")
        return Decision(True, "it repeats no known mistake")
