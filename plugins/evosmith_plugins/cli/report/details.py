"""What the page shows on demand: attempts, and each library's history. It travels as JSON, and is drawn as text."""

import difflib
import json
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from evosmith import Archive, Asset, to_data
from evosmith_kit import clip
from evosmith_plugins.cli.output import safe
from evosmith_plugins.cli.reading import as_text

TRAJECTORY_CHARS = 20_000_000  # Over all attempts, so that the page stays quick however many there are.
MOST_PROPOSALS = 500


@frozen
class Column:
    """One seed of one run, at one stage of its test."""

    label: str
    run: Archive
    seed: int
    stage: str = "after"


def grid(columns: Sequence[Column]) -> dict[str, Any]:
    """Until a run reaches its test, its column holds its latest attempt at each training task."""
    query = (
        "SELECT s.task, s.id, s.category, s.prompt, s.reference, s.score, s.critique, s.attempt, a.value "
        "FROM scores s JOIN attempts a ON a.key = s.attempt WHERE seed = ? AND stage = ? ORDER BY s.seq"
    )
    tested = [column.run.sql(query, [column.seed, column.stage]) for column in columns]
    found = tested if any(tested) else [column.run.sql(query, [column.seed, "train"]) for column in columns]
    chars = TRAJECTORY_CHARS // max(sum(map(len, found)), 1)
    tasks: dict[str, dict[str, Any]] = {}
    attempts: dict[str, Any] = {}
    for place, rows in enumerate(found):
        for row in rows:
            about = {key: clip(row[key] or "", chars) for key in ("id", "category", "prompt", "reference")}
            cells = tasks.setdefault(row["task"], about | {"cells": [None] * len(columns)})["cells"]
            cells[place] = [row["score"], row["attempt"], clip(row["critique"], chars // 4)]
            if row["attempt"] not in attempts:
                attempts[row["attempt"]] = _trajectory(json.loads(row["value"]), chars)
    ordered = sorted(tasks.values(), key=lambda task: (task["category"], len(task["id"]), task["id"]))
    labels = [column.label for column in columns]
    return {"columns": labels, "tasks": ordered, "attempts": attempts, "training": not any(tested)}


def _trajectory(attempt: dict[str, Any], chars: int) -> dict[str, Any]:
    steps, most = attempt["steps"], max(chars // 200, 4)
    kept = steps if len(steps) <= most else steps[: most // 2] + steps[-most // 2 :]
    share = max(chars // max(len(kept), 1), 200)
    return {
        "answer": attempt["answer"] and clip(attempt["answer"], share),
        "shown": attempt["shown"],
        "cut": len(steps) - len(kept),
        "steps": [
            [
                (step["role"] or "sandbox") + " (a path not taken)" * step["abandoned"],
                safe(clip(step["output"], share)),
                safe(clip(step["error"] or "", share)),
            ]
            for step in kept
        ],
    }


def evolution(column: Column) -> dict[str, Any]:
    history = column.run.history(column.seed)
    numbered = [(closed.number, proposal) for closed in history.rounds for proposal in closed.proposals]
    # Where there are too many, those that were kept come first.
    chosen = sorted(sorted(range(len(numbered)), key=lambda n: not numbered[n][1].accepted)[:MOST_PROPOSALS])
    proposals = []
    for number, proposal in (numbered[n] for n in chosen):
        parent = history.libraries.get(proposal.parent, history.start)
        proposals.append(
            {
                "round": number,
                "kept": proposal.accepted,
                "title": proposal.bundle.title,
                "rationale": clip(proposal.bundle.rationale, 2000),
                "decisions": to_data(proposal.decisions),
                "diff": [line for edit in proposal.bundle.edits for line in _diff(parent.get(edit.name), edit.asset)],
            }
        )
    return {
        "proposals": proposals,
        "more": len(numbered) - len(chosen),
        "assets": [
            {"name": asset.name, "kind": asset.kind, "text": "\n".join(as_text(asset)), "tests": asset.tests}
            for asset in column.run.library(column.seed)
        ],
        "config": json.dumps({name: column.run.fact(name) for name in ("config", "plugins")}, indent=1),
    }


def _diff(old: Asset | None, new: Asset | None) -> list[str]:
    names = [asset.name if asset else "nothing" for asset in (old, new)]
    return list(difflib.unified_diff(as_text(old), as_text(new), names[0], names[1], lineterm=""))[:400]
