"""A comparison's result in words."""

from evosmith import Comparison, Difference
from evosmith_plugins.cli.output import count, listed
from evosmith_plugins.cli.tables import interval_name, signed

_TOGETHER = {
    "better": "The two parts are worth more together than apart",
    "worse": "The two parts are worth less together than apart",
    "inconclusive": "It is not clear whether the two parts are worth more together than apart",
}


def headline(comparison: Comparison) -> str:
    first = comparison.variants[0].name
    gaps = [gap for gap in comparison.comparisons if gap.against == first]
    clauses = []
    for verdict in ("better", "worse"):
        if names := [gap.variant for gap in gaps if gap.verdict == verdict]:
            clauses.append(f"{listed(names)} {'is' if len(names) == 1 else 'are'} {verdict} than {first}")
    text = ", and ".join(clauses) or f"No variant can be told apart from {first} on these tasks"
    if len(comparison.seeds) == 1:
        text += f", with seed {comparison.seeds[0]}"
    unfinished = [variant.name for variant in comparison.variants if variant.status != "done"]
    if not unfinished:
        return f"{text}."
    opening = f"{text};" if clauses else "There is no verdict yet:"
    return f"{opening} {listed(unfinished)} did not finish."


def scope(comparison: Comparison) -> str:
    seeds = count(len(comparison.seeds), "seed")
    if comparison.protocol == "online":
        return f"{seeds}, each task scored before it was learned from"
    return f"{seeds}, scored on held-out test tasks"


def sentences(comparison: Comparison) -> list[str]:
    """One for each difference, and one for the interaction."""
    interval = interval_name(comparison)
    found = [_difference(gap, interval) for gap in comparison.comparisons]
    if comparison.interaction:
        found.append(_interaction(comparison.interaction, interval))
    return found


def _difference(gap: Difference, interval: str) -> str:
    if gap.difference is None or gap.interval is None:
        return f"{gap.variant} against {gap.against} is inconclusive. {gap.note}"
    amount, ends = signed(gap.difference), span(gap.interval)
    if gap.verdict == "inconclusive":
        return (
            f"{gap.variant} against {gap.against} is inconclusive, at {amount} points. "
            f"The {interval}, {ends}, includes 0, so the difference may be chance. {gap.note}"
        )
    text = f"{gap.variant} is {gap.verdict} than {gap.against}, by {amount} points ({interval}: {ends}). {gap.note}"
    return text.strip()


def _interaction(gap: Difference, interval: str) -> str:
    subject = f"Interaction of {gap.variant} and {gap.against}"
    if gap.difference is None or gap.interval is None:
        return f"{subject}: {gap.note}"
    figures = f"{signed(gap.difference)} points ({interval}: {span(gap.interval)})"
    return f"{subject}: {figures}. {_TOGETHER[gap.verdict]}. {gap.note}".strip()


def span(interval: tuple[float, float]) -> str:
    return f"{signed(interval[0])} to {signed(interval[1])}"
