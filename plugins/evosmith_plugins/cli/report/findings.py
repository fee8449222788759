"""The report's first screen: who won, how surely, at what cost, and what was learned."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from evosmith import Archive, Comparison, Scores, Summary, Variant
from evosmith_plugins.cli import setting, tables, verdicts
from evosmith_plugins.cli.assets import gist
from evosmith_plugins.cli.output import count, dollars, duration, listed, one_line, percent
from evosmith_plugins.cli.report.charts import Gap
from evosmith_plugins.cli.report.members import Member
from evosmith_plugins.cli.tables import Rows, signed

MOST_LEARNED = 3
MOST_GAPS = 12


@frozen
class Findings:
    """`table` and `records` are also what is saved in other formats. `details` explain the `gaps`, one by one."""

    name: str
    conclusion: str
    explanation: str
    interval: str
    facts: dict[str, str]
    table: Rows
    records: list[dict[str, Any]]
    gaps: list[Gap]
    details: list[str]
    cautions: list[str]
    costs: Rows
    featured: Member | None


def of_comparison(comparison: Comparison, members: Sequence[Member]) -> Findings:
    variants = comparison.variants
    gaps = [(f"{gap.variant} \N{MINUS SIGN} {gap.against}", gap) for gap in comparison.comparisons]
    if comparison.interaction:
        gaps.append(("interaction", comparison.interaction))
    by_remark = defaultdict(list)
    for variant in variants:
        for remark in variant.remarks:
            by_remark[remark].append(variant.name)
    cautions = [
        remark if len(names) == len(variants) else f"{listed(names)}: {remark}" for remark, names in by_remark.items()
    ]
    scores = {variant.name: variant.score.mean for variant in variants if variant.score}
    learners = [member for member in members if member.learned]
    usage = comparison.usage
    return Findings(
        name=comparison.name,
        conclusion=verdicts.headline(comparison),
        explanation=_about_the_best(comparison),
        interval=tables.interval_name(comparison),
        facts=_facts(members, len(comparison.seeds)) | {"Spent in all": _spent(usage.usd, usage.calls, usage.tokens)},
        table=tables.overview(comparison),
        records=comparison.rows(),
        gaps=[(label, gap.difference or 0.0, gap.interval) for label, gap in gaps if gap.interval],
        details=verdicts.sentences(comparison),
        cautions=[*_seed_caution(comparison.seeds, members), *_method_cautions(members), *cautions],
        costs=tables.spending(comparison),
        featured=max(learners, key=lambda member: scores.get(member.variant, -1), default=None),
    )


def _about_the_best(comparison: Comparison) -> str:
    """How the variant with the largest gain compares with the first."""
    first, *others = comparison.variants
    gaps = {gap.variant: gap for gap in comparison.comparisons if gap.against == first.name and gap.interval}
    gains = {name: gap.difference or 0.0 for name, gap in gaps.items()}
    if not gains:
        return ""
    leaders = [variant for variant in others if gains.get(variant.name) == max(gains.values())]
    best = min(leaders, key=lambda variant: (variant.costs.total.usd or 0, variant.costs.total.tokens))
    gap = gaps[best.name]
    if not (gap.interval and best.score and first.score):
        return ""
    rank = ""
    if len(leaders) > 1:
        rank = f", the cheapest of {len(leaders)} variants that tie,"
    elif len(gains) > 1:
        rank = f", the best of the {len(gains)} that were compared with {first.name},"
    return (
        f"{best.name}{rank} scored {percent(best.score.mean)}, and {first.name} {percent(first.score.mean)}. "
        f"On the {count(gap.n, 'task')} with both scores, the difference is {signed(gap.difference or 0)} points. "
        f"{_how_surely(gap.interval, tables.interval_name(comparison))} {_price_of(best, first)}"
    )


def _how_surely(interval: tuple[float, float], name: str) -> str:
    low, high = interval
    meaning = "includes 0, so it may be chance" if low <= 0 <= high else "excludes 0, so it is unlikely to be chance"
    return f"Its {name}, {verdicts.span(interval)} points, {meaning}."


def _price_of(variant: Variant, first: Variant) -> str:
    own, other = variant.costs.total, first.costs.total
    if own.usd and other.usd:
        amounts = dollars(own.usd), dollars(other.usd)
    else:
        amounts = count(own.tokens, "token"), f"{other.tokens:,}"
    return f"Learning included, {variant.name} cost {amounts[0]}, and {first.name} {amounts[1]}."


def of_run(summary: Summary, members: Sequence[Member]) -> Findings:
    named = dict(summary.categories) if len(summary.categories) > 1 else {}
    named["all tasks"] = summary.test
    has_changed = any(member.learned or member.removed for member in members)
    gaps = [(name, _gain(scores) or 0.0, scores.interval) for name, scores in named.items() if scores.interval]
    if len(gaps) > MOST_GAPS:
        gaps = gaps[-1:]
    usage, rounds = summary.usage, max(len(member.history.rounds) for member in members)
    facts = {
        "Method": f"{summary.preset}, {count(rounds, 'round')} of learning",
        **_facts(members, len(members)),
        "Spent": f"{_spent(usage.usd, usage.calls, usage.tokens)}, {duration(summary.seconds)}",
    }
    conclusion, explanation = _run_result(summary, has_changed)
    return Findings(
        name=summary.run,
        conclusion=conclusion,
        explanation=explanation,
        interval="95% interval",
        facts=facts,
        table=_run_table(named, has_learning=bool(rounds)),
        records=[_record(name, scores) for name, scores in named.items()],
        gaps=gaps if has_changed else [],
        details=[],
        cautions=[*_method_cautions(members), *summary.remarks],
        costs=_run_costs(members[0].run),
        featured=next((member for member in members if member.learned), None),
    )


def _run_result(summary: Summary, has_changed: bool) -> tuple[str, str]:
    test = summary.test
    if test.after is None or test.interval is None:
        state = "failed" if summary.status == "failed" else f"is {summary.status}"
        return f"There is no score yet: the run {state}.", ""
    if not has_changed and test.after == test.before:
        return f"The agent scored {percent(test.after)}, and its library did not change.", ""
    low, high = test.interval
    if low > 0:
        verdict = "Learning helped."
    elif high < 0:
        verdict = "Learning made the agent worse."
    else:
        verdict = "It is not clear that learning helped."
    explanation = (
        "The agent tried the same tasks before and after learning, and learned from none before it was scored. "
        f"The difference is {signed(_gain(test) or 0)} points. {_how_surely(test.interval, '95% interval')}"
    )
    return f"The score went from {percent(test.before)} to {percent(test.after)}. {verdict}", explanation


def _gain(scores: Scores) -> float | None:
    return None if scores.after is None else scores.after - (scores.before or 0)


def _run_table(named: dict[str, Scores], *, has_learning: bool) -> Rows:
    if not has_learning:
        rows = [[name, str(s.n), percent(s.after), str(s.unscored)] for name, s in named.items()]
        return [["category", "tasks", "score", "unscored"], *rows]
    rows = [
        [name, str(s.n), percent(s.before), percent(s.after), tables.points(_gain(s), s.interval), str(s.unscored)]
        for name, s in named.items()
    ]
    return [["category", "tasks", "before", "after", "gain in points (95% interval)", "unscored"], *rows]


def _record(name: str, scores: Scores) -> dict[str, Any]:
    low, high = scores.interval or (None, None)
    counts = {"tasks": name, "n": scores.n, "unscored": scores.unscored}
    return counts | {"before": scores.before, "after": scores.after, "gain": _gain(scores), "low": low, "high": high}


def _run_costs(run: Archive) -> Rows:
    """By role, and in all."""
    found = run.sql(
        "SELECT role, count(*) AS calls, coalesce(sum(input_tokens), 0) AS sent, "
        "coalesce(sum(output_tokens), 0) AS received, coalesce(sum(seconds), 0) AS seconds, "
        "CASE WHEN count(usd) = count(*) THEN coalesce(sum(usd), 0) END AS usd "
        "FROM calls GROUP BY ROLLUP (role) ORDER BY role NULLS LAST"
    )
    rows = [["role of the model", "calls", "tokens", "dollars", "tokens sent", "tokens received", "model time"]]
    for row in found:
        totals = [f"{row['calls']:,}", f"{row['sent'] + row['received']:,}", tables.price(row["usd"], found[-1]["usd"])]
        parts = [f"{row['sent']:,}", f"{row['received']:,}", duration(row["seconds"])]
        rows.append([row["role"] or "paid in all", *totals, *parts])
    return rows


def _facts(members: Sequence[Member], seeds: int) -> dict[str, str]:
    run = members[0].run
    by_model = defaultdict[str, dict[str, None]](dict)
    for member in members:
        by_model[setting.models(member.run)][member.variant] = None
    if len(by_model) == 1:
        (models,) = by_model
    else:
        models = "; ".join(f"{model} in {listed(list(variants))}" for model, variants in by_model.items())
    sizes = {row["split"]: row["n"] for row in run.sql("SELECT split, count(*) AS n FROM tasks GROUP BY split")}
    if run.graded_split == "train":
        scored = f"{count(sizes.get('train', 0), 'task')}, each before it was learned from"
    else:
        scored = count(sizes.get("test", 0), "held-out test task")
    grader = setting.grader(run)
    if setting.is_graded_by_a_model(run):
        grader += ": a model's own judgement"
    return {
        "Model": models,
        "Tasks from": setting.task_source(run),
        "Scored on": f"{scored}, {count(seeds, 'seed')}",
        "Grader": grader,
    }


def _spent(usd: float | None, calls: int, tokens: int) -> str:
    price = "price unknown" if usd is None else tables.price(usd, usd)
    return f"{price}, {count(calls, 'call')}, {count(tokens, 'token')}"


def _seed_caution(seeds: Sequence[int], members: Sequence[Member]) -> list[str]:
    if len(seeds) > 1 or not any(member.history.rounds for member in members):
        return []
    return ["Each variant ran once. With another seed it may learn other things, which the intervals do not cover."]


def _method_cautions(members: Sequence[Member]) -> list[str]:
    judges = {member.variant or "The method": member.own_judge for member in members if member.own_judge}
    cautions = [
        f"{name} judges its own training attempts, with {judge}. Its training scores are its own judgement, "
        "and its test score is the grader's."
        for name, judge in judges.items()
    ]
    outside = dict.fromkeys(m.variant or "This run" for m in members if setting.has_outside_agent(m.run))
    return cautions + [
        f"{name} has an outside agent, which calls a model of its own. That model and its cost are not in this report."
        for name in outside
    ]


def learned_in_words(member: Member) -> dict[str, Any]:
    kinds = Counter(asset.kind.replace("_", " ") for asset in member.learned)
    return {
        "who": member.variant or "the agent",
        "seed": member.seed_label,
        "counts": listed([f"{n:,} {kind if n == 1 else _plural(kind)}" for kind, n in kinds.most_common()]),
        "assets": [(a.kind.replace("_", " "), one_line(gist(a), 160)) for a in member.learned[:MOST_LEARNED]],
    }


def _plural(noun: str) -> str:
    if noun.endswith(("ry", "gy", "cy", "ty")):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"
