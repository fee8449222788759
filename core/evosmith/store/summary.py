"""A run's result: the held-out score before and after, what was learned, and what it cost."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean
from typing import Any

from attrs import frozen

from evosmith.spec.history import History
from evosmith.spec.library import Library
from evosmith.spec.serialise import to_data
from evosmith.spec.values import Usage
from evosmith.store.reading import Archive

# The task is the unit: its seeds are averaged, as they are not independent samples of tasks.
_BY_TASK = """
WITH pairs AS (
    SELECT task, b.score AS before, a.score AS after, a.score + b.score IS NOT NULL AS scored
    FROM results a JOIN results b USING (seed, task) WHERE a.stage = 'after' AND b.stage = 'before' AND ?
)
SELECT
    category, count(*) FILTER (NOT scored) AS unscored,
    favg(before) FILTER (scored) AS before, favg(after) FILTER (scored) AS after
FROM tasks LEFT JOIN pairs ON task = key WHERE split = ? GROUP BY seq, category ORDER BY seq
"""


@frozen
class Scores:
    """Mean scores on `n` test tasks, and a 95% interval for `after - before`.

    A task and seed that is unscored on either side is left out of both, and counts in `unscored`.
    """

    n: int
    unscored: int
    before: float | None = None
    after: float | None = None
    interval: tuple[float, float] | None = None


@frozen
class Summary:
    """`learned` holds the kind, name and description of each asset that the first seed added or changed."""

    run: str
    status: str
    preset: str
    test: Scores
    categories: dict[str, Scores]
    usage: Usage
    seconds: float
    rounds: int
    learned: tuple[dict[str, str], ...]
    rejected: int
    remarks: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        data: dict[str, Any] = to_data(self)
        data["usage"]["tokens"] = self.usage.tokens
        return data


def gain_interval(differences: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean of paired differences in [-1, 1].

    This is Agresti and Min's: the normal interval after adding two imaginary pairs, of which half a
    pair is won and half a pair lost. It keeps its width when all of a few tasks agree.
    """
    n = len(differences) + 2
    mean = sum(differences) / n
    variance = (sum(d * d for d in differences) + 1) / n - mean**2
    margin = NormalDist().inv_cdf(0.975) * sqrt(variance / n)
    observed = fmean(differences)
    return max(-1.0, min(observed, mean - margin)), min(1.0, max(observed, mean + margin))


def summarise(archive: Archive) -> Summary:
    # Half a test is biased, as the quick tasks end first, so it counts as none.
    """A stored run's status, scores, costs and what it learned."""
    tests = archive.sql(_BY_TASK, [bool(archive.fact("tested")), archive.graded_split])
    history, library = archive.history(), archive.library()
    learned = [asset for asset in library if asset != history.start.get(asset.name)]
    categories = sorted({task["category"] for task in tests})
    return Summary(
        run=archive.name,
        status=archive.status,
        preset=archive.fact("settings")["preset"],
        test=_scores(tests),
        categories={c: _scores([task for task in tests if task["category"] == c]) for c in categories if c},
        usage=archive.usage(),
        seconds=archive.fact("seconds") or 0.0,
        rounds=len(history.rounds),
        learned=tuple({"kind": a.kind, "name": a.name, "description": a.description} for a in learned),
        rejected=sum(not proposal.accepted for proposal in history.proposals),
        remarks=(*_remarks(archive, history, library), *_remarks_on_judge(archive), *_remarks_on_cost(archive)),
    )


def _scores(tasks: Sequence[dict[str, Any]]) -> Scores:
    unscored = sum(task["unscored"] for task in tasks)
    before = [task["before"] for task in tasks if task["before"] is not None]
    after = [task["after"] for task in tasks if task["after"] is not None]
    if not after:
        return Scores(len(tasks), unscored)
    differences = [a - b for a, b in zip(after, before, strict=True)]
    return Scores(len(tasks), unscored, fmean(before), fmean(after), gain_interval(differences))


def _remarks(archive: Archive, history: History, library: Library) -> list[str]:
    """What a reader of the scores should know."""
    if archive.status != "done":
        reason = archive.fact("reason")
        return [reason] if reason else []
    remarks = []
    limits = [archive.fact(f"final/{seed}")["cut_by"] for seed in archive.seeds]
    if limit := next(filter(None, limits), None):
        remarks.append(
            "Learning ended early, to leave enough of the budget for the test. "
            f"To go on, resume with --set budget.{limit}=MORE."
        )
    if history.rounds and list(library) == list(history.start):
        remarks.append(f"Nothing was learned: {_why_nothing_was_learned(history)}.")
    if earlier := archive.fact("carried_on_from"):
        remarks.append(f"It carries on from {earlier}, and began with that run's library.")
    if archive.fact("logged") and not archive.sql("FROM tasks WHERE split = ? LIMIT 1", [archive.graded_split]):
        remarks.append(
            "The run had logs and no tasks, so whatever it learned is untested, and no score is claimed. "
            "Read it before you use it."
        )
    if changes := archive.fact("changes"):
        remarks.append(f"The run was resumed after a change: {', '.join(changes)}.")
    if archive.sql(
        "SELECT 1 FROM calls JOIN results ON split_part(place, '/', 3) = attempt "
        "WHERE split_part(place, '/', 2) = 'judge' AND stage = 'after' LIMIT 1"
    ):
        remarks.append("These scores are a model's judgement, which may be wrong.")
    for row in archive.sql(
        "SELECT count(*) AS n, mode(critique) AS cause, stage IN ('before', 'after') AS test FROM results "
        "WHERE score IS NULL AND stage != 'logs' GROUP BY test ORDER BY test"
    ):
        count_and_cause = f"{row['n']} ({row['cause'].rstrip('.')})"
        if row["test"]:
            remarks.append(f"Unscored attempts in the test: {count_and_cause}. Resume the run to retry them.")
        else:
            remarks.append(f"Unscored attempts while learning: {count_and_cause}.")
    for row in archive.sql(
        "SELECT count(DISTINCT task) AS n, mode(critique) AS cause FROM results "
        "WHERE score IS NULL AND stage = 'logs' GROUP BY stage"
    ):
        cause = row["cause"] if archive.fact("config").get("log_judge") else "there is no log_judge"
        remarks.append(f"Logged attempts with no outcome, which no learner saw: {row['n']} ({cause.rstrip('.')}).")
    (row,) = archive.sql(
        "SELECT avg((error IS NOT NULL AND score = 0)::INT) AS share, mode(error) AS cause FROM results "
        "LEFT JOIN (SELECT key AS attempt, error FROM attempts WHERE error IS NOT NULL) USING (attempt) "
        "WHERE stage = 'after' AND score IS NOT NULL"
    )
    if (row["share"] or 0) >= 0.5:
        remarks.append(f"{row['share']:.0%} of the test attempts broke off. The most common cause: {row['cause']}")
    return remarks


def _remarks_on_judge(archive: Archive) -> list[str]:
    rows = archive.sql("SELECT name, sum(value) AS n FROM measures WHERE starts_with(name, 'judge_') GROUP BY name")
    counts = {row["name"]: row["n"] for row in rows}
    if "judge_agreed" not in counts:
        return []
    names = "judge_agreed", "judge_passed_wrong", "judge_failed_right"
    agreed, too_kind, too_harsh = (int(counts.get(name, 0)) for name in names)
    return [
        f"The judge that guided learning agreed with the references on {agreed} of {agreed + too_kind + too_harsh} "
        f"training attempts. Wrong answers that it passed: {too_kind}. Right answers that it failed: {too_harsh}."
    ]


def _remarks_on_cost(archive: Archive) -> list[str]:
    (row,) = archive.sql(
        "SELECT count(*) FILTER (failed) AS failed, count(*) FILTER (estimated) AS estimated FROM ("
        "SELECT (response ->> 'finish') = 'failed' AS failed, (response ->> 'estimated')::BOOL AS estimated "
        "FROM effects WHERE kind = 'model')"
    )
    remarks = []
    if row["failed"]:
        remarks.append(f"Calls whose reply was lost or not used, but which may be billed: {row['failed']:,}.")
    if row["estimated"]:
        remarks.append(f"Calls whose cost is estimated, as the provider did not report it: {row['estimated']:,}.")
    return remarks


def _why_nothing_was_learned(history: History) -> str:
    if all(outcome.score is None for closed in history.rounds for outcome in closed.outcomes):
        return "no attempt has an outcome"
    if all(outcome.score == 1 for closed in history.rounds for outcome in closed.outcomes):
        return "every training task already passes"
    if len(history.libraries) > 1:
        return "no library that was committed did better than the starting one"
    reasons = Counter(proposal.reason for proposal in history.proposals)
    if not reasons:
        return "no learner had anything to propose"
    ((most_common, _),) = reasons.most_common(1)
    return f"no proposal was kept. The most common reason: {most_common.rstrip('.')}"
