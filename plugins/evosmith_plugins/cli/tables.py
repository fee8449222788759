"""A comparison's tables, as the terminal, the report and saved files all show them."""

from collections.abc import Iterable

from evosmith import Comparison, Estimate
from evosmith_plugins.cli.output import duration

Rows = list[list[str]]
"""A header, then the rows."""


def scored(score: Estimate | None) -> str:
    if score is None:
        return "-"
    low, high = score.interval
    return f"{score.mean:.0%} ({100 * low:.0f} to {100 * high:.0f})"


def points(difference: float | None, interval: tuple[float, float] | None) -> str:
    if difference is None or interval is None:
        return "-"
    return f"{signed(difference)} ({signed(interval[0])} to {signed(interval[1])})"


def signed(difference: float) -> str:
    """In percentage points. One that would round to 0 gets a decimal, as a verdict can turn on its sign."""
    amount = round(100 * difference, 1)
    if amount == 0:
        return "0"
    return f"{amount:+.1f}" if abs(amount) < 1 else f"{100 * difference:+.0f}"


def interval_name(comparison: Comparison) -> str:
    return f"{100 * comparison.confidence:g}% interval" if comparison.confidence else "interval"


def overview(comparison: Comparison) -> Rows:
    first, interval = comparison.variants[0].name, interval_name(comparison)
    gaps = {gap.variant: gap for gap in comparison.comparisons if gap.against == first}
    rows = [["variant", f"score ({interval})", f"points over {first}", "verdict", "assets", "unscored"]]
    for variant in comparison.variants:
        gap = gaps.get(variant.name)
        versus = [points(gap.difference, gap.interval), gap.verdict] if gap else ["", ""]
        score = scored(variant.score) if variant.status == "done" else variant.status
        rows.append([variant.name, score, *versus, f"{round(variant.library_size, 1):g}", str(variant.unscored)])
    return rows


def by_category(comparison: Comparison) -> Rows:
    variants = comparison.variants
    names = dict.fromkeys(category for variant in variants for category in variant.categories)
    rows = [[name, *(scored(variant.categories.get(name)) for variant in variants)] for name in names]
    return [["category", *(variant.name for variant in variants)], *rows]


def spending(comparison: Comparison) -> Rows:
    """What each variant would have cost alone, then the rows that bring those to what was paid, then that total."""
    paid, variants = comparison.usage, comparison.variants
    rows = [["variant", "calls", "tokens", "dollars", "tokens to learn", "tokens to solve", "model time"]]

    def amounts(calls: int, tokens: int, usd: float | None) -> list[str]:
        return [f"{calls:,}", f"{tokens:,}", price(usd, paid.usd)]

    for variant in variants:
        costs, total = variant.costs, variant.costs.total
        parts = [f"{costs.learning.tokens:,}", f"{costs.solving.tokens:,}", duration(total.seconds)]
        rows.append([variant.name, *amounts(total.calls, total.tokens, total.usd), *parts])

    measuring = [variant.costs.measuring for variant in variants]
    charged = [*measuring, *(variant.costs.total for variant in variants)]
    charged_usd = _sum(cost.usd for cost in charged)
    adjustments = {
        "testing before learning, and grading": (
            sum(cost.calls for cost in measuring),
            sum(cost.tokens for cost in measuring),
            _sum(cost.usd for cost in measuring),
        ),
        "repeated calls, paid for once": (
            paid.calls - sum(cost.calls for cost in charged),
            paid.tokens - sum(cost.tokens for cost in charged),
            None if paid.usd is None or charged_usd is None else paid.usd - charged_usd,
        ),
    }
    rows += [[name, *amounts(*spent), "", "", ""] for name, spent in adjustments.items() if spent[0]]
    return [*rows, ["paid in all", *amounts(paid.calls, paid.tokens, paid.usd), "", "", ""]]


def by_role(comparison: Comparison) -> Rows:
    rows = [["variant", "role", "calls", "tokens", "dollars", "model time"]]
    for variant in comparison.variants:
        for role, cost in variant.costs.roles.items():
            usd = price(cost.usd, comparison.usage.usd)
            rows.append([variant.name, role, f"{cost.calls:,}", f"{cost.tokens:,}", usd, duration(cost.seconds)])
    return rows


def price(usd: float | None, total: float | None) -> str:
    """One of a column of prices. The parts of a small `total` get more decimals, or they would not add up to it."""
    if usd is None:
        return "unknown"
    decimals = 4 if 0 < (total or abs(usd)) < 1 else 2
    sign = "-" if round(usd, decimals) < 0 else ""
    return f"{sign}${abs(usd):,.{decimals}f}"


def _sum(prices: Iterable[float | None]) -> float | None:
    known = list(prices)
    return None if None in known else sum(filter(None, known))
