"""Running, resuming and solving from Python. The CLI calls the same functions."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from evosmith.api import carrying_on, recording, revising
from evosmith.api.agent import Agent, for_solving
from evosmith.api.gathering import gather
from evosmith.api.judge_trial import require_sound_judges
from evosmith.api.origin import Origin
from evosmith.api.project import stand_ins
from evosmith.api.questions import Question, TaskForm
from evosmith.config import settings
from evosmith.config.describing import listed
from evosmith.config.settings import Logs, Source, Tasks
from evosmith.config.setup import OBJECT, Setup, new_builder, started
from evosmith.engine import loop
from evosmith.engine.engine import Engine
from evosmith.engine.reserve import warn_if_tight
from evosmith.spec.concurrency import block_on
from evosmith.spec.errors import ConfigError
from evosmith.spec.protocols import Learner
from evosmith.spec.values import Attempt, Dataset
from evosmith.store.blobs import BLOBS, Blobs
from evosmith.store.reading import DATABASE, DEFAULT_STORE, find_run, open_run
from evosmith.store.summary import Summary, summarise
from evosmith.store.writing import Store, new_folder


def run(
    config: Source = None,
    *,
    tasks: Tasks = (),
    preset: str | None = None,
    model: object = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
    logs: Logs = (),
    carry_on: str | None = None,
) -> Summary:
    """Learns from the training tasks, then grades the result on the test tasks.

    Args:
        config: A TOML file, or the same as a dict, where a component may also be an object.
        tasks: Task files or rows, in place of those in the config.
        preset: The method, in place of that in the config.
        model: The model, in place of that in the config.
        set: Further overrides by dotted key, such as `{"planner.max_steps": 4}`.
        store: The folder in which runs are kept.
        plugins: Modules or objects with hooks, beside the installed ones.
        logs: An agent's logs to learn from, or folders of them, in place of those in the config.
        carry_on: A finished run to carry on from, or `latest`. Without `config`, its settings hold too.

    Returns:
        The summary. Its status is `done`, or `stopped` if the run can be resumed.

    Raises:
        ConfigError: The config or the tasks are wrong.
        EvosmithError: The run failed.
        KeyboardInterrupt: The run was interrupted, and can be resumed.
    """
    given = _setup(config, settings.overrides_from(tasks, preset, model, set, logs, carry_on), plugins, store=store)
    given.use_store(store)

    async def work() -> Summary:
        dataset = await gather(given.settings, given.config.tasks, given.config.logs, store)
        setup = given.fitted_to(dataset)
        carried = carrying_on.facts_from(setup, store)
        setup.check(dataset)
        warn_if_tight(setup.config, dataset)
        origin = Origin.of(config, setup.settings["tasks"])
        async with started(setup.builder.components) as remarks:
            await require_sound_judges([setup], dataset)
            folder = new_folder(Path(store), setup.config.preset)
            with recording.new_store(setup, folder, dataset, remarks, origin=origin, **carried) as written:
                return await loop.drive(Engine(setup, dataset, written))

    return block_on(work())


def resume(
    run: str | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Summary:
    """Carries on a run, by default the latest, on the tasks that it stored.

    `set` may change the budget, the concurrency and the executor, and so may the run's config file.
    `set` must give again any component that the run was given as a Python object.
    After an upgrade of Evosmith or a plugin, the run goes on from its closed rounds, and logs what has changed.
    """
    if any(key.split(".")[0] in ("tasks", "logs") for key in set or {}):
        raise ConfigError("tasks: a resumed run keeps the tasks that it stored. For other tasks, start a new run.")
    with open_run(run, store) as archive:
        run, dataset = archive.name, archive.dataset()
        origin, pace = Origin(**archive._move.apply(archive.fact("origin") or {})).reread()
    setup = _same_setup(run, store, pace | dict(set or {}), plugins)
    if not (dataset.logged or setup.config.carry_on):  # Then the stored tasks are not simply those of the files.
        origin.compare_tasks(dataset, setup.builder)
    setup.check(dataset)

    async def work() -> Summary:
        async with started(setup.builder.components):
            with Store(find_run(run, store)) as written:
                recording.set_pace(setup, written)
                written.record(origin=origin)
                if recording.is_finished(written):
                    recording.say_changes(setup, written, "It has finished, so its results stand as they were.")
                    return summarise(written)
                recording.take_up(setup, written)
                return await loop.drive(Engine(setup, dataset, written))

    return block_on(work())


def revisit(
    learner: Learner,
    run: str | None = None,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Summary | None:
    """Hands a finished run's library, with its results on the validation tasks, to one more learner.

    If that returns bundles, they are committed, without gates, to a copy of the run, which is tested
    and whose summary is returned. The run's own library and scores never change. `set` is as for `resume`.
    """
    setup, folder = _same_setup(run, store, set or {}, plugins), find_run(run, store)

    async def work() -> Summary | None:
        async with started(setup.builder.components):
            with Store(folder) as written:
                dataset, number = written.dataset(), written.seed(seed)
                if written.fact("status") != "done":
                    raise ConfigError(f"The run {folder.name} has not finished. Resume it first.")
                recording.say_changes(setup, written, "Its library is tried with things as they are now.")
                bundles = await revising.revisit(Engine(setup, dataset, written), number, learner)
            if not bundles:
                return None
            if setup.config.protocol == "online":
                raise ConfigError("An online run scores no final library, so it has none to revise.")
            copy = new_folder(Path(store), f"{folder.name.partition('-')[2]}-revised")
            shutil.copyfile(folder / DATABASE, copy / DATABASE)
            blobs = Blobs(folder / BLOBS)
            Blobs(copy / BLOBS).copy_from(blobs, list(blobs))
            with Store(copy) as written:
                recording.set_pace(setup, written)
                recording.take_up(setup, written)
                engine = Engine(setup, dataset, written)
                await revising.revise(engine, number, bundles)
                return await loop.drive(engine)

    return block_on(work())


def load_agent(
    run: str | None = None,
    *,
    seed: int | None = None,
    model: object = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path | None = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Agent:
    """A run's agent, by default the latest run's, for a `with` block. `model` takes the place of all its models.

    It takes a dict with the columns of the run's task file, or just the text of the one that differs from task
    to task, and writes its prompt as the run did.

    With `store=None` the agent is one that has learned nothing.
    """
    overrides = settings.overrides_from((), None, model, set)
    if store is None:
        return Agent(_setup(None, overrides, plugins), None, {})
    with open_run(run, store) as archive:
        library, notes, form = archive.library(seed), archive.notes(seed), TaskForm.of(archive)
    return Agent(_stored_setup(run, store, overrides, plugins, solving=True), library, notes, form)


def solve(
    question: Question,
    run: str | None = None,
    *,
    model: object = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path | None = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Attempt:
    """One attempt by the agent that `load_agent` gives. Nothing is stored."""

    async def work(agent: Agent) -> Attempt:
        async with agent:
            return await agent.attempt(question)

    return block_on(work(load_agent(run, model=model, set=set, store=store, plugins=plugins)))


def load_tasks(
    config: Source = None,
    *,
    tasks: Tasks = (),
    set: Mapping[str, Any] | None = None,
    logs: Logs = (),
    store: str | Path = DEFAULT_STORE,
) -> Dataset:
    """The tasks, splits and logged attempts that a run with these arguments would use."""
    setup = _setup(config, settings.overrides_from(tasks, None, None, set, logs), (), single=False, store=store)
    return block_on(gather(setup.settings, setup.config.tasks, setup.config.logs, store))


def _setup(
    config: Source,
    overrides: Mapping[str, Any],
    plugins: Iterable[object],
    single: bool = True,
    store: str | Path = DEFAULT_STORE,
) -> Setup:
    given, folders = carrying_on.read_settings(config, store, overrides, plugins)
    if single and (keys := given.keys() & settings.COMPARISON_KEYS):
        raise ConfigError(f"{max(keys)}: this config describes a comparison. Run it with `evosmith compare`.")
    given = {key: value for key, value in given.items() if key not in settings.COMPARISON_KEYS}
    return Setup.of(given, overrides, new_builder(overrides.get("plugins", given.get("plugins")), folders, plugins))


def _stored_setup(
    run: str | None, store: str | Path, overrides: Mapping[str, Any], plugins: Iterable[object], solving: bool = False
) -> Setup:
    with open_run(run, store) as archive:
        move = archive._move
        given, folders = move.apply(archive.fact("settings")), move.folders(archive.fact("folders"))
        copies = stand_ins(archive, store, only_missing=solving)
    given["tasks"] = settings.DEFAULTS["tasks"]  # They are in the store, so their files need not exist any more.
    gone = []
    if solving and "plugins" not in overrides:  # A file that gave only what learning needs may have been deleted.
        named = given.get("plugins", [])
        gone = [name for name in named if not any((folder / Path(name).expanduser()).exists() for folder in folders)]
        given["plugins"] = [name for name in named if name not in gone]
    builder = new_builder(overrides.get("plugins", given.get("plugins")), folders, plugins, copies)
    builder.registry.broken |= dict.fromkeys(gone, "its file is gone.")
    if solving:
        given = for_solving(given, overrides, builder.registry)
    for key, value in given.items():
        if OBJECT in json.dumps(value) and key not in overrides:
            raise ConfigError(f"{key}: the run was given this as a Python object. Pass it again: set={{{key!r}: ...}}.")
    setup = Setup.of(given, overrides, builder, stored=True)
    setup.use_store(store)
    return setup


def _same_setup(run: str | None, store: str | Path, overrides: Mapping[str, Any], plugins: Iterable[object]) -> Setup:
    """A stored run's setup. The user may have changed only its pace."""
    setup = _stored_setup(run, store, overrides, plugins)
    with open_run(run, store) as archive:
        then = recording.read_record(archive, setup.builder.registry)
    if changes := recording.users_changes(setup, then, overrides):
        slots = ", ".join(dict.fromkeys(change.slot for change in changes))
        raise ConfigError(
            f"{slots}: changed since the run began, which would mix two experiments. "
            f"Undo that, or start a new run.\n{listed(changes)}."
        )
    return evolve(setup, earlier=(then,))
