"""Records what a run is made with, and says what has changed in that when the run is taken up again."""

import logging
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from evosmith.api.project import copies_of
from evosmith.config.describing import Change, listed
from evosmith.config.identity import PACE, Part, Record
from evosmith.config.registry import Registry
from evosmith.config.setup import Setup, storable
from evosmith.spec.values import Dataset
from evosmith.store.reading import Archive
from evosmith.store.writing import Store

log = logging.getLogger("evosmith")


def new_store(setup: Setup, folder: Path, dataset: Dataset, remarks: Sequence[str], **facts: object) -> Store:
    """The store of a new run, whose components have started."""
    record = setup.identities.record
    return Store.create(
        folder,
        dataset,
        **facts,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=storable(setup.settings | {"tasks": None, "logs": None}),  # They have a table of their own.
        store=str(folder.parent.absolute()),
        folders=[str(folder) for folder in setup.builder.folders],
        copies=copies_of(setup.builder.named_paths),
        config=record.config,
        components=record.parts,
        engine_code=record.engine_code,
        plugins=setup.builder.registry.versions,
        remarks=remarks,
    )


def read_record(run: Archive, registry: Registry) -> Record:
    if (parts := run.fact("components")) is not None:
        return Record(run.fact("config"), tuple(Part(**part) for part in parts), run.fact("engine_code"))
    # A run of the first release knows a third party's code only by its plugin's version, or its plugin file's digest.
    versions = run.fact("plugins")
    changed = [
        offered.name
        for offered in registry
        if not offered.is_built_in and versions.get(offered.plugin) != registry.versions[offered.plugin]
    ]
    return Record.from_config(run.fact("config"), without=changed)


def users_changes(setup: Setup, then: Record, overridden: Collection[str] = ()) -> list[Change]:
    """What the user has changed, as against an upgrade: a file that they name, or one of the `overridden` keys."""
    files = {path.name for path in setup.builder.named_paths.values() if path.is_file()}
    slots = {key.split(".")[0] for key in overridden}
    found = []
    for change in setup.identities.changed_settings(then):
        if change.is_content:
            is_users = change.now.get("file") in files
        else:
            is_users = bool(slots & {change.slot, "ablate", "ablations"})
        if is_users:
            found.append(change)
    return found


def set_pace(setup: Setup, store: Store) -> None:
    """Records the keys that a resumed run may change. Under another budget, learning that was cut short goes on."""
    now = setup.described
    if store.fact("config")["budget"] != now["budget"]:
        store.reopen_learning()
    pace = {key: value for key, value in setup.settings.items() if key in PACE}
    rest = {key: value for key, value in store.fact("settings").items() if key not in PACE}
    store.record(settings=rest | storable(pace), config=store.fact("config") | {key: now[key] for key in PACE})


def is_finished(run: Archive) -> bool:
    """Whether nothing is left to do: it is done, and every test task has a score."""
    return run.fact("status") == "done" and not run.sql("FROM results WHERE score IS NULL AND round = 0 LIMIT 1")


def say_changes(setup: Setup, run: Archive, consequence: str) -> list[str]:
    """Tells the user how the components that have started differ from the run's, and returns those differences."""
    then = read_record(run, setup.builder.registry)
    changes = setup.identities.changes(then)
    said = list(changes)
    if added := setup.identities.new_options(then):
        said.append(f"there are new options, which have their defaults ({listed(added)})")
    if said:
        log.warning("%s: this has changed since the run began: %s. %s", run.name, listed(said, "; "), consequence)
    return changes


def take_up(setup: Setup, store: Store) -> None:
    """Makes `setup` the run's own from here on. A run that goes on under changes keeps a list of them."""
    changes = say_changes(setup, store, "It goes on from its closed rounds, with things as they are now.")
    record = setup.identities.record
    store.record(
        config=record.config | {key: store.fact("config").get(key) for key in ("tasks", "logs")},
        components=record.parts,
        engine_code=record.engine_code,
        changes=list(dict.fromkeys([*(store.fact("changes") or ()), *changes])),
    )
