"""From a run's settings to components that are built, checked and started."""

import json
import logging
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith.config.builder import Builder
from evosmith.config.identity import Identities, Record
from evosmith.config.registry import Registry
from evosmith.config.schema import Config
from evosmith.config.secrets import key_in
from evosmith.config.settings import Table, completed, require_shallow, with_ablations, with_overrides, with_preset
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import ConfigError, nearest
from evosmith.spec.protocols import Gate
from evosmith.spec.traits import traits
from evosmith.spec.values import Dataset

log = logging.getLogger("evosmith")

ROLES = ("agent", "learner", "judge")
REGRESSION_GATE = "no_regression"
OBJECT = "<a Python object>"


@frozen
class Setup:
    """A config that has been read and built. `earlier` are the records of runs whose work it may reuse."""

    settings: Table
    builder: Builder
    config: Config
    earlier: tuple[Record, ...] = ()

    @classmethod
    def of(cls, given: Table, overrides: Mapping[str, Any], builder: Builder, *, stored: bool = False) -> "Setup":
        """A run's `stored` settings already hold what it took from its preset, which may since have changed."""
        require_shallow(dict(overrides))
        if not stored:
            given = with_preset(given, overrides.get("preset", given.get("preset", "default")), builder.registry)
        table = completed(with_overrides(given, overrides))
        if not stored and (where := key_in(table | {"tasks": None})):
            raise ConfigError(
                f"{where}: this looks like a key or a password, and settings are stored with the run. "
                "Put it in an environment variable, and name that, as in api_key_env."
            )
        ablated = with_ablations(table, builder.registry)
        if ablated.get("scheduler") == "none":
            ablated = ablated | {"learners": [], "gates": []}
        grader = ablated.get("grader", "match")
        config = builder.build(Config, {**ablated, "grader": grader, "judge": ablated.get("judge", grader)}, "")
        roles = {*ROLES, *(role for part in builder.components for role in getattr(part, "roles", ()))}
        unknown = sorted(config.models.keys() - roles)
        if unknown and not stored:
            raise ConfigError(
                f"models.{unknown[0]}: no component in this run has that role. {nearest(unknown[0], roles)}"
            )
        return cls(table, builder, config)

    def fitted_to(self, dataset: Dataset) -> "Setup":
        """The setup with what `dataset` calls for, where the user has named nothing else."""
        setup, config = self._graded_for(dataset), self.config
        if "log_judge" not in self.settings and any(each.verdict.score is None for each in dataset.logged):
            setup = setup._with("log_judge", "reaction")
        is_guarded = REGRESSION_GATE in map(self.builder.registry.name_of, config.gates)
        if dataset.earlier and config.learners and not is_guarded:
            gates = [*self.settings.get("gates", ()), REGRESSION_GATE]
            gate = self.builder.build(Gate, REGRESSION_GATE, "gates")
            config = evolve(setup.config, gates=(*config.gates, gate))
            setup = evolve(setup, settings=setup.settings | {"gates": gates}, config=config)
        return setup

    def _with(self, key: str, name: str) -> "Setup":
        config = evolve(self.config, **{key: self.builder.option(Config, key, name)})
        return evolve(self, settings=self.settings | {key: name}, config=config)

    def _graded_for(self, dataset: Dataset) -> "Setup":
        """Tasks with no answers at all are graded by the judge, unless the user has named a grader."""
        if (
            any(task.key in dataset.references for task in dataset.listed)
            or "grader" in self.settings
            or "judge" not in self.settings
        ):
            return self
        settings = self.settings | {"grader": self.settings["judge"]}
        return evolve(self, settings=settings, config=evolve(self.config, grader=self.config.judge))

    def use_store(self, store: str | Path) -> None:
        for component in self.builder.components:
            if hasattr(component, "use_store"):
                component.use_store(Path(store))

    def check(self, dataset: Dataset) -> None:
        self.config.check(dataset)
        for component in self.builder.components:
            self.check_component(component, dataset)

    def check_component(self, component: Any, dataset: Dataset) -> None:
        if hasattr(component, "check") and (dataset.listed or not traits(component).needs_tasks):
            component.check(self.config, dataset)

    @cached_property
    def identities(self) -> Identities:
        return Identities(self.builder.describer, self.config, self.builder.components, self.earlier)

    @property
    def described(self) -> Table:
        table: Table = json.loads(json.dumps(self.builder.describer.describe(self.config)))
        return table


def new_builder(
    named: object, folders: Sequence[Path], plugins: Iterable[object], stand_ins: Mapping[str, Path] | None = None
) -> Builder:
    """`named` is the value of the `plugins` key."""
    files = Builder(Registry(), folders).build(tuple[Path, ...], named, "plugins") if named else ()
    return Builder(Registry([*files, *plugins]), folders, stand_ins)


def storable(table: Mapping[str, Any]) -> Any:
    """Settings as JSON, with a marker in place of each Python object."""
    return json.loads(json.dumps(table, default=lambda value: str(value) if isinstance(value, Path) else OBJECT))


@asynccontextmanager
async def started(*groups: Iterable[Any]) -> AsyncIterator[list[str]]:
    """Starts every component once, and gives what they had to say."""
    async with AsyncExitStack() as stack:
        remarks = []
        for component in {id(part): part for group in groups for part in group}.values():
            if hasattr(component, "require"):
                component.require()
            if hasattr(component, "close"):
                stack.push_async_callback(lambda part: settle(part.close()), component)
            if hasattr(component, "start") and (remark := await settle(component.start())) and remark not in remarks:
                log.info("%s", remark)
                remarks.append(remark)
        yield remarks
