"""Finds, or else starts, the run for each variant and seed, and drives all that have work left."""

import asyncio
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from attrs import define, field

from evosmith.engine import loop
from evosmith.engine.engine import OBJECT, PACE, Engine, Setup, storable
from evosmith.engine.journal import Commons
from evosmith.spec.concurrency import together
from evosmith.spec.errors import ConfigError
from evosmith.spec.events import InVariant
from evosmith.spec.serialise import digest
from evosmith.spec.values import Dataset
from evosmith.store.reading import Archive, list_runs, open_run
from evosmith.store.writing import Store, new_folder

log = logging.getLogger("evosmith")

# The tasks count by their content, and the rest of these by what they resolve to.
_NAMES_ONLY = ("tasks", "preset", "ablations", "ablate")


def fingerprint(config: Mapping[str, Any], tasks: Sequence[Sequence[object]], label: str | None) -> str:
    """Runs with the same one are the same experiment."""
    return digest({key: value for key, value in config.items() if key not in (*PACE, *_NAMES_ONLY)}, tasks, label)


def _stored_fingerprint(run: Archive) -> str:
    tasks = [list(row.values()) for row in run.sql("SELECT split, key, reference FROM tasks ORDER BY seq")]
    return fingerprint(run.fact("config"), tasks, _label(run.fact("settings"), run.fact("variant") or run.name))


def _label(settings: Mapping[str, Any], name: str) -> str | None:
    """A Python object's state cannot be seen, so a run that has one is known only by its variant's name."""
    return name if OBJECT in json.dumps(storable({**settings, "tasks": None})) else None


def _objects(value: object) -> Iterator[int]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item)
    elif not isinstance(value, str | int | float | Path | None):
        yield id(value)


@define
class Runs:
    """The runs of one comparison. They stay open until `stack` closes, so that each can copy from the others."""

    folder: Path
    dataset: Dataset
    remarks: Sequence[str]
    stack: ExitStack
    slots: asyncio.Semaphore
    _known: dict[str, str] = field(factory=dict, init=False)
    _engines: dict[str, Engine] = field(factory=dict, init=False)
    _driven: set[str] = field(factory=set, init=False)
    _commons: defaultdict[object, Commons] = field(factory=lambda: defaultdict(Commons), init=False)

    def __attrs_post_init__(self) -> None:
        for name in list_runs(self.folder):
            with suppress(ConfigError), open_run(name, self.folder) as run:
                if not run.fact("revised"):
                    self._known[_stored_fingerprint(run)] = name

    def get(self, variant: str, setup: Setup) -> Store:
        """The run of a setup that has one seed."""
        splits, references = self.dataset.splits.items(), self.dataset.references
        tasks = [[split, task.key, references.get(task.key)] for split, tasks in splits for task in tasks]
        key = fingerprint(setup.described, tasks, _label(setup.settings, variant))
        if key in self._engines:
            return self._engines[key].store
        if key in self._known:
            store = self.stack.enter_context(Store(self.folder / self._known[key]))
            setup.set_pace(store)
        else:
            folder = new_folder(self.folder, re.sub(r"[^\w=.]+", "-", variant).strip("-.")[:60] or "variant")
            store = self.stack.enter_context(setup.open(folder, self.dataset, self.remarks, variant=variant))
        store.publish()
        (seed,), listen = setup.config.seeds, setup.builder.registry.announce
        # Two objects may look alike and answer differently, so runs share work only if they have the very same ones.
        actors = [setup.settings.get(slot) for slot in ("model", "models", "sandbox", "toolkits", "memory")]
        commons = self._commons[seed, *_objects(actors)]
        commons.stores.append(store)
        self._engines[key] = Engine(
            setup,
            self.dataset,
            store,
            announce=lambda event: listen(InVariant(variant, seed, event)),
            commons=commons,
            slots=self.slots,
        )
        return store

    async def drive(self) -> None:
        due = [engine for key, engine in self._engines.items() if key not in self._driven]
        self._driven.update(self._engines)
        await together(map(_drive, due))


async def _drive(engine: Engine) -> None:
    store = engine.store
    if store.fact("status") == "done" and not store.sql("FROM results WHERE score IS NULL AND round = 0 LIMIT 1"):
        return
    try:
        await loop.drive(engine)
    except Exception:  # The run has recorded why. One that fails must not cost the others.
        log.warning("The run %s failed: %s", store.name, store.fact("reason"))
    store.publish()
