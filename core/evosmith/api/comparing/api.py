"""Comparing, ablating and resuming from Python."""

import asyncio
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from attrs import define, evolve, field

from evosmith.api import recording
from evosmith.api.comparing import variants as planning
from evosmith.api.comparing.comparison import Comparison, open_comparison, read_comparison
from evosmith.api.comparing.costs import costs
from evosmith.api.comparing.manifest import Manifest
from evosmith.api.comparing.runs import Runs
from evosmith.api.gathering import gather
from evosmith.api.judge_trial import require_sound_judges
from evosmith.api.origin import Origin
from evosmith.api.project import stand_ins
from evosmith.config import settings
from evosmith.config.builder import Builder
from evosmith.config.identity import PACE
from evosmith.config.settings import COMPARISON_KEYS, Source, Table, Tasks
from evosmith.config.setup import OBJECT, Setup, new_builder, started, storable
from evosmith.engine.reserve import warn_if_tight
from evosmith.spec.concurrency import block_on
from evosmith.spec.errors import ConfigError, nearest
from evosmith.spec.protocols import Statistics
from evosmith.spec.values import Dataset
from evosmith.store.reading import DEFAULT_STORE, open_run
from evosmith.store.writing import Store

# A difference between variants that differ in these would not be one between methods.
_COMMON = ("tasks", "logs", "grader", "protocol", "seeds", "budget", "plugins")


def compare(
    config: Source,
    *,
    tasks: Tasks = (),
    model: object = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Comparison:
    """Runs each of the config's variants with each seed, and compares them with the first.

    The arguments are as for `run`. A run that the store already has is carried on, not repeated. If a variant's
    options, files or code have changed, it runs again, and pays only for the calls that differ.
    """
    given, folders = settings.read(config)
    return _Study.of(given, settings.overrides_from(tasks, None, model, set), folders, plugins, store).run(config)


def ablate(
    config: Source = None,
    switches: Sequence[str] = (),
    *,
    each: bool = False,
    tasks: Tasks = (),
    preset: str | None = None,
    model: object = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Comparison:
    """Compares a method with its named ablations: all, or `switches`. For two, it also gives their interaction.

    With `each`, or if the method has none, each source, learner, mutator and gate is left out in turn.
    """
    given, folders = settings.read(config)
    study = _Study.of(given, settings.overrides_from(tasks, preset, model, set), folders, plugins, store)
    if study.plan.keys() - {"statistics"}:
        raise ConfigError("variants: `ablate` makes its own. Take them out, or run the config with `evosmith compare`.")
    study.plan |= planning.ablations(study.checked, switches, each)
    return study.run(config)


def resume_comparison(
    name: str | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Comparison:
    """Carries on a comparison, by default the latest, on the tasks that it stored. `set` is as for `resume`."""
    manifest = Manifest.read(name, Path(store))
    if changed := [key for key in set or {} if key.split(".")[0] not in PACE]:
        raise ConfigError(f"{changed[0]}: a resumed comparison keeps its settings. For others, run `evosmith compare`.")
    if OBJECT in json.dumps([manifest.given, manifest.overrides]):
        raise ConfigError("The comparison was given Python objects. Call evosmith.compare with them again.")
    origin, pace = manifest.origin.reread()
    newer = pace | dict(set or {})
    older = {key: value for key, value in manifest.overrides.items() if key not in newer}
    members = [run for runs in manifest.runs.values() for run in runs]
    copies: dict[str, Path] = {}
    is_finished = all(manifest.runs.values())
    for member in members:
        with open_run(member, store) as run:
            copies |= stand_ins(run, store, known=copies)
            is_finished &= recording.is_finished(run)
    if is_finished and not newer:
        return open_comparison(manifest.name, store, plugins=plugins)
    study = _Study.of(manifest.given, older | newer, [*map(Path, manifest.folders)], plugins, store, copies)
    study.resumed = members
    study.dataset = manifest.dataset(Path(store))
    origin.compare_tasks(study.dataset, study.builder)
    return study.run(origin)


@define
class _Study:
    """`plan` holds the keys that are a comparison's own, and `given` and `overrides` those that variants inherit."""

    given: Table
    overrides: Table
    plan: Table
    builder: Builder
    store: Path
    resumed: Sequence[str] = field(default=(), init=False)  # The runs of a comparison that is being resumed.
    dataset: Dataset | None = field(default=None, init=False)

    @classmethod
    def of(
        cls,
        given: Table,
        overrides: Table,
        folders: Sequence[Path],
        plugins: Iterable[object],
        store: str | Path,
        copies: Mapping[str, Path] | None = None,
    ) -> "_Study":
        own = {key: value for key, value in overrides.items() if key.split(".")[0] in COMPARISON_KEYS}
        plan = settings.with_overrides({key: given[key] for key in COMPARISON_KEYS if key in given}, own)
        builder = new_builder(overrides.get("plugins", given.get("plugins")), folders, plugins, copies)
        rest = {key: value for key, value in overrides.items() if key not in own}
        return cls({key: value for key, value in given.items() if key not in plan}, rest, plan, builder, Path(store))

    def checked(self, table: Table) -> Setup:
        """A variant's own keys come after the command line's."""
        overrides = {key: value for key, value in self.overrides.items() if key not in table} | table
        setup = Setup.of(self.given, overrides, self.builder.sibling())
        setup.use_store(self.store)
        if setup.config.carry_on:
            raise ConfigError('carry_on: only `run` carries on. Start variants from library = [{ use = "run", ... }].')
        if self.dataset is None:
            self.dataset = block_on(gather(setup.settings, setup.config.tasks, setup.config.logs, self.store))
        if not self.dataset.listed:
            raise ConfigError("tasks: a comparison needs tasks to score. Pass --tasks FILE.")
        setup = setup.fitted_to(self.dataset)
        setup.check(self.dataset)
        return setup

    def run(self, origin: Source | Origin) -> Comparison:
        tables = planning.expand(self.plan.get("variants", {}), self.plan.get("matrix", {}))
        controls = {name: table.pop("equal_compute") for name, table in tables.items() if "equal_compute" in table}
        for name, target in controls.items():
            if not isinstance(target, str) or target not in tables or target in controls:
                choices = nearest(str(target), tables.keys() - controls.keys())
                raise ConfigError(f"variants.{name}.equal_compute: it names the variant to match. {choices}")
        interaction = self.builder.build(tuple[str, ...], self.plan.get("interaction", ()), "interaction")
        if interaction and (len(interaction) != 4 or len(tables.keys() & interaction) != 4):
            raise ConfigError("interaction: name four variants: with both parts, without each, and without either.")
        self.builder.build(Statistics, self.plan.get("statistics", "paired"), "statistics")
        setups = {name: self._variant(name, table) for name, table in tables.items()}
        _require_alike(setups)
        if not isinstance(origin, Origin):
            assert self.dataset
            keenest = max(setups.values(), key=lambda setup: len(setup.config.learners))
            warn_if_tight(evolve(keenest.config, seeds=(0,)), self.dataset)  # Each seed has the whole budget.
            origin = Origin.of(origin, keenest.settings["tasks"])
        manifest = Manifest(
            storable(_without_tasks(self.given) | self.plan | {"tasks": settings.DEFAULTS["tasks"]}),
            storable(_without_tasks(self.overrides)),
            [str(folder) for folder in self.builder.folders],
            {name: [] for name in tables},
            controls,
            interaction,
            origin,
        )
        block_on(self._run(manifest, tables, setups))
        return read_comparison(manifest, self.store, self.builder)

    def _variant(self, name: str, table: Table) -> Setup:
        try:
            return self.checked(table)
        except ConfigError as error:
            raise ConfigError(f"variant {name}: {error}") from None

    async def _run(self, manifest: Manifest, tables: dict[str, Table], setups: dict[str, Setup]) -> None:
        assert self.dataset
        first = next(iter(setups.values())).config
        async with started(*(setup.builder.components for setup in setups.values())) as remarks:
            await require_sound_judges(list(setups.values()), self.dataset)
            with ExitStack() as stack:
                runs = Runs(
                    self.store, self.dataset, remarks, stack, asyncio.Semaphore(first.concurrency), self.resumed
                )

                def get(name: str, **changes: object) -> list[Store]:
                    seeded = (tables[name] | changes | {"seeds": [seed]} for seed in first.seeds)
                    return [runs.get(name, self.checked(table)) for table in seeded]

                stores = {name: get(name) for name in tables}
                manifest.runs |= {
                    name: [run.name for run in stores[name]] for name in tables if name not in manifest.controls
                }
                manifest.write(self.store)
                await runs.drive()
                # A control's samples are counted once its own one sample, and its target, have been measured.
                for name, target in manifest.controls.items():
                    if all(run.fact("status") == "done" for run in stores[name] + stores[target]):
                        one, goal = (sum(costs(run).total.tokens for run in stores[each]) for each in (name, target))
                        if (n := round(goal / one) if one else 1) > 1:
                            planner = {"use": "best_of", "n": n, "planner": setups[name].settings["planner"]}
                            stores[name] = get(name, planner=planner)
                        manifest.runs[name] = [run.name for run in stores[name]]
                manifest.write(self.store)
                await runs.drive()


def _without_tasks(table: Table) -> Table:
    """The runs hold the tasks and the logs."""
    return {key: value for key, value in table.items() if key.split(".")[0] not in ("tasks", "logs")}


def _require_alike(setups: Mapping[str, Setup]) -> None:
    (first, reference), *others = ((name, setup.described) for name, setup in setups.items())
    for name, described in others:
        if differing := [key for key in _COMMON if described[key] != reference[key]]:
            raise ConfigError(
                f"variant {name}: its {differing[0]} differs from that of {first}, so their scores cannot be compared. "
                f"Set {differing[0]} once, at the top of the config."
            )
