"""The data behind the table of tasks: every score, and as many whole transcripts as keep the page quick."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from attrs import define, field, frozen

from evosmith import Asset
from evosmith_plugins.cli.assets import as_text, gist
from evosmith_plugins.cli.folders import first_few
from evosmith_plugins.cli.output import one_line, safe
from evosmith_plugins.cli.report.excerpts import excerpts
from evosmith_plugins.cli.report.members import Member
from evosmith_plugins.cli.report.texts import LONGEST, Texts
from evosmith_plugins.cli.transcripts import Row, Sent, Transcript, read_transcripts, step_problem, step_title

OTHER_CHARS = 5_000_000  # For the prompts and answers of the tasks whose transcripts do not fit.
ATTEMPTS_AT_ONCE = 2000

_TASKS = """
SELECT key, id, category, prompt, reference, value -> 'turns' AS turns, json_keys(value -> 'files') AS files
FROM tasks WHERE key IN (SELECT unnest(?)) ORDER BY category, length(id), id
"""
_RESULTS = """
SELECT task, attempt, library, score, critique, answer, error FROM scores WHERE seed = ? AND stage = ? ORDER BY seq
"""


@frozen(eq=False)
class Column:
    """A member's results at one stage, by task. One that is not `in_table` can only be chosen in an open task."""

    member: Member
    stage: str
    title: str
    results: dict[str, Row]
    in_table: bool = True

    @classmethod
    def read(cls, member: Member, stage: str, title: str, *, in_table: bool = True) -> "Column":
        results = {row["task"]: row for row in member.run.sql(_RESULTS, [member.seed, stage])}
        return cls(member, stage, title, results, in_table)


def grid(members: Sequence[Member], texts: Texts, room: int) -> dict[str, Any]:
    """Until a run reaches its test, the table holds its latest attempt at each training task.

    `room` is how many characters the transcripts may take.
    """
    columns = [column for member in members for column in _test_columns(member)]
    is_training = not any(column.results for column in columns)
    if is_training:
        columns = [Column.read(member, "train", member.variant or "in training") for member in members]
    run = members[0].run
    tasks = run.sql(_TASKS, [list({key for column in columns for key in column.results})])
    alternatives = run.fact("alternatives") or {}

    packed = _Transcripts(texts, room)
    packed.fill(columns, sorted((task["key"] for task in tasks), key=lambda key: _interest(key, columns)))
    share = max(OTHER_CHARS // max(len(tasks) * (1 + len(columns)), 1), 200)
    rows = []
    for task, excerpt in zip(tasks, excerpts([_wording(task) for task in tasks]), strict=True):
        key = task["key"]
        most = LONGEST if key in packed.places else share
        places = packed.places.get(key, [None] * len(columns))
        cells = [_cell(c.results.get(key), place, texts, most) for c, place in zip(columns, places, strict=True)]
        references = [answer for answer in (task["reference"], *alternatives.get(key, ())) if answer is not None]
        rows.append(
            {
                "id": task["id"],
                "category": task["category"],
                "excerpt": safe(excerpt),
                "turns": [[turn["role"], texts.add(turn["content"], most)] for turn in _turns(task)],
                "prompt": texts.add(task["prompt"], most),
                "files": first_few(task["files"] or []),
                "references": [texts.add(answer, most) for answer in references],
                "cells": cells,
            }
        )
    return {
        "columns": [_heading(column, columns) for column in columns],
        "tasks": rows,
        "transcripts": packed.transcripts,
        "assets": packed.assets,
        "training": is_training,
        "leftOut": len(tasks) - len(packed.places),
    }


def _test_columns(member: Member) -> list[Column]:
    if not member.history.rounds:
        return [Column.read(member, "after", member.variant or "score")]
    if member.variant:
        before = Column.read(member, "before", f"{member.variant} before learning", in_table=False)
        return [before, Column.read(member, "after", member.variant)]
    return [Column.read(member, "before", "before"), Column.read(member, "after", "after")]


def _heading(column: Column, columns: Sequence[Column]) -> dict[str, Any]:
    """`beside` is the column that it is opened with: the first of its seed, or for that one the second."""
    member = column.member
    same_seed = [n for n, other in enumerate(columns) if other.in_table and other.member.seed == member.seed]
    return {
        "title": column.title,
        "seed": member.seed_label,
        "inTable": column.in_table,
        "beside": next((n for n in same_seed if columns[n] is not column), None),
        "ownJudge": member.own_judge if column.stage == "train" else None,
        "run": f"{member.run.name} --seed {member.seed}",
    }


def _interest(task: str, columns: Sequence[Column]) -> tuple[bool, bool]:
    """Sorts tasks whose scores differ first, and those that always passed last."""
    scores = {column.results[task]["score"] for column in columns if task in column.results}
    return len(scores) == 1, scores == {1}


def _turns(task: Row) -> list[Row]:
    turns: list[Row] = json.loads(task["turns"] or "[]")
    return turns


def _wording(task: Row) -> str:
    said = [turn["content"] for turn in _turns(task)]
    files = [f"[{name}]" for name in first_few(task["files"] or [])]
    return " ".join([" / ".join([*said, task["prompt"]]), *files])


def _cell(result: Row | None, transcript: int | None, texts: Texts, most: int) -> dict[str, Any] | None:
    if result is None:
        return None
    cell = {"score": result["score"], "transcript": transcript}
    return cell | {name: texts.add(result[name], most) for name in ("answer", "error", "critique") if result[name]}


@define
class _Transcripts:
    """Takes tasks' transcripts until there is no more `room`. `places` has a task's transcript for each column."""

    texts: Texts
    room: int
    places: dict[str, list[int | None]] = field(factory=dict)
    transcripts: list[dict[str, Any]] = field(factory=list)
    assets: list[dict[str, Any]] = field(factory=list)
    _known: dict[str, int] = field(factory=dict)
    _known_assets: dict[str, int] = field(factory=dict)

    def fill(self, columns: Sequence[Column], tasks: Sequence[str]) -> None:
        size = max(ATTEMPTS_AT_ONCE // len(columns), 1)
        for start in range(0, len(tasks), size):
            batch = tasks[start : start + size]
            read = _read(columns, batch)
            for task in batch:
                if self.room <= 0:
                    return
                chars = self.texts.chars
                self.places[task] = [self._add(read.get((column, task))) for column in columns]
                self.room -= self.texts.chars - chars

    def _add(self, transcript: Transcript | None) -> int | None:
        if transcript is None:
            return None
        data = {
            "steps": [self._step(step, sent) for step, sent in zip(transcript.steps, transcript.sent, strict=True)],
            "shown": [[name, self._asset(asset)] for name, asset in transcript.shown.items()],
            "called": transcript.called,
        }
        key = json.dumps(data)
        if key not in self._known:
            self._known[key] = len(self.transcripts)
            self.transcripts.append(data)
            self.room -= len(key)
        return self._known[key]

    def _step(self, step: Row, sent: Sent | None) -> dict[str, Any]:
        """What is empty is left out, as there can be very many steps."""
        add, usage = self.texts.add, step["usage"]
        data: dict[str, Any] = {
            "title": add(step_title(step)),
            "isCode": step["kind"] == "code",
            "output": add(step["output"]),
            "problem": add(step_problem(step)),
            "tokens": usage["input_tokens"] + usage["output_tokens"],
        }
        if sent is None:
            data["input"] = add(step["input"])
        else:
            data["turns"] = [[turn.role, add(turn.content), turn.images] for turn in sent.turns]
            data["options"] = add(json.dumps(sent.options, indent=1, ensure_ascii=False))
            data |= {"continues": sent.continues, "thinking": add(sent.thinking), "uncertain": not sent.certain}
        return {name: value for name, value in data.items() if value}

    def _asset(self, asset: Asset | None) -> int | None:
        if asset is None:
            return None
        if asset.digest not in self._known_assets:
            self._known_assets[asset.digest] = len(self.assets)
            text = self.texts.add("\n".join(as_text(asset)))
            self.assets.append({"kind": asset.kind, "gist": one_line(gist(asset), 160), "text": text})
        return self._known_assets[asset.digest]


def _read(columns: Sequence[Column], tasks: Sequence[str]) -> dict[tuple[Column, str], Transcript]:
    """A member's columns are read together, as their calls are stored together."""
    wanted = defaultdict[Member, list[tuple[Column, str]]](list)
    for column in columns:
        wanted[column.member] += [(column, task) for task in tasks if task in column.results]
    found: dict[tuple[Column, str], Transcript] = {}
    for member, cells in wanted.items():
        results = [column.results[task] for column, task in cells]
        found |= zip(cells, read_transcripts(member.run, member.seed, member.history, results), strict=True)
    return found
