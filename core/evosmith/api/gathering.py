"""Puts together all that a run works on: its tasks, its logs, and what it takes over from an earlier run."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from evosmith.api import carrying_on
from evosmith.config.settings import DEFAULTS, Table
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import ConfigError
from evosmith.spec.protocols import Loader
from evosmith.spec.values import Dataset, Result, Task
from evosmith.store.learned import plain

SHORTEST_SOUGHT = 20  # Characters. A shorter task may be part of any text, and so counts only as a whole message.
ENDS = 500  # A long task is known by its ends, as a log may have been cut in the middle.


async def gather(table: Table, tasks: Loader, logs: Loader | None, store: str | Path) -> Dataset:
    """`table` holds the settings from which the loaders were built."""
    if logs and not names_tasks(table):
        dataset = await settle(logs.load())
    else:
        dataset = await settle(tasks.load())
        if logs:
            dataset = _with_logs(dataset, await settle(logs.load()))
    is_online = table.get("protocol") == "online"
    if table.get("carry_on"):
        dataset = carrying_on.dataset_after(table["carry_on"], store, dataset, is_online=is_online)
    if not dataset.logged:
        return dataset
    return _sealed(dataset, dataset.validation + (dataset.train if is_online else dataset.test))


def names_tasks(table: Table) -> bool:
    """Whether there is more to `tasks` than the usual loader with nothing to load."""
    given = table["tasks"]
    if not isinstance(given, dict) or given.get("use") != DEFAULTS["tasks"]["use"]:
        return True
    split = given.get("split")
    has_split_files = isinstance(split, dict) and any(isinstance(size, str | Path) for size in split.values())
    return has_split_files or any(given.get(key) for key in ("files", "rows", "huggingface"))


def _with_logs(tasks: Dataset, logs: Dataset) -> Dataset:
    if logs.listed:
        raise ConfigError("logs.as_tasks: both the logs and `tasks` give tasks. Keep one of the two.")
    return evolve(
        tasks,
        references=logs.references | tasks.references,
        alternatives=logs.alternatives | tasks.alternatives,
        notes=(*tasks.notes, *logs.notes),
        logged=tasks.logged + logs.logged,
    )


def _sealed(dataset: Dataset, held_out: Sequence[Task]) -> Dataset:
    """A log in which a held-out task was asked would give that task away."""
    sought = {(text[:ENDS], text[-ENDS:]) for text in (plain(task.prompt) for task in held_out)}
    kept = tuple(logged for logged in dataset.logged if not _asks_any(logged, sought))
    if len(kept) == len(dataset.logged):
        return dataset
    count = len(dataset.logged) - len(kept)
    note = f"Logged attempts that are left out, as they hold a test or validation task: {count:,}."
    return evolve(dataset, logged=kept, notes=(*dataset.notes, note))


def _asks_any(logged: Result, sought: set[tuple[str, str]]) -> bool:
    task = logged.task
    messages = [plain(text) for text in (task.prompt, *(turn.content for turn in task.turns))]
    whole = "\n".join([*messages, plain(logged.verdict.critique)])
    return any(
        start in messages if len(start) < SHORTEST_SOUGHT else start in whole and end in whole for start, end in sought
    )
