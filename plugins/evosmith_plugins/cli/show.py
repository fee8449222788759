"""Looking into one run."""

from argparse import ArgumentParser, Namespace
from textwrap import indent
from typing import Any

from attrs import frozen

import evosmith
from evosmith import Archive, Attempt, ConfigError, nearest, to_data
from evosmith_plugins.cli.arguments import add_run, comparison_named
from evosmith_plugins.cli.closing import describe
from evosmith_plugins.cli.comparing import describe_comparison
from evosmith_plugins.cli.output import say, say_json, table
from evosmith_plugins.cli.reading import as_text

View = tuple[Any, str]
"""The same thing as JSON and as text."""


@frozen
class Show:
    """Show a run's summary, answers, transcripts, proposals or config."""

    def configure(self, parser: ArgumentParser) -> None:
        add_run(parser)
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--tasks", action="store_true", help="each test task's answer, before and after")
        what.add_argument("--task", metavar="ID", help="the transcript of each attempt at a task")
        what.add_argument("--asset", metavar="NAME", help="an asset, and the tasks and decisions behind it")
        what.add_argument("--proposals", action="store_true", help="what was kept or rejected, and why")
        what.add_argument("--config", action="store_true", help="the resolved config and the plugins' versions")

    def execute(self, args: Namespace) -> int:
        detail = args.tasks or args.task or args.asset or args.proposals or args.config
        if not detail and (name := comparison_named(args.run, args.store)):
            comparison = evosmith.open_comparison(name, args.store)
            data, text = comparison.as_json(), describe_comparison(comparison, args.store)
        else:
            with evosmith.open_run(args.run, args.store) as archive:
                data, text = self._view(archive, args)
        if args.json or not text:
            say_json(data)
        else:
            say(text)
        return 0

    def _view(self, archive: Archive, args: Namespace) -> View:
        seed = archive.seed(args.seed)
        if args.tasks:
            return _answers(archive, seed)
        if args.task:
            return _transcripts(archive, seed, args.task)
        if args.asset:
            return _asset(archive, seed, args.asset)
        if args.proposals:
            return _proposals(archive, seed)
        if args.config:
            return {name: archive.fact(name) for name in ("config", "plugins", "remarks")}, ""
        summary = evosmith.summarise(archive)
        return summary.as_json(), describe(summary, args.store)


def _answers(archive: Archive, seed: int) -> View:
    rows = archive.sql(
        "SELECT a.id, a.reference, b.answer AS answer_before, b.score AS before, a.answer AS answer_after, "
        "a.score AS after FROM scores a "
        "LEFT JOIN scores b ON a.task = b.task AND a.seed = b.seed AND b.stage = 'before' "
        "WHERE a.stage = 'after' AND a.seed = ? ORDER BY a.category, length(a.id), a.id",
        [seed],
    )
    header = ["task", "reference", "before", "score", "after", "score"]
    text = table(header, [list(row.values()) for row in rows], 28) + "\n\nFor a transcript: evosmith show --task ID"
    return rows, text if rows else "The run has not reached its test yet."


def _transcripts(archive: Archive, seed: int, task: str) -> View:
    rows = archive.sql(
        "SELECT attempt, string_agg(DISTINCT stage, ', ' ORDER BY stage) AS stages, prompt, reference, "
        "max(score) AS score, max(critique) AS critique FROM scores WHERE id = ? AND seed = ? "
        "GROUP BY ALL ORDER BY min(seq)",
        [task, seed],
    )
    if not rows:
        tried = [row["id"] for row in archive.sql("SELECT DISTINCT id FROM scores")]
        raise ConfigError(f"--task: no task with the id {task!r} was attempted. {nearest(task, tried)}")
    attempts = [archive.attempt(row["attempt"]) for row in rows]
    pairs = list(zip(rows, attempts, strict=True))
    text = [f"{rows[0]['prompt']}\nReference: {rows[0]['reference']}", *(_transcript(*pair) for pair in pairs)]
    return [row | to_data(attempt) for row, attempt in pairs], "\n\n".join(text)


def _transcript(row: dict[str, Any], attempt: Attempt) -> str:
    lines = [f"== Attempt {attempt.id[:8]} ({row['stages']}). Shown: {', '.join(attempt.shown) or 'nothing'}"]
    for step in attempt.steps:
        body = "\n".join(filter(None, [step.output.rstrip(), step.error and f"[{step.error}]"]))
        lines += [f"{step.role or 'sandbox'}:", indent(body or "(no output)", "    ")]
    score = "unscored" if row["score"] is None else f"{row['score']:g}"
    return "\n".join([*lines, f"Answer: {attempt.answer}", f"Score: {score}. {row['critique']}".rstrip()])


def _asset(archive: Archive, seed: int, name: str) -> View:
    library = archive.library(seed)
    if name not in library:
        raise ConfigError(f"--asset: the library has no {name!r}. {nearest(name, (asset.name for asset in library))}")
    ids = {row["key"]: row["id"] for row in archive.sql("SELECT key, id FROM tasks")}
    lines, origins = as_text(library[name]), []
    for closed in archive.history(seed).rounds:
        for proposal in closed.proposals:
            if proposal.library and any(edit.name == name for edit in proposal.bundle.edits):
                origins.append(proposal)
                lines += ["", f"Round {closed.number}: {proposal.bundle.rationale}"]
                lines += [f"  from tasks: {', '.join(ids.get(key, key) for key in proposal.bundle.tasks)}"]
                lines += [f"  {decision.gate}: {decision.reason}" for decision in proposal.decisions]
    return to_data({"asset": library[name], "proposals": origins}), "\n".join(lines)


def _proposals(archive: Archive, seed: int) -> View:
    found = [(closed.number, proposal) for closed in archive.history(seed).rounds for proposal in closed.proposals]
    rows = [[number, "kept" if p.accepted else "rejected", p.bundle.title, p.reason] for number, p in found]
    data = [{"round": number, "accepted": p.accepted, **to_data(p)} for number, p in found]
    return data, table(["round", "fate", "proposal", "reason"], rows, 110)
