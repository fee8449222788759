"""Assembles a run: plugins, components, store and journal, from settings to teardown."""

import logging
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith.builder import Builder
from evosmith.concurrency import settle
from evosmith.config import Config
from evosmith.errors import ConfigError, nearest
from evosmith.journal import Journal
from evosmith.meter import Meter
from evosmith.registry import Registry
from evosmith.serialise import digest
from evosmith.settings import Table, with_ablations, with_overrides, with_preset
from evosmith.store import Store
from evosmith.values import Dataset

log = logging.getLogger("evosmith")

ROLES = ("agent", "learner", "judge")


@frozen
class Setup:
    """A config that has been read and built. Nothing has been started or spent."""

    settings: Table
    builder: Builder
    config: Config

    @classmethod
    def of(
        cls,
        given: Table,
        overrides: Mapping[str, Any],
        folders: Sequence[Path],
        plugins: Iterable[object],
        *,
        stored: bool = False,
    ) -> "Setup":
        """A run's `stored` settings already hold what it took from its preset, which may since have changed."""
        named = overrides.get("plugins", given.get("plugins", []))
        files = Builder(Registry(), folders).build(tuple[Path, ...], named, "plugins") if named else ()
        builder = Builder(Registry([*files, *plugins]), folders)
        if not stored:
            given = with_preset(given, overrides.get("preset", given.get("preset", "default")), builder.registry)
        table = with_overrides(given, overrides)
        ablated = with_ablations(table, builder.registry)
        grader = ablated.get("grader", "match")
        config = builder.build(Config, {**ablated, "grader": grader, "judge": ablated.get("judge", grader)}, "")
        roles = {*ROLES, *(role for part in builder.components for role in getattr(part, "roles", ()))}
        for role in config.models.keys() - roles:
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

    @asynccontextmanager
    async def started(self) -> AsyncIterator[list[str]]:
        """Starts every component, and gives what they had to say."""
        async with AsyncExitStack() as stack:
            remarks = []
            for component in self.builder.components:
                if hasattr(component, "close"):
                    stack.push_async_callback(lambda part: settle(part.close()), component)
                if hasattr(component, "start") and (remark := await settle(component.start())):
                    log.info("%s", remark)
                    remarks.append(remark)
            yield remarks


class Engine:
    """What all the contexts of one run share."""

    def __init__(self, setup: Setup, dataset: Dataset, store: Store) -> None:
        self.config, self.builder, self.dataset, self.store = setup.config, setup.builder, dataset, store
        self.announce = setup.builder.registry.announce
        self.journal = Journal(store)
        self.meter = Meter(self.config, store.usage(), self.announce)
        self.split_of = {task.key: split for split, tasks in dataset.splits.items() for task in tasks}
        self._identities = {id(part): digest(self.builder.describe(part)) for part in self.builder.components}

    def identity(self, component: object) -> str:
        return self._identities.get(id(component)) or digest(self.builder.describe(component))
