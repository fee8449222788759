"""The data behind "What was learned": each member's assets, proposals and config."""

import json
from collections.abc import Sequence
from typing import Any

from evosmith import Asset, Proposal, to_data
from evosmith_plugins.cli.assets import as_text, diff, gist
from evosmith_plugins.cli.output import one_line
from evosmith_plugins.cli.report.members import Member
from evosmith_plugins.cli.report.texts import Texts

MOST_LISTED = 500  # Of each member's learned assets, of its other assets, and of its proposals.
LIBRARY_CHARS = 10_000_000
MOST_SOURCES = 12


def libraries(members: Sequence[Member], texts: Texts) -> list[dict[str, Any]]:
    ids = {row["key"]: row["id"] for row in members[0].run.sql("SELECT key, id FROM tasks")}
    return [_library(member, ids, texts, LIBRARY_CHARS // len(members)) for member in members]


def _library(member: Member, ids: dict[str, str], texts: Texts, room: int) -> dict[str, Any]:
    history, run = member.history, member.run
    proposals = [(closed.number, proposal) for closed in history.rounds for proposal in closed.proposals]
    # Where there are too many, those that were kept have the first claim.
    chosen = sorted(sorted(range(len(proposals)), key=lambda n: not proposals[n][1].accepted)[:MOST_LISTED])
    origins = {edit.name: (number, p) for number, p in proposals if p.library for edit in p.bundle.edits}
    unchanged = [asset for asset in member.library if asset == history.start.get(asset.name)]
    most = max(room // max(min(len(member.library), 2 * MOST_LISTED) + len(chosen), 1), 2000)
    (tested,) = run.sql("SELECT count(*) AS n FROM results WHERE seed = ? AND stage = 'after'", [member.seed])

    def describe(asset: Asset) -> dict[str, Any]:
        data = {
            "name": asset.name,
            "kind": asset.kind,
            "gist": one_line(gist(asset), 200),
            "text": texts.add("\n".join(as_text(asset)), most),
            "tests": texts.add("\n\n".join(asset.tests), most),
            "shown": member.times_shown.get(asset.name, 0),
        }
        if asset.name in origins:
            number, proposal = origins[asset.name]
            data["origin"] = {"round": number, **_reasons(proposal, ids, texts, most)}
        return data

    def describe_proposal(number: int, proposal: Proposal) -> dict[str, Any]:
        parent, edits = history.libraries.get(proposal.parent, history.start), proposal.bundle.edits
        changes = [line for edit in edits for line in diff(edit.name, parent.get(edit.name), edit.asset)]
        return {
            "round": number,
            "kept": proposal.accepted,
            "title": one_line(_title(proposal), 160),
            "diff": texts.add("\n".join(changes), most),
            **_reasons(proposal, ids, texts, most),
        }

    return {
        "label": member.label,
        "run": f"{run.name} --seed {member.seed}",
        "tested": tested["n"],
        "learned": {"items": [describe(a) for a in member.learned[:MOST_LISTED]], "total": len(member.learned)},
        "given": {"items": [describe(a) for a in unchanged[:MOST_LISTED]], "total": len(unchanged)},
        "removed": [asset.name for asset in member.removed],
        "proposals": {"items": [describe_proposal(*proposals[n]) for n in chosen], "total": len(proposals)},
        "config": texts.add(json.dumps({name: run.fact(name) for name in ("config", "plugins")}, indent=1)),
    }


def _title(proposal: Proposal) -> str:
    edits = proposal.bundle.edits
    parts = [f"{edit.asset.kind}: {gist(edit.asset)}" if edit.asset else f"remove {edit.name}" for edit in edits]
    return "; ".join(parts) or proposal.bundle.rationale


def _reasons(proposal: Proposal, ids: dict[str, str], texts: Texts, most: int) -> dict[str, Any]:
    sources = [ids.get(key, key) for key in proposal.bundle.tasks]
    if len(sources) > MOST_SOURCES:
        sources[MOST_SOURCES - 1 :] = [f"and {len(sources) - MOST_SOURCES + 1} more"]
    return {
        "rationale": texts.add(proposal.bundle.rationale, most),
        "tasks": sources,
        "decisions": to_data(proposal.decisions),
    }
