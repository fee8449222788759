"""Assembles a run: plugins, components, store and journal, from settings to teardown."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith.config.builder import Builder
from evosmith.config.registry import Registry
from evosmith.config.schema import Config
from evosmith.config.settings import Table, require_shallow, with_ablations, with_overrides, with_preset
from evosmith.engine.journal import Commons, Journal
from evosmith.engine.meter import Meter
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import ConfigError, nearest
from evosmith.spec.events import Event
from evosmith.spec.protocols import Model
from evosmith.spec.redaction import key_in
from evosmith.spec.serialise import digest
from evosmith.spec.values import Dataset, Reply, Request
from evosmith.store.writing import Store

log = logging.getLogger("evosmith")

ROLES = ("agent", "learner", "judge")
# These say how fast and how far a run goes, not what it does, so a resumed run may change them.
PACE = ("budget", "concurrency", "executor")
OBJECT = "<a Python object>"


@frozen
class Setup:
    """A config that has been read and built. Nothing has been started or spent."""

    settings: Table
    builder: Builder
    config: Config

    @classmethod
    def of(cls, given: Table, overrides: Mapping[str, Any], builder: Builder, *, stored: bool = False) -> "Setup":
        """A run's `stored` settings already hold what it took from its preset, which may since have changed."""
        require_shallow(dict(overrides))
        if not stored:
            given = with_preset(given, overrides.get("preset", given.get("preset", "default")), builder.registry)
        table = with_overrides(given, overrides)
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
        for role in config.models.keys() - roles if not stored else ():
            raise ConfigError(f"models.{role}: no component in this run has that role. {nearest(role, roles)}")
        return cls(table, builder, config)

    def graded_for(self, dataset: Dataset) -> "Setup":
        """Tasks with no answers at all are graded by the judge, unless the user has named a grader."""
        if dataset.references or "grader" in self.settings or "judge" not in self.settings:
            return self
        settings = self.settings | {"grader": self.settings["judge"]}
        return Setup(settings, self.builder, evolve(self.config, grader=self.config.judge))

    def check(self, dataset: Dataset) -> None:
        self.config.check(dataset)
        for component in self.builder.components:
            if hasattr(component, "check"):
                component.check(self.config, dataset)

    def open(self, folder: Path, dataset: Dataset, remarks: Sequence[str], **facts: object) -> Store:
        """The store of a new run, with its record."""
        return Store.create(
            folder,
            dataset,
            **facts,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            settings=storable(self.settings | {"tasks": None}),  # They have a table of their own.
            folders=[str(folder) for folder in self.builder.folders],
            config=self.described,
            plugins=self.builder.registry.versions,
            remarks=remarks,
        )

    def set_pace(self, store: Store) -> None:
        """Records the keys that a resumed run may change. Under another budget, learning that was cut short goes on."""
        if store.fact("config")["budget"] != self.described["budget"]:
            store.reopen_learning()
        pace = {key: value for key, value in self.settings.items() if key in PACE}
        then = {key: value for key, value in store.fact("settings").items() if key not in PACE}
        config = store.fact("config") | {key: self.described[key] for key in PACE}
        store.record(settings=then | storable(pace), config=config)

    @property
    def described(self) -> Table:
        table: Table = json.loads(json.dumps(self.builder.describe(self.config)))
        return table


def new_builder(named: object, folders: Sequence[Path], plugins: Iterable[object]) -> Builder:
    """`named` is the value of the `plugins` key."""
    files = Builder(Registry(), folders).build(tuple[Path, ...], named, "plugins") if named else ()
    return Builder(Registry([*files, *plugins]), folders)


def storable(table: Mapping[str, Any]) -> Any:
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


class Engine:
    """What all the contexts of one run share. The keywords are for a run that is one of several."""

    def __init__(
        self,
        setup: Setup,
        dataset: Dataset,
        store: Store,
        *,
        announce: Callable[[Event], None] | None = None,
        commons: Commons | None = None,
        slots: asyncio.Semaphore | None = None,
    ) -> None:
        self.config, self.builder, self.dataset, self.store = setup.config, setup.builder, dataset, store
        self.announce = announce or setup.builder.registry.announce
        self.journal = Journal(store, commons)
        self.meter = Meter(self.config, store.usage(), store.fact("seconds") or 0.0, self.announce, slots)
        self.split_of = {task.key: split for split, tasks in dataset.splits.items() for task in tasks}
        self._identities = {id(part): digest(self.builder.describe(part)) for part in self.builder.components}

    async def complete(self, model: Model, role: str, request: Request, place: str, record: object) -> Reply:
        """A call keeps its slot until its reply is on the disk, so a kill loses at most `concurrency` of them."""
        async with AsyncExitStack() as held:

            async def call() -> Reply:
                await held.enter_async_context(self.meter.slots)
                return await self.meter.call(model, role, request)

            return await self.journal.once("model", place, record, Reply, call, partial(self.meter.charge, role))

    def identity(self, component: object) -> str:
        return self._identities.get(id(component)) or digest(self.builder.describe(component))
