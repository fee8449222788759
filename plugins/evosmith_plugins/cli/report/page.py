"""Puts the page together."""

import base64
import hashlib
import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from attrs import frozen

import evosmith
from evosmith import Comparison, Registry, Summary
from evosmith_plugins.cli import tables
from evosmith_plugins.cli.closing import MOST_LISTED, conclusion
from evosmith_plugins.cli.output import cost, count, duration, percent
from evosmith_plugins.cli.report import charts, details
from evosmith_plugins.cli.report.details import Column
from evosmith_plugins.cli.report.panels import drawn

HERE = Path(__file__).parent


@frozen
class Findings:
    """The top of a page. `table` and `records` are also what is saved in other formats."""

    name: str
    conclusion: str
    scope: str
    table: tables.Rows
    records: list[dict[str, Any]]
    gaps: list[charts.Gap]
    notes: list[str]


def of_comparison(comparison: Comparison) -> Findings:
    variants, first = comparison.variants, comparison.variants[0].name
    gaps = [gap for gap in comparison.comparisons if gap.against == first]
    said = [
        f"{_listed(names)} {'is' if len(names) == 1 else 'are'} {verdict} than {first}"
        for verdict in ("better", "worse")
        if (names := [gap.variant for gap in gaps if gap.verdict == verdict])
    ]
    lead = ", and ".join(said) or f"No variant can be told apart from {first} on these tasks"
    lead += f", with seed {comparison.seeds[0]}" * (len(comparison.seeds) == 1)
    if unfinished := [variant.name for variant in variants if variant.status != "done"]:
        lead = (f"{lead}; " if said else "There is no verdict yet: ") + f"{_listed(unfinished)} did not finish"
    seeds, tasks = count(len(comparison.seeds), "seed"), count(max(variant.n for variant in variants), "task")
    spent = cost(comparison.usage)
    drawn_gaps = [(f"{gap.variant} \N{MINUS SIGN} {gap.against}", gap) for gap in comparison.comparisons]
    drawn_gaps += [("interaction", gap) for gap in filter(None, [comparison.interaction])]
    return Findings(
        comparison.name,
        f"{lead}.",
        f"{count(len(variants), 'variant')}, {seeds}, {tasks}, {comparison.protocol} protocol. {spent}.",
        tables.overview(comparison),
        comparison.rows(),
        [(label, gap.difference or 0.0, gap.interval) for label, gap in drawn_gaps if gap.interval],
        [
            *map(tables.sentence, comparison.comparisons),
            *map(tables.interplay, filter(None, [comparison.interaction])),
            *(f"{variant.name}: {remark}" for variant in variants for remark in variant.remarks),
        ],
    )


def of_run(summary: Summary) -> Findings:
    test, rows = summary.test, [["tasks", "n", "before", "after", "gain in points", "unscored"]]
    named = (summary.categories if len(summary.categories) > 1 else {}) | {"all tasks": test}
    gaps: list[charts.Gap] = []
    records = []
    for name, scores in named.items():
        gain = None if scores.after is None else scores.after - (scores.before or 0)
        figures = percent(scores.before), percent(scores.after), tables.points(gain, scores.interval)
        rows.append([name, str(scores.n), *figures, str(scores.unscored)])
        low, high = scores.interval or (None, None)
        counts = {"tasks": name, "n": scores.n, "unscored": scores.unscored}
        records.append(
            counts | {"before": scores.before, "after": scores.after, "gain": gain, "low": low, "high": high}
        )
        gaps += [(name, gain or 0.0, scores.interval)] if scores.interval and summary.learned else []
    if test.after is None:
        lead = f"There is no score yet: the run {'failed' if summary.status == 'failed' else f'is {summary.status}'}."
    elif summary.learned:
        lead = f"The score went from {percent(test.before)} to {percent(test.after)}. {conclusion(summary)}"
    else:
        lead = f"The agent scored {percent(test.after)}, and its library did not change."
    spent = f"{cost(summary.usage)}, {duration(summary.seconds)}"
    scope = f"Preset {summary.preset}, {count(summary.rounds, 'round')}. {spent}."
    return Findings(summary.run, lead, scope, rows, records, gaps[-MOST_LISTED:], list(summary.remarks))


def render(findings: Findings, comparison: Comparison | None, store: Path) -> str:
    import jinja2

    with ExitStack() as stack, charts.style():
        members = {v.name: v.runs for v in comparison.variants} if comparison else {findings.name: (findings.name,)}
        opened = {run: stack.enter_context(evosmith.open_run(run, store)) for runs in members.values() for run in runs}
        seeds = {
            name: [(opened[run], seed) for run in runs for seed in opened[run].seeds] for name, runs in members.items()
        }
        columns = [
            Column(name + f", seed {seed}" * (len(found) > 1), run, seed)
            for name, found in seeds.items()
            for run, seed in found
        ]
        tested = columns if comparison else _before_and_after(columns)
        data = {"grid": details.grid(tested), "runs": [details.evolution(column) for column in columns]}
        histories = {name: [run.history(seed) for run, seed in found] for name, found in seeds.items()}
        panels = [offered for offered in Registry(_plugin_files(columns)) if offered.kind == "panel"]
        learned = any(history.rounds for found in histories.values() for history in found)
        figures = {
            "differences": findings.gaps and charts.differences(findings.gaps),
            "curves": learned and charts.learning_curves(histories),
            "panels": [(column.label, list(drawn(panels, column.run, column.seed))) for column in columns],
        }
        if comparison and any(variant.score for variant in comparison.variants):
            figures["cost"] = charts.score_against_cost(comparison.variants, len(comparison.seeds))

    script = (HERE / "page.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string((HERE / "page.html").read_text(encoding="utf-8")).render(
        findings=findings,
        figures=figures,
        categories=comparison and tables.by_category(comparison),
        spending=comparison and tables.spending(comparison),
        roles=comparison and tables.by_role(comparison),
        labels=[column.label for column in columns],
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=(HERE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _before_and_after(columns: Sequence[Column]) -> list[Column]:
    several = len(columns) > 1
    return [
        Column(stage + f", seed {c.seed}" * several, c.run, c.seed, stage)
        for c in columns
        for stage in ("before", "after")
    ]


def _plugin_files(columns: Sequence[Column]) -> list[Path]:
    """The run's own plugin files may offer panels, if they are still there."""
    run = columns[0].run
    named = run.fact("settings").get("plugins", [])
    found = (
        next((path for folder in run.fact("folders") if (path := Path(folder, name)).is_file()), None) for name in named
    )
    return list(filter(None, found))


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
