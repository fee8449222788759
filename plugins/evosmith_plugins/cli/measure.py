"""The `measure` command: do the user's skills help?"""

import logging
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from attrs import frozen

import evosmith
from evosmith import Attempt, Comparison, ConfigError, Registry, Usage, Variant, traits
from evosmith_plugins.cli import tables, verdicts
from evosmith_plugins.cli.arguments import (
    add_model,
    add_own,
    add_set,
    add_tasks,
    given_in,
    kind_of,
    overrides,
    with_store,
)
from evosmith_plugins.cli.closing import next_steps
from evosmith_plugins.cli.comparing import exit_code, watched
from evosmith_plugins.cli.folders import first_few
from evosmith_plugins.cli.output import count, listed, percent, say, say_json, table
from evosmith_plugins.cli.progress import watching

log = logging.getLogger("evosmith")


@frozen
class Measure:
    """Score an agent with and without your skills, and count how often it loads each one.

    Nothing is learned, so every task is scored. If the tasks come with a split, only the test tasks are.
    """

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a TOML file, as for `run`")
        add_own(parser)
        add_tasks(parser)
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        keys = overrides(args)
        given = given_in(args.config)
        subject, variants = _variants(given | keys)
        with watching(live=False):
            keys = _unlearned(dict(_flattened(given)) | dict(_flattened(keys)), args.model) | keys
        named = {"tasks": args.tasks, "model": args.model, "set": keys | {"variants": variants}, "store": args.store}
        comparison = watched(partial(evosmith.compare, args.config, **named))
        found = Measurement.of(comparison, subject, args.store)
        if subject == "instructions":
            with watching(live=False):
                _warn_of_copies(found, args.store)
        if args.json:
            say_json(found.as_json())
        else:
            say(_describe(found, args.store))
        return exit_code(comparison)


def _variants(settings: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """What is measured, and the two sides. Other sources are on both. With no skills, the instructions are measured."""
    if settings.keys() & {"variants", "matrix"}:
        raise ConfigError(
            "variants: `measure` makes its own. Take them out, or run the config with `evosmith compare`."
        )
    sources = settings.get("library")
    kinds = [kind_of(source) for source in sources] if isinstance(sources, list) else []
    subject = next((kind for kind in ("skills", "instructions") if kind in kinds), None)
    if not (subject and sources):
        raise ConfigError("There is nothing to measure. Pass --skills DIR, or --instructions FILE.")
    others = [source for source in sources if kind_of(source) != subject]
    return subject, {f"without {subject}": {"library": others}, f"with {subject}": {"library": sources}}


def _unlearned(settings: Mapping[str, Any], model: str | None) -> dict[str, Any]:
    """The keys with which a config for learning only scores. `settings` are the user's, by dotted key."""
    keys: dict[str, Any] = {"scheduler": "none", "protocol": "frozen", "locked": []}
    loader = settings.get("tasks.use", settings.get("tasks", "files"))
    if loader in ("files", "harbor") and not any(key.startswith("tasks.split") for key in settings):
        keys["tasks.split"] = {"test": 1.0}
    planner = settings.get("planner.use", settings.get("planner", "react"))
    is_outside = {each.name: traits(each.value).is_outside for each in Registry() if each.kind == "planner"}
    if model and is_outside.get(str(planner)):
        log.warning("--model is only for a grader here, as the agent %s has a model of its own.", planner)
    has_model = model or any(key.split(".")[0] == "model" for key in settings)
    if not has_model and is_outside.get(str(planner), True):  # The embedded model would be loaded for nothing.
        keys["model"] = "none"
    return keys


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


@frozen
class Side:
    """One variant's attempts with their scores, and what the agent spent on them."""

    variant: Variant
    scored: list[tuple[Attempt, float]]
    usage: Usage
    names: frozenset[str]

    @classmethod
    def of(cls, variant: Variant, store: Path) -> "Side":
        scored, usage, names = [], Usage(), set()
        for name in variant.runs:
            with evosmith.open_run(name, store) as run:
                names |= {asset.name for asset in run.library() if not asset.code}
                for row in run.sql("SELECT attempt, score FROM results WHERE stage = 'after'"):
                    attempt = run.attempt(row["attempt"])
                    usage += attempt.usage
                    if row["score"] is not None:
                        scored.append((_without_its_work(attempt), row["score"]))
        return cls(variant, scored, usage, frozenset(names))


def _without_its_work(attempt: Attempt) -> Attempt:
    """Only what it was offered and shown. Of skills that do not all fit, a built-in planner reads some by a call."""
    calls = [step.input for step in attempt.steps if step.kind == "code" and "read_about" in step.input]
    read = [name for call in calls for name in re.findall(r"""["']([^"'\n]+)["']""", call)]
    return Attempt(attempt.task, None, shown=(*attempt.shown, *read), offered=attempt.offered)


@frozen
class Loading:
    """How many of the scored `attempts` had a skill's text before them, and the mean scores of those and the rest."""

    name: str
    loaded: int
    attempts: int
    score_if_loaded: float | None
    score_if_not: float | None

    @classmethod
    def of(cls, name: str, scored: Sequence[tuple[Attempt, float]]) -> "Loading":
        loaded = [score for attempt, score in scored if name in attempt.shown]
        others = [score for attempt, score in scored if name not in attempt.shown]
        return cls(name, len(loaded), len(scored), fmean(loaded) if loaded else None, fmean(others) if others else None)


@frozen
class Measurement:
    """`subject` is `skills` or `instructions`. `sides` are without it, and with it."""

    comparison: Comparison
    subject: str
    sides: tuple[Side, Side]
    loadings: list[Loading]

    @classmethod
    def of(cls, comparison: Comparison, subject: str, store: Path) -> "Measurement":
        without, with_it = (Side.of(variant, store) for variant in comparison.variants)
        is_counted = subject == "skills" and with_it.variant.status == "done" and with_it.scored
        names = sorted(with_it.names - without.names) if is_counted else []
        return cls(comparison, subject, (without, with_it), [Loading.of(name, with_it.scored) for name in names])

    @property
    def agent_chooses(self) -> bool:
        """Whether the agent itself decided which skills to load, and that could be seen."""
        return any(attempt.offered for attempt, _ in self.sides[1].scored)

    def as_json(self) -> dict[str, Any]:
        def side(each: Side) -> dict[str, Any]:
            usage = evosmith.to_data(each.usage) | {"tokens": each.usage.tokens} if each.usage.calls else None
            keys = ("runs", "n", "unscored", "score", "remarks")
            return {key: getattr(each.variant, key) for key in keys} | {"usage": usage}

        found = {"comparison": self.comparison.name, "status": self.comparison.status, "measured": self.subject}
        found_sides = {"without": side(self.sides[0]), "with": side(self.sides[1])}
        rest = {"gain": self.comparison.comparisons[0], "agent_chooses": self.agent_chooses, "skills": self.loadings}
        data: dict[str, Any] = evosmith.to_data(found | found_sides | rest)
        return data


def _warn_of_copies(found: Measurement, store: Path) -> None:
    """A real agent reads a repository's own `AGENTS.md`, whatever the library has."""
    without, with_it = found.sides
    with evosmith.open_run(without.variant.runs[0], store) as run:
        tasks = run.dataset().test
    for name in sorted(with_it.names - without.names):
        if any(name in task.files for task in tasks):
            advice = f'Leave it out with "!{name}" in tasks.attach.'
            log.warning("The tasks have their own %s, which the agent can read on both sides. %s", name, advice)


def _describe(found: Measurement, store: Path) -> str:
    comparison = found.comparison
    state = "failed" if comparison.status == "failed" else f"is {comparison.status}"
    parts = [f"Comparison {comparison.name} {state}.", _scores(found), _verdict(found)]
    if found.loadings:
        rows = [
            [each.name, f"{each.loaded} of {each.attempts}", percent(each.score_if_loaded), percent(each.score_if_not)]
            for each in found.loadings
        ]
        parts += [table(["skill", "loaded", "score if loaded", "score if not"], rows), _on_loading(found)]
    parts.append("\n".join(f"{side.name}: {remark}" for side in comparison.variants for remark in side.remarks))
    name = with_store(comparison.name, store)
    steps = [(f"evosmith report {name}", "each task on both sides, with its transcript")]
    if comparison.status != "done" or any(variant.unscored for variant in comparison.variants):
        parts.append("To carry on, give the same command again. What has been done is not paid for twice.")
    return "\n\n".join(filter(None, [*parts, next_steps(steps)]))


def _scores(found: Measurement) -> str:
    header = ["", "tasks", f"score ({tables.interval_name(found.comparison)})", "calls", "tokens", "dollars"]
    rows = []
    for side in found.sides:
        variant, usage = side.variant, side.usage
        spent = [f"{usage.calls:,}", f"{usage.tokens:,}", tables.price(usage.usd, None)]
        score = tables.scored(variant.score) if variant.status == "done" else variant.status
        rows.append([variant.name, variant.n, score, *(spent if usage.calls else ["unknown"] * 3)])
    return table(header, rows)


def _verdict(found: Measurement) -> str:
    (gap,) = found.comparison.comparisons
    if gap.difference is None or gap.interval is None:
        return f"There is no verdict. {gap.note}"
    interval, span = tables.interval_name(found.comparison), verdicts.span(gap.interval)
    figures = f"{tables.signed(gap.difference)} points on the same {count(gap.n, 'task')} ({interval}: {span})"
    if gap.verdict == "better":
        return f"Your {found.subject} help: {figures}."
    if gap.verdict == "worse":
        return f"Your {found.subject} make the agent worse: {figures}."
    more = f" About {gap.tasks_needed:,} tasks would settle it." if gap.tasks_needed else ""
    return f"It is not clear that your {found.subject} help: {figures}. That interval includes 0.{more}"


def _on_loading(found: Measurement) -> str:
    lines = []
    if never := [each.name for each in found.loadings if not each.loaded]:
        subject = f"{never[0]} was" if len(never) == 1 else f"{listed(first_few(never))} were"
        lines.append(f"{subject} never loaded, so the score says nothing about the text.")
        if found.agent_chooses:
            lines.append("The agent goes by a skill's description. If these tasks need the skill, revise that first.")
    if not found.agent_chooses:
        lines.append(
            "This agent is handed the skills' text, or does not say what it loads, so `loaded` is what it was handed. "
            "To see whether a description triggers, measure a real agent with --agent."
        )
    return " ".join(lines)
