"""Running, resuming and solving from Python. The CLI calls the same functions."""

import asyncio
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evosmith import evaluation, loop, settings
from evosmith.archive import DEFAULT_STORE, FORMAT, find_run, open_run
from evosmith.concurrency import block_on, settle
from evosmith.context import Context
from evosmith.engine import Engine, Setup
from evosmith.errors import ConfigError, EvosmithError, Stopped
from evosmith.events import RunStarted
from evosmith.history import History
from evosmith.store import Store, new_folder
from evosmith.summary import Summary, summarise
from evosmith.values import Attempt, Dataset, Task

Source = str | Path | Mapping[str, Any] | None

# These say how fast and how far a run goes, not what it does, so a resumed run may change them.
_PACE = ("budget", "concurrency", "executor")
_OBJECT = "<a Python object>"


def run(
    config: Source = None,
    *,
    tasks: str | Path | Sequence[str | Path] = (),
    preset: str | None = None,
    model: object = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Summary:
    """Learns from the training tasks, then grades the result on the test tasks.

    Args:
        config: A TOML file, or the same as a dict, where a component may also be an object.
        tasks: Task files, in place of those in the config.
        preset: The method, in place of that in the config.
        model: The model, in place of that in the config.
        set: Further overrides by dotted key, such as `{"planner.max_steps": 4}`.
        store: The folder in which runs are kept.
        plugins: Modules or objects with hooks, beside the installed ones.

    Returns:
        The summary. Its status is `done`, or `stopped` if the run can be resumed.

    Raises:
        ConfigError: The config or the tasks are wrong.
        EvosmithError: The run failed.
        KeyboardInterrupt: The run was interrupted, and can be resumed.
    """
    given = _setup(config, _overrides(tasks, preset, model, set), plugins)

    async def work() -> Summary:
        dataset = await settle(given.config.tasks.load())
        setup = given.graded_for(dataset)
        setup.check(dataset)
        async with setup.started() as remarks:
            with Store(new_folder(Path(store), setup.config.preset)) as written:
                written.add_tasks(dataset)
                written.record(
                    format=FORMAT,
                    started=datetime.now(UTC).isoformat(timespec="seconds"),
                    settings=_storable(setup.settings),
                    folders=[str(folder) for folder in setup.builder.folders],
                    config=setup.builder.describe(setup.config),
                    plugins=setup.builder.registry.versions,
                    remarks=remarks,
                )
                return await _drive(Engine(setup, dataset, written))

    return block_on(work())


def resume(
    run: str | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    store: str | Path = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Summary:
    """Carries on a run, by default the latest, on the tasks that it stored.

    `set` may change the budget, the concurrency and the executor. It must give again any component
    that the run was given as a Python object.
    """
    if any(key.split(".")[0] == "tasks" for key in set or {}):
        raise ConfigError("tasks: a resumed run keeps the tasks that it stored. For other tasks, start a new run.")
    setup = _stored_setup(run, store, set or {}, plugins)
    with open_run(run, store) as archive:
        then, now = archive.fact("config"), json.loads(json.dumps(setup.builder.describe(setup.config)))
    if changed := [key for key in now if key not in (*_PACE, "tasks") and now[key] != then.get(key)]:
        key = changed[0]
        raise ConfigError(
            f"{', '.join(changed)}: changed since the run began, which would mix two experiments. "
            f"Undo that, or start a new run.\n{key} was {then.get(key)}\n{key} is  {now[key]}"
        )

    async def work() -> Summary:
        with Store(find_run(run, store)) as written:
            dataset = written.dataset()
            setup.check(dataset)
            async with setup.started():
                pace = {key: value for key, value in setup.settings.items() if key in _PACE}
                written.record(
                    settings=written.fact("settings") | _storable(pace), config=now | {"tasks": then["tasks"]}
                )
                return await _drive(Engine(setup, dataset, written))

    return block_on(work())


def solve(
    question: str | Task,
    run: str | None = None,
    *,
    model: object = None,
    set: Mapping[str, Any] | None = None,
    store: str | Path | None = DEFAULT_STORE,
    plugins: Iterable[object] = (),
) -> Attempt:
    """One attempt by a run's agent, by default the latest run's. Nothing is stored.

    With `store=None` the agent is one that has learned nothing.
    """
    overrides, history, notes = _overrides((), None, model, set), History(), {}
    library = history.start
    if store is None:
        setup = _setup(None, overrides, plugins)
    else:
        setup = _stored_setup(run, store, overrides, plugins)
        with open_run(run, store) as archive:
            library, notes = archive.library(), archive.notes()
    task = question if isinstance(question, Task) else Task("question", question)

    async def work() -> Attempt:
        async with setup.started():
            with Store(None) as scratch:
                ctx = Context(Engine(setup, Dataset(), scratch), 0, library, notes, history)
                if store is None:
                    ctx.library = await loop.starting_library(ctx)
                return await evaluation.attempt(ctx, task)

    return block_on(work())


def load_tasks(
    config: Source = None, *, tasks: str | Path | Sequence[str | Path] = (), set: Mapping[str, Any] | None = None
) -> Dataset:
    """The tasks and splits that a run with these arguments would use."""
    return block_on(settle(_setup(config, _overrides(tasks, None, None, set), ()).config.tasks.load()))


async def _drive(engine: Engine) -> Summary:
    store, started = engine.store, time.monotonic() - (engine.store.fact("seconds") or 0.0)
    store.record(status="running", reason=None)
    store.publish()
    train, validation, test = map(len, engine.dataset.splits.values())
    engine.announce(RunStarted(store.name, train, validation, test, bool(engine.config.scheduler), engine.meter.spent))
    status, reason = "done", None
    try:
        for seed in engine.config.seeds:
            await loop.run_seed(engine, seed)
    except Stopped as stop:
        status, reason = "stopped", str(stop)
    except asyncio.CancelledError:
        status, reason = "stopped", "Interrupted."
        raise
    except Exception as error:
        status, reason = "failed", str(error) if isinstance(error, EvosmithError) else repr(error)
        raise
    finally:
        store.record(status=status, reason=reason, seconds=time.monotonic() - started)
    return summarise(store)


def _overrides(
    tasks: str | Path | Sequence[str | Path], preset: str | None, model: object, rest: Mapping[str, Any] | None
) -> dict[str, Any]:
    files = [os.path.abspath(file) for file in ([tasks] if isinstance(tasks, str | Path) else tasks)]
    named = {"tasks.files": files or None, "preset": preset, "model": model}
    return {key: value for key, value in named.items() if value is not None} | dict(rest or {})


def _setup(config: Source, overrides: Mapping[str, Any], plugins: Iterable[object]) -> Setup:
    if isinstance(config, str | Path):
        folders = [Path(config).absolute().parent, Path.cwd()]
        return Setup.of(settings.read_toml(Path(config)), overrides, folders, plugins)
    return Setup.of(dict(config or {}), overrides, [Path.cwd()], plugins)


def _stored_setup(run: str | None, store: str | Path, overrides: Mapping[str, Any], plugins: Iterable[object]) -> Setup:
    with open_run(run, store) as archive:
        given, folders = archive.fact("settings"), archive.fact("folders")
    given["tasks"] = settings.DEFAULTS["tasks"]  # They are in the store, so their files need not exist any more.
    for key, value in given.items():
        if _OBJECT in json.dumps(value) and key not in overrides:
            raise ConfigError(f"{key}: the run was given this as a Python object. Pass it again: set={{{key!r}: ...}}.")
    return Setup.of(given, overrides, [*map(Path, folders), Path.cwd()], plugins, stored=True)


def _storable(table: Mapping[str, Any]) -> Any:
    return json.loads(json.dumps(table, default=lambda value: str(value) if isinstance(value, Path) else _OBJECT))
