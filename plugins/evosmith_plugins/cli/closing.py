"""The closing summary of a run."""

import shlex
from argparse import Namespace
from pathlib import Path
from textwrap import indent

from attrs import evolve

from evosmith import Scores, Stopped, Summary, open_run
from evosmith_plugins.cli.arguments import own_sources
from evosmith_plugins.cli.output import cost, count, duration, percent, say, say_json, table
from evosmith_plugins.cli.tables import points

MOST_LISTED = 12

# A sample is enough to see a pattern, and a long answer is no near miss.
_TEST_ANSWERS = """
SELECT id AS task, if(length(answer) <= 2000, answer, '') AS answer, reference, score FROM scores
WHERE stage = 'after' AND seed = ? AND score IS NOT NULL AND reference IS NOT NULL ORDER BY scores.task LIMIT 1000
"""


def report(summary: Summary, args: Namespace) -> int:
    """Prints the summary, and returns the exit code that goes with it."""
    if note := _near_misses(summary, args.store):
        summary = evolve(summary, remarks=(*summary.remarks, note))
    if args.json:
        say_json(summary.as_json())
    else:
        say(describe(summary, args.store))
    return 0 if summary.status == "done" else Stopped.exit_code


def describe(summary: Summary, store: Path) -> str:
    state = "failed" if summary.status == "failed" else f"is {summary.status}"
    parts = [f"Run {summary.run} {state}."]
    if summary.test.after is not None:
        parts.append(_scores(summary))
    if summary.rounds:
        parts.append(_learned(summary))
    parts.append(f"Spent {cost(summary.usage)}, {duration(summary.seconds)}.")
    parts += summary.remarks
    parts.append(_next_steps(summary, store))
    return "\n\n".join(parts)


def _near_misses(summary: Summary, store: Path) -> str | None:
    from evosmith_plugins.judges.near_misses import GRADERS, Scored, near_misses

    if summary.test.after in (None, 1):
        return None
    with open_run(summary.run, store) as run:
        if run.fact("config")["grader"].get("use") not in GRADERS:
            return None
        scored = [Scored(**row) for row in run.sql(_TEST_ANSWERS, [run.seed()])]
        references = [row["reference"] for row in run.sql("SELECT DISTINCT reference FROM tasks")]
    return near_misses(scored, [reference for reference in references if reference is not None])


def _learned(summary: Summary) -> str:
    assets, rounds = count(len(summary.learned), "asset"), count(summary.rounds, "round")
    lines = [f"Learned {assets} in {rounds}, and rejected {count(summary.rejected, 'proposal')}."]
    if rows := [list(asset.values()) for asset in summary.learned[:MOST_LISTED]]:
        lines.append(indent(table(rows[0], rows[1:]), "  "))
    if len(summary.learned) > MOST_LISTED:
        lines.append(f"  and {len(summary.learned) - MOST_LISTED} more")
    return "\n".join(lines)


def _scores(summary: Summary) -> str:
    named = {"all tasks": summary.test}
    if 1 < len(summary.categories) <= MOST_LISTED:
        named = summary.categories | {"all tasks": summary.test}
    unscored = f" {summary.test.unscored} unscored, and left out." if summary.test.unscored else ""
    if not summary.rounds:
        return table(["Test", "tasks", "score"], [[n, s.n, percent(s.after)] for n, s in named.items()]) + unscored
    rows = [[name, s.n, percent(s.before), percent(s.after), _gain(s)] for name, s in named.items()]
    header = ["Test", "tasks", "before", "after", "gain in points (95% interval)"]
    return f"{table(header, rows)}\n\n{conclusion(summary)}{unscored}"


def _gain(scores: Scores) -> str:
    return points(None if scores.after is None else scores.after - (scores.before or 0), scores.interval)


def conclusion(summary: Summary) -> str:
    low, high = summary.test.interval or (0, 0)
    if not summary.learned:
        return "The library did not change."
    if low > 0:
        return "Learning helped, on tasks that it never saw."
    if high < 0:
        return "Learning made the agent worse, on tasks that it never saw."
    return "Inconclusive: the interval includes no change. More test tasks would narrow it."


def _next_steps(summary: Summary, store: Path) -> str:
    run = summary.run if store == Path(".evosmith") else f"{summary.run} --store {shlex.quote(str(store))}"
    steps = [(f"evosmith show {run} --tasks", "each test task's answer")] if summary.status == "done" else []
    patch = [(f"evosmith patch {run} -o learned.patch", "a patch for your files")] if _has_patch(summary, store) else []
    if summary.status == "done" and not summary.test.n:
        untested = [(f"evosmith diff {run}", "read what was learned"), (f"evosmith report {run}", "and where from")]
        return next_steps(patch + untested if summary.learned else [])
    if summary.status in ("stopped", "failed") or summary.test.unscored:
        steps.insert(0, (f"evosmith resume {run}", "carry on"))
    if summary.learned:
        steps += [
            *patch,
            (f"evosmith diff {run}", "read what was learned"),
            (f"evosmith explain {run}", "see which assets earned the gain"),
            (f"evosmith report {run}", "charts and trajectories"),
            (f'evosmith solve "QUESTION" --run {run}', "use it"),
        ]
    return next_steps(steps)


def _has_patch(summary: Summary, store: Path) -> bool:
    if summary.status != "done" or not summary.learned:
        return False
    with open_run(summary.run, store) as run:
        return bool(own_sources(run))


def next_steps(steps: list[tuple[str, str]]) -> str:
    width = max((len(command) for command, _ in steps), default=0)
    return "\n".join(["Next:", *(f"  {command:{width}}  # {why}" for command, why in steps)]) if steps else ""
