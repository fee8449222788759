"""The `show` command."""

import json
from argparse import ArgumentParser, Namespace
from textwrap import indent
from typing import Any

from attrs import frozen

import evosmith
from evosmith import Archive, Attempt, ConfigError, nearest, to_data
from evosmith_plugins.cli import setting
from evosmith_plugins.cli.arguments import add_run, comparison_named, with_store
from evosmith_plugins.cli.assets import as_text
from evosmith_plugins.cli.closing import describe
from evosmith_plugins.cli.comparing import describe_comparison
from evosmith_plugins.cli.output import count, listed, say, say_json, table
from evosmith_plugins.cli.transcripts import Row, Sent, Transcript, read_transcripts, step_problem, step_title

View = tuple[Any, str]
"""The same thing as JSON and as text."""

MOST_SOURCES = 40

_STAGES = {
    "before": "before learning",
    "after": "after learning",
    "train": "in training",
    "learn": "in a learner's trial",
    "gate": "in the check of a proposal",
}


@frozen
class Show:
    """Show a run's summary, answers, transcripts, proposals or config."""

    def configure(self, parser: ArgumentParser) -> None:
        add_run(parser)
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--tasks", action="store_true", help="each test task's answer, before and after")
        what.add_argument(
            "--task", metavar="ID", help="each attempt at a task: what the model was sent, and what it did"
        )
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
            return _answers(archive, seed, with_store(f"{archive.name} --seed {seed}", args.store))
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


def _answers(archive: Archive, seed: int, named: str) -> View:
    rows = archive.sql(
        "SELECT a.id, a.reference, b.answer AS answer_before, b.score AS before, a.answer AS answer_after, "
        "a.score AS after FROM scores a "
        "LEFT JOIN scores b ON a.task = b.task AND a.seed = b.seed AND b.stage = 'before' "
        "WHERE a.stage = 'after' AND a.seed = ? ORDER BY a.category, length(a.id), a.id",
        [seed],
    )
    if not rows:
        return rows, "The run has not reached its test yet."
    header = ["task", "reference", "answer before", "score", "answer after", "score"]
    cells = [
        [
            row["id"],
            row["reference"],
            row["answer_before"],
            _score(row["before"]),
            row["answer_after"],
            _score(row["after"]),
        ]
        for row in rows
    ]
    return rows, f"{table(header, cells, 28)}\n\nFor a transcript: evosmith show {named} --task ID"


def _score(score: float | None) -> str:
    return "unscored" if score is None else f"{score:.3g}"


def _transcripts(archive: Archive, seed: int, task: str) -> View:
    rows = archive.sql(
        "SELECT task, attempt, library, list(DISTINCT stage ORDER BY stage DESC) AS stages, prompt, reference, "
        "score, critique FROM scores WHERE id = ? AND seed = ? "
        "GROUP BY ALL ORDER BY bool_or(stage = 'after'), min(seq)",
        [task, seed],
    )
    if not rows:
        tried = [row["id"] for row in archive.sql("SELECT DISTINCT id FROM scores")]
        raise ConfigError(f"--task: no task with the id {task!r} was attempted. {nearest(task, tried)}")
    records, parts, described = [], [], set()
    own_judge = setting.own_judge(archive)
    for row, transcript in zip(rows, read_transcripts(archive, seed, archive.history(seed), rows), strict=True):
        attempt = archive.attempt(row["attempt"])
        if row["task"] not in described:  # A file may give several tasks one id.
            described.add(row["task"])
            parts.append(_task_text(archive, row))
        parts.append(_attempt_text(row, attempt, transcript, own_judge))
        steps = {"steps": transcript.steps, "sent": to_data(transcript.sent)}
        records.append(row | to_data(attempt) | steps | {"stages": ", ".join(sorted(row["stages"]))})
    return records, "\n\n".join(parts)


def _task_text(archive: Archive, row: Row) -> str:
    (task,) = archive.sql("SELECT value -> 'turns' AS turns FROM tasks WHERE key = ?", [row["task"]])
    earlier = [_labelled(f"Earlier, {turn['role']}", turn["content"]) for turn in json.loads(task["turns"] or "[]")]
    lines = [*earlier, _labelled("Task", row["prompt"]), f"Reference: {row['reference'] or 'none'}"]
    alternatives = (archive.fact("alternatives") or {}).get(row["task"], ())
    return "\n".join([*lines, *(f"Also right: {answer}" for answer in alternatives)])


def _attempt_text(row: Row, attempt: Attempt, transcript: Transcript, own_judge: str | None) -> str:
    when = listed([_STAGES.get(stage, stage) for stage in row["stages"]])
    lines = [f"== Attempt {row['attempt'][:8]}, {when}", f"Assets shown: {', '.join(transcript.shown) or 'none'}"]
    if unread := [name for name in attempt.offered if name not in attempt.shown]:
        lines.append(f"Skills that it did not load: {', '.join(unread)}")
    for number, (step, sent) in enumerate(zip(transcript.steps, transcript.sent, strict=True), 1):
        lines += ["", f"-- {number}. {step_title(step)}", *_step_lines(step, sent)]
    lines += ["", f"Answer: {'none' if attempt.answer is None else attempt.answer}"]
    if attempt.error:
        lines.append(f"The attempt broke off: {attempt.error}")
    score = _score(row["score"])
    if own_judge and not {"before", "after"} & set(row["stages"]):
        score += f", by the method's own judge, {own_judge}"
    return "\n".join([*lines, f"Score: {score}. {row['critique']}".rstrip()])


def _step_lines(step: Row, sent: Sent | None) -> list[str]:
    is_code = step["kind"] == "code"
    lines = []
    if sent is None:
        lines.append(_labelled("Code" if is_code else "Input", step["input"]))
    else:
        if not sent.certain:
            lines.append("Several stored requests got this same reply. This is one of them.")
        if sent.continues:
            lines.append(f"Sent: the messages and the reply of step {sent.continues}, and then")
        if tools := sent.options.get("tools"):
            lines.append(f"Tools offered: {', '.join(tool['name'] for tool in tools)}")
        for turn in sent.turns:
            images = f", with {count(turn.images, 'image')}" if turn.images else ""
            lines.append(_labelled(f"Sent, as {turn.role}{images}", turn.content))
        if sent.thinking:
            lines.append(_labelled("Thinking", sent.thinking))
    lines.append(_labelled("Output" if is_code else "Reply", step["output"].rstrip() or "(nothing)"))
    if problem := step_problem(step):
        lines.append(_labelled("Error", problem))
    return lines


def _labelled(label: str, text: str) -> str:
    return f"{label}:\n{indent(text.rstrip(), '    ')}"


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
                sources = [ids.get(key, key) for key in proposal.bundle.tasks]
                more = f", and {len(sources) - MOST_SOURCES:,} more" if len(sources) > MOST_SOURCES else ""
                lines += [f"  from tasks: {', '.join(sources[:MOST_SOURCES])}{more}"]
                lines += [f"  {decision.gate}: {decision.reason}" for decision in proposal.decisions]
    return to_data({"asset": library[name], "proposals": origins}), "\n".join(lines)


def _proposals(archive: Archive, seed: int) -> View:
    found = [(closed.number, proposal) for closed in archive.history(seed).rounds for proposal in closed.proposals]
    rows = [[number, "kept" if p.accepted else "rejected", p.bundle.title, p.reason] for number, p in found]
    data = [{"round": number, "accepted": p.accepted, **to_data(p)} for number, p in found]
    return data, table(["round", "result", "proposal", "reason"], rows, 110) if rows else "Nothing was proposed."
