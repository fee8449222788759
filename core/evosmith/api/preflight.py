"""Everything that would stop a run, found at once and without calling a model."""

from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith.api import carrying_on
from evosmith.api.gathering import gather
from evosmith.api.judge_trial import needed_for_trial, try_judges
from evosmith.config import settings
from evosmith.config.builder import Builder
from evosmith.config.schema import Config
from evosmith.config.settings import Logs, Source, Table, Tasks
from evosmith.config.setup import Setup, new_builder, started
from evosmith.spec.concurrency import block_on, settle
from evosmith.spec.errors import EvosmithError
from evosmith.spec.protocols import Loader
from evosmith.spec.values import Dataset
from evosmith.store.reading import DEFAULT_STORE

VARIANTS_LEFT_OUT = (
    "This config describes a comparison, and what follows is about one run without any variant's keys. "
    "For a variant, give its keys with --preset and --set."
)


@frozen
class Checkup:
    """Each of `problems` says its fix. `remarks` are what the components say as they start.

    `doubts` would not stop a run, but may make its scores wrong.
    """

    problems: tuple[str, ...]
    remarks: tuple[str, ...]
    config: Config | None
    dataset: Dataset | None
    doubts: tuple[str, ...] = ()


def check_up(
    config: Source = None,
    *,
    tasks: Tasks = (),
    preset: str | None = None,
    model: object = None,
    set: Mapping[str, Any] | None = None,
    plugins: Iterable[object] = (),
    store: str | Path = DEFAULT_STORE,
    logs: Logs = (),
    carry_on: str | None = None,
) -> Checkup:
    """Builds, checks and starts what `run` would, and goes on past each problem. Variants are left out."""
    overrides = settings.overrides_from(tasks, preset, model, set, logs, carry_on)
    given, folders = carrying_on.read_settings(config, store, overrides, plugins)
    shared = {key: value for key, value in given.items() if key not in settings.COMPARISON_KEYS}
    builder = new_builder(overrides.get("plugins", given.get("plugins")), folders, plugins)
    found = block_on(_examine(shared, overrides, builder, store))
    if len(shared) < len(given):
        return evolve(found, remarks=(VARIANTS_LEFT_OUT, *found.remarks))
    return found


async def _examine(given: Table, overrides: Table, builder: Builder, store: str | Path) -> Checkup:
    problems: list[str] = []
    remarks: list[str] = []
    doubts: list[str] = []

    async def trying(work: Any, *arguments: object) -> Any:
        try:
            return await settle(work(*arguments))
        except EvosmithError as error:
            problems.append(str(error))
            return None

    async def start(component: object, stack: AsyncExitStack) -> None:
        remarks.extend(await stack.enter_async_context(started([component])))

    preset = overrides.get("preset", given.get("preset", "default"))
    table = settings.completed(
        settings.with_overrides(settings.with_preset(given, preset, builder.registry), overrides)
    )
    for key, value in settings.with_ablations(table, builder.registry).items():
        await trying(builder.option, Config, key, value)
    built = not problems
    loader = await trying(builder.build, Loader, table["tasks"], "tasks")
    logs = await trying(builder.option, Config, "logs", table.get("logs"))
    dataset = loader and await trying(gather, table, loader, logs, store)
    setup = await trying(Setup.of, given, overrides, builder.sibling()) if built else None
    if setup:
        setup.use_store(store)
    if setup and dataset:
        setup = setup.fitted_to(dataset)
        await trying(setup.config.check, dataset)
    async with AsyncExitStack() as stack:
        faulty = []
        for component in (setup.builder if setup else builder).components:
            known = len(problems)
            if setup and dataset:
                await trying(setup.check_component, component, dataset)
            await trying(start, component, stack)
            if len(problems) > known:
                faulty.append(id(component))
        if setup and dataset and not any(id(part) in faulty for part in needed_for_trial(setup.config)):
            found = await try_judges([setup], dataset)
            problems += found.errors
            doubts += found.warnings
            remarks += found.notes
    config = setup.config if setup else None
    return Checkup(tuple(dict.fromkeys(problems)), tuple(dict.fromkeys(remarks)), config, dataset, tuple(doubts))
