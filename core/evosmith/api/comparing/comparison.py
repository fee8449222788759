"""A comparison's result, read from its runs: what each variant scored and cost, and how they differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from attrs import frozen

from evosmith.api.comparing.costs import Costs, costs
from evosmith.api.comparing.manifest import Manifest
from evosmith.config.builder import Builder
from evosmith.config.setup import new_builder
from evosmith.spec.protocols import Statistics
from evosmith.spec.serialise import to_data
from evosmith.spec.values import Estimate, Usage
from evosmith.store.reading import DEFAULT_STORE, Archive, open_run
from evosmith.store.summary import summarise

Scores = dict[str, list[float | None]]
"""By task, each seed's score."""


@frozen
class Variant:
    """`score` is on the `n` tasks that every seed scored. `costs` are summed over the seeds, as if it had run alone."""

    name: str
    status: str
    runs: tuple[str, ...]
    n: int
    unscored: int
    score: Estimate | None
    categories: dict[str, Estimate]
    costs: Costs
    library_size: float
    remarks: tuple[str, ...]


@frozen
class Difference:
    """`variant` less `against`, on the `n` tasks that both scored with every seed."""

    variant: str
    against: str
    difference: float | None
    interval: tuple[float, float] | None
    verdict: Literal["better", "worse", "inconclusive"]
    n: int
    tasks_needed: int | None
    note: str


@frozen
class Comparison:
    """`usage` is what was really paid for: work that variants shared counts once.

    `confidence` is the level of the intervals, if the statistics have an option of that name.
    """

    name: str
    status: str
    protocol: str
    seeds: tuple[int, ...]
    variants: tuple[Variant, ...]
    comparisons: tuple[Difference, ...]
    interaction: Difference | None
    usage: Usage
    confidence: float | None = None

    def as_json(self) -> dict[str, Any]:
        data: dict[str, Any] = to_data(self)
        data["usage"]["tokens"] = self.usage.tokens
        return data

    def rows(self) -> list[dict[str, Any]]:
        """A flat record for each variant, with its difference from the first. It suits a data frame."""
        gaps = {gap.variant: gap for gap in self.comparisons if gap.against == self.variants[0].name}
        return [_row(variant, gaps.get(variant.name)) for variant in self.variants]


def _row(variant: Variant, gap: Difference | None) -> dict[str, Any]:
    score, spent = variant.score, variant.costs
    return {
        "variant": variant.name,
        "status": variant.status,
        "tasks": variant.n,
        "unscored": variant.unscored,
        "score": score and score.mean,
        **dict(zip(("score_low", "score_high"), score.interval if score else (None, None), strict=True)),
        "difference": gap and gap.difference,
        **dict(zip(("difference_low", "difference_high"), (gap and gap.interval) or (None, None), strict=True)),
        "verdict": gap and gap.verdict,
        "library_size": variant.library_size,
        "calls": spent.total.calls,
        "learning_tokens": spent.learning.tokens,
        "solving_tokens": spent.solving.tokens,
        "usd": spent.total.usd,
        "model_seconds": spent.total.seconds,
    }


def open_comparison(
    name: str | None = None, store: str | Path = DEFAULT_STORE, *, plugins: Iterable[object] = ()
) -> Comparison:
    """A stored comparison, finished or not: by default the latest."""
    manifest = Manifest.read(name, Path(store))
    # A report must open after a plugin file has gone, unless the statistics may come from it.
    named = manifest.given.get("plugins") if "statistics" in manifest.given else None
    return read_comparison(manifest, Path(store), new_builder(named, [*map(Path, manifest.folders)], plugins))


def read_comparison(manifest: Manifest, store: Path, builder: Builder) -> Comparison:
    statistics = builder.build(Statistics, manifest.given.get("statistics", "paired"), "statistics")
    with ExitStack() as stack:
        opened = {run: stack.enter_context(open_run(run, store)) for runs in manifest.runs.values() for run in runs}
        runs = {name: [opened[run] for run in names] for name, names in manifest.runs.items()}
        scores = {name: _scores(found) for name, found in runs.items()}
        variants = tuple(_variant(name, found, scores[name], statistics) for name, found in runs.items())
        some = next(found for found in runs.values() if found)
        seeds, protocol, paid = tuple(run.seed() for run in some), some[0].fact("config")["protocol"], _paid(opened)

    first, *others = runs
    pairs = [(name, first) for name in others]
    pairs += [(target, name) for name, target in manifest.controls.items() if first not in (name, target)]
    count = len(pairs) + bool(manifest.interaction)

    def contrast(variant: str, against: str, plus: Sequence[str], minus: Sequence[str]) -> Difference:
        sides = [scores[name] for name in plus], [scores[name] for name in minus]
        return _difference(variant, against, *sides, statistics, count, seeds)

    interaction = None
    if manifest.interaction:
        both, without_a, without_b, neither = manifest.interaction
        interaction = contrast(without_a, without_b, [both, neither], [without_a, without_b])
    status = next((s for s in ("running", "failed", "stopped") if any(v.status == s for v in variants)), "done")
    comparisons = tuple(contrast(name, against, [name], [against]) for name, against in pairs)
    confidence = getattr(statistics, "confidence", None)
    return Comparison(manifest.name, status, protocol, seeds, variants, comparisons, interaction, paid, confidence)


def _scores(runs: Sequence[Archive]) -> Scores:
    """Nothing, until every seed is done: half a test is a biased one."""
    found: Scores = defaultdict(list)
    if any(run.status != "done" for run in runs):
        return {}
    for run in runs:
        for row in run.sql("SELECT task, score FROM results WHERE stage = 'after' ORDER BY task"):
            found[row["task"]].append(row["score"])
    return dict(found)


def _table(columns: Iterable[Sequence[float | None]]) -> list[list[float]]:
    """Seeds by tasks, of the tasks that are scored throughout."""
    whole = [[score or 0.0 for score in column] for column in columns if None not in column]
    return [list(row) for row in zip(*whole, strict=True)]


def _variant(name: str, runs: Sequence[Archive], scores: Scores, statistics: Statistics) -> Variant:
    statuses = {run.status for run in runs} or {"stopped"}
    by_category = defaultdict[str, list[list[float | None]]](list)
    if scores:
        for row in runs[0].sql("SELECT key, category FROM tasks WHERE category != '' ORDER BY category"):
            if row["key"] in scores:
                by_category[row["category"]].append(scores[row["key"]])
    table = _table(scores.values())
    return Variant(
        name,
        next(status for status in ("running", "failed", "stopped", "done") if status in statuses),
        tuple(run.name for run in runs),
        len(table[0]) if table else 0,
        sum(column.count(None) for column in scores.values()),
        statistics.score(table) if table else None,
        {category: statistics.score(part) for category, columns in by_category.items() if (part := _table(columns))},
        sum(map(costs, runs), Costs()),
        fmean(len(run.library()) for run in runs) if runs else 0.0,
        _remarks(runs),
    )


def _remarks(runs: Sequence[Archive]) -> tuple[str, ...]:
    """A remark may hold a count, so it says which seeds it is about."""
    if not runs:
        return ("Its target has not finished.",)
    seeds = defaultdict[str, list[str]](list)
    for run in runs:
        for remark in summarise(run).remarks:
            seeds[remark].append(str(run.seed()))
    if len(runs) == 1:
        return tuple(seeds)
    return tuple(
        f"{remark} (Seed {found[0]}.)" if len(found) == 1 else f"{remark} (Each of seeds {', '.join(found)}.)"
        for remark, found in seeds.items()
    )


def _difference(
    variant: str,
    against: str,
    plus: Sequence[Scores],
    minus: Sequence[Scores],
    statistics: Statistics,
    comparisons: int,
    seeds: Sequence[int],
) -> Difference:
    sides = [*plus, *minus]
    tasks = [task for task in plus[0] if all(None not in side.get(task, [None]) for side in sides)]
    if not tasks:
        why = "No task was scored on both sides." if all(sides) else "Not compared, as a side has not finished."
        return Difference(variant, against, None, None, "inconclusive", 0, None, why)

    def total(group: Sequence[Scores], task: str, seed: int) -> float:
        return sum(side[task][seed] or 0.0 for side in group)

    scale = len(plus)  # An interaction runs from -2 to 2.
    table = [[(total(plus, t, seed) - total(minus, t, seed)) / scale for t in tasks] for seed in range(len(seeds))]
    found = statistics.difference(table, comparisons)
    low, high = (scale * end for end in found.interval)
    notes = []
    if low <= 0 <= high:
        more = f", and {found.seeds_needed} seeds," if (found.seeds_needed or 0) > len(seeds) else ""
        settle = f": about {found.tasks_needed:,} tasks{more} would settle it" if found.tasks_needed else ""
        notes.append(f"Not enough data{settle}.")
    if len(seeds) == 1:
        notes.append(f"This holds for seed {seeds[0]} only.")
    if left_out := len(plus[0]) - len(tasks):
        notes.append(f"Unscored on a side, and left out of both: {left_out} of {len(plus[0])} tasks.")
    verdict: Any = "inconclusive"
    if low > 0:
        verdict = "better"
    elif high < 0:
        verdict = "worse"
    return Difference(
        variant, against, scale * found.mean, (low, high), verdict, len(tasks), found.tasks_needed, " ".join(notes)
    )


def _paid(runs: Mapping[str, Archive]) -> Usage:
    query = "SELECT key, input_tokens, output_tokens, usd FROM calls"
    calls = {row["key"]: row for run in runs.values() for row in run.sql(query)}
    return sum((Usage(1, row["input_tokens"], row["output_tokens"], row["usd"]) for row in calls.values()), Usage())
