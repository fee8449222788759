"""What reflection reads: the failures, the skills and tools in them, the ecology, and what was tried before."""

from collections.abc import Sequence
from typing import Any

from attrs import frozen

from evosmith import Asset, Epitaph, LearnerContext, Library, Proposal, Result
from evosmith_kit import (
    clip,
    clip_all,
    describe_asset,
    describe_assets,
    describe_result_in_full,
    prompt_limit,
)
from evosmith_plugins.methods.skillsmith.antipatterns import Pattern, as_text
from evosmith_plugins.methods.skillsmith.ecology import EcologyState, active


def rejected_proposals(ctx: LearnerContext, failed: Sequence[Result], most: int) -> list[Proposal]:
    """Those of earlier rounds: first any that came from these tasks, then whole bundles, and then the latest."""
    keys = {result.task.key for result in failed}
    earlier = [proposal for closed in reversed(ctx.history.rounds) for proposal in closed.proposals]
    rejected = [proposal for proposal in earlier if not proposal.accepted and proposal.bundle.tasks]
    return sorted(rejected, key=lambda each: (keys.isdisjoint(each.bundle.tasks), not each.bundle.edits))[:most]


def by_repair_priority(ecology: EcologyState, library: Library, failed: Sequence[Result]) -> list[Result]:
    """First the failure with the skill whose utility is falling fastest."""

    def steepest(result: Result) -> float:
        skills = [asset for asset in active(library, result.attempt) if asset.kind == "skill"]
        return min(map(ecology.trend, skills), default=0.0)

    return sorted(failed, key=steepest)


def standings(ecology: EcologyState, assets: Sequence[Asset]) -> list[dict[str, Any]]:
    return [{"name": a.name, "utility": ecology.utility(a), "trend": ecology.trend(a)} for a in assets]


@frozen
class Evidence:
    """A batch as the full form sees it. `failed` is in the order of repair."""

    failed: Sequence[Result]
    passed: Sequence[Result]
    patterns: Sequence[Pattern]
    rejected: Sequence[Proposal]
    epitaphs: Sequence[Epitaph]

    def variables(self, ctx: LearnerContext) -> dict[str, Any]:
        """For a prompt. They fill two thirds of it at most, which leaves room for the later turns."""
        chars, ecology, library = prompt_limit(ctx), EcologyState.of(ctx), ctx.library
        took_part = {asset.name: asset for result in self.failed for asset in active(library, result.attempt)}
        involved = sorted(took_part.values(), key=ecology.trend)
        first = [*involved, *library.with_dependencies(involved), *library]
        return {
            "library": describe_assets(list({asset.name: asset for asset in first}.values()), chars // 2),
            "parts": standings(ecology, involved) if ecology.state else [],
            "interactions": [(a.name, b.name, beta) for a, b, beta in ecology.interactions(involved)],
            "failures": _describe_results(ctx, self.failed, chars * 4 // 5),
            "successes": _describe_results(ctx, self.passed, chars // 5),
            "patterns": clip_all(_describe_patterns(self.patterns), chars // 8),
            "rejected": [_describe_rejection(each, chars // 4 // len(self.rejected)) for each in self.rejected],
            "epitaphs": self.epitaphs,
        }


def _describe_results(ctx: LearnerContext, results: Sequence[Result], chars: int) -> list[str]:
    return [describe_result_in_full(result, chars // len(results), ctx.reference(result.task)) for result in results]


def _describe_patterns(patterns: Sequence[Pattern]) -> list[str]:
    """Failures that had one diagnosis and one remedy are told together."""
    symptoms: dict[str, list[str]] = {}
    for pattern in patterns:
        remedy = pattern["remedy"]
        lesson = [
            f"It was put down to the {pattern['attribution']}.",
            pattern.get("cause") or (remedy["fix"] if remedy else ""),
            f"It was mended by {remedy['bundle']}, which must not be undone." if remedy else "It has no remedy yet.",
        ]
        symptom = f"Round {pattern['round']}: {as_text(pattern['signature'])}"
        symptoms.setdefault(" ".join(filter(None, lesson)), []).append(symptom)
    return ["\n  ".join([*seen, lesson]) for lesson, seen in symptoms.items()]


def _describe_rejection(proposal: Proposal, chars: int) -> str:
    bundle = proposal.bundle
    edits = [describe_asset(edit.asset) if edit.asset else f"It removed `{edit.name}`." for edit in bundle.edits]
    lines = [
        f"Why it was rejected: {clip(proposal.reason, chars // 4)}",
        f"Its reasoning: {clip(bundle.rationale, chars // 4)}",
    ]
    return "\n\n".join([*lines, *clip_all(edits, chars - sum(map(len, lines)))])
