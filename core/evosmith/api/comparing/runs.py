"""Finds, or else starts, the run for each variant and seed, and drives all that have work left."""

import asyncio
import json
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from attrs import define, evolve, field, frozen

from evosmith.api import recording
from evosmith.config.builder import object_ids
from evosmith.config.describing import listed
from evosmith.config.identity import NAMES_ONLY, PACE, Record
from evosmith.config.registry import Registry
from evosmith.config.setup import OBJECT, Setup, storable
from evosmith.engine import loop
from evosmith.engine.engine import Engine
from evosmith.engine.journal import Commons
from evosmith.spec.concurrency import together
from evosmith.spec.errors import ConfigError, Stopped
from evosmith.spec.events import InVariant
from evosmith.spec.serialise import digest
from evosmith.spec.values import Dataset
from evosmith.store.reading import Archive, list_runs, open_run
from evosmith.store.writing import Store, new_folder

log = logging.getLogger("evosmith")


@frozen
class _Stored:
    """A run that the store already has. `is_mixed` says that it was resumed under changes."""

    name: str
    variant: str
    label: str | None
    tasks: str
    record: Record
    is_mixed: bool

    @classmethod
    def read(cls, run: Archive, registry: Registry) -> "_Stored":
        variant = run.fact("variant") or run.name
        rows = [list(row.values()) for row in run.sql("SELECT split, key, reference FROM tasks ORDER BY seq")]
        tasks = digest(rows, run.fact("alternatives") or {}, run._judge_files())
        record = recording.read_record(run, registry)
        return cls(run.name, variant, _label(run.fact("settings"), variant), tasks, record, bool(run.fact("changes")))


def _label(settings: Mapping[str, Any], name: str) -> str | None:
    """A Python object's state cannot be seen, so a run that has one is known only by its variant's name."""
    return name if OBJECT in json.dumps(storable({**settings, "tasks": None})) else None


def _acting_objects(setup: Setup) -> list[int]:
    """The Python objects that answer effects. Runs share work only if they have the very same ones."""
    actors = [setup.settings.get(slot) for slot in ("model", "models", "sandbox", "toolkits", "memory")]
    if isinstance(setup.settings["planner"], dict):  # Its options may hold the user's own agent.
        actors.append(setup.settings["planner"])
    sources = zip(setup.settings.get("library", ()), setup.config.library, strict=False)
    actors += [given for given, source in sources if hasattr(source, "functions")]
    return list(object_ids(actors))


@define
class Runs:
    """The runs of one comparison. They stay open until `stack` closes, so that each can copy from the others.

    `resumed` names the runs of a comparison that is being resumed, which go on even after an upgrade.
    """

    folder: Path
    dataset: Dataset
    remarks: Sequence[str]
    stack: ExitStack
    slots: asyncio.Semaphore
    resumed: Sequence[str]
    _tasks: str = field(init=False)
    _stored: list[_Stored] | None = field(default=None, init=False)
    _open: dict[str, Store] = field(factory=dict, init=False)
    _engines: dict[str, Engine] = field(factory=dict, init=False)
    _driven: set[str] = field(factory=set, init=False)
    _explained: set[str] = field(factory=set, init=False)
    _commons: defaultdict[object, Commons] = field(factory=lambda: defaultdict(Commons), init=False)

    def __attrs_post_init__(self) -> None:
        splits, references = self.dataset.groups.items(), self.dataset.references
        rows = [[split, task.key, references.get(task.key)] for split, tasks in splits for task in tasks]
        self._tasks = digest(rows, self.dataset.alternatives, self.dataset.judge_files)

    def get(self, variant: str, setup: Setup) -> Store:
        """The run of a setup that has one seed."""
        label = _label(setup.settings, variant)
        key = digest({k: value for k, value in setup.described.items() if k not in (*PACE, *NAMES_ONLY)}, label)
        if key in self._engines:
            return self._engines[key].store
        (seed,), listen = setup.config.seeds, setup.builder.registry.announce
        commons = self._commons[seed, *_acting_objects(setup)]
        stored = [run for run in self._in_store(setup.builder.registry) if run.record.config["seeds"] == [seed]]
        same = next((run for run in stored if run.label == label and self._is_same(run, setup)), None)
        earlier = same or next((run for run in stored if run.variant == variant), None)
        if earlier and not same and not self._lend(earlier, setup, commons):
            earlier = None

        # Components keep the identities that they have in that run, or in this comparison's others, to share work.
        records = [earlier.record] if earlier else []
        records += [engine.identities.record for engine in self._engines.values()]
        setup = evolve(setup, earlier=tuple(records))
        store = self._take_up(same, setup) if same else self._begin(variant, setup)
        store.publish()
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

    def _in_store(self, registry: Registry) -> list[_Stored]:
        """Those being resumed, then the newest first."""
        if self._stored is None:
            self._stored = []
            for name in sorted(list_runs(self.folder), key=lambda name: name not in self.resumed):
                with suppress(ConfigError), open_run(name, self.folder) as run:
                    if not run.fact("revised"):
                        self._stored.append(_Stored.read(run, registry))
        return self._stored

    def _is_same(self, run: _Stored, setup: Setup) -> bool:
        if run.tasks != self._tasks:
            return False
        if run.name not in self.resumed:
            return not run.is_mixed and not setup.identities.changes(run.record)
        has_same_options = all(change.is_content for change in setup.identities.changed_settings(run.record))
        return has_same_options and not recording.users_changes(setup, run.record)

    def _lend(self, run: _Stored, setup: Setup, commons: Commons) -> bool:
        """Says why a variant's last run will not do, and opens it for its journal. Returns whether that was done."""
        reasons = setup.identities.changes(run.record)
        if run.tasks != self._tasks:
            reasons.append("the tasks have changed")
        is_lent = False
        # Python objects are taken for those of the last run only where all else is as it was.
        if not _acting_objects(setup) or (
            run.tasks == self._tasks and not setup.identities.changed_settings(run.record)
        ):
            with suppress(ConfigError, Stopped):  # Another process has it.
                commons.stores.append(self._opened(run.name))
                self._opened(run.name).publish()
                is_lent = True
        if run.variant not in self._explained:
            self._explained.add(run.variant)
            why = listed(reasons) or "its last run went on under changes"
            reuse = f" Calls that are the same as in {run.name} are not paid for again." if is_lent else ""
            log.warning("The variant %s runs again, because %s.%s", run.variant, why, reuse)
        return is_lent

    def _take_up(self, run: _Stored, setup: Setup) -> Store:
        store = self._opened(run.name)
        recording.set_pace(setup, store)
        if not recording.is_finished(store):
            recording.take_up(setup, store)
        return store

    def _begin(self, variant: str, setup: Setup) -> Store:
        folder = new_folder(self.folder, re.sub(r"[^\w=.]+", "-", variant).strip("-.")[:60] or "variant")
        return self.stack.enter_context(recording.new_store(setup, folder, self.dataset, self.remarks, variant=variant))

    def _opened(self, name: str) -> Store:
        if name not in self._open:
            self._open[name] = self.stack.enter_context(Store(self.folder / name))
        return self._open[name]


async def _drive(engine: Engine) -> None:
    store = engine.store
    if recording.is_finished(store):
        return
    try:
        await loop.drive(engine)
    except Exception:  # The run has recorded why. One that fails must not cost the others.
        log.warning("The run %s failed: %s", store.name, store.fact("reason"))
    store.publish()
