"""Puts the page together."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evosmith import Archive, Comparison, Registry
from evosmith_plugins.cli import tables
from evosmith_plugins.cli.report import charts
from evosmith_plugins.cli.report.findings import Findings, learned_in_words
from evosmith_plugins.cli.report.grid import grid
from evosmith_plugins.cli.report.libraries import libraries
from evosmith_plugins.cli.report.members import Member
from evosmith_plugins.cli.report.panels import drawn
from evosmith_plugins.cli.report.texts import Texts

HERE = Path(__file__).parent
SCRIPTS = ("elements.js", "task.js", "library.js", "page.js")


def render(findings: Findings, members: Sequence[Member], comparison: Comparison | None, room: int) -> str:
    """`room` is how many characters the transcripts may take."""
    import jinja2

    texts = Texts()
    data: dict[str, Any] = {"grid": grid(members, texts, room), "libraries": libraries(members, texts)}
    data |= {"texts": texts.items, "featured": members.index(findings.featured) if findings.featured else 0}
    script = "\n".join(_read(name) for name in SCRIPTS)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(_read("page.html")).render(
        findings=findings,
        learned=findings.featured and learned_in_words(findings.featured),
        figures=_figures(findings, members, comparison),
        is_comparison=bool(comparison),
        categories=comparison and tables.by_category(comparison),
        roles=comparison and tables.by_role(comparison),
        judge_themselves=any(member.own_judge for member in members),
        labels=[member.label for member in members],
        data=json.dumps(data, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c"),
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


def _figures(findings: Findings, members: Sequence[Member], comparison: Comparison | None) -> dict[str, Any]:
    variants = [variant.name for variant in comparison.variants] if comparison else [""]
    panels = [offered for offered in Registry(_plugin_files(members[0].run)) if offered.kind == "panel"]
    with charts.style():
        return {
            "differences": findings.gaps and charts.differences(findings.gaps),
            "cost": comparison and charts.score_against_cost(comparison.variants, len(comparison.seeds)),
            "scores": charts.training_scores(members, variants),
            "sizes": charts.library_growth(members, variants),
            "panels": [(member.label, list(drawn(panels, member.run, member.seed))) for member in members],
        }


def _plugin_files(run: Archive) -> list[Path]:
    """The run's own plugin files may offer panels, if they are still there."""
    found = map(run.find_file, run.fact("settings").get("plugins", []))
    return [path for path in found if path is not None]
