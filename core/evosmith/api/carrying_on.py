"""What a run takes over from the one that it carries on from: its settings, its library, and its tasks as guards."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attrs import evolve

from evosmith.config import settings
from evosmith.config.settings import DEFAULTS, Source, Table
from evosmith.config.setup import OBJECT, Setup, new_builder
from evosmith.spec.errors import ConfigError
from evosmith.spec.serialise import digest
from evosmith.spec.traits import traits
from evosmith.spec.values import Dataset, Task
from evosmith.store.learned import answer_digest, is_among, logged_digest, task_digest
from evosmith.store.reading import Archive, open_run

MOST_EARLIER_TASKS = 200
_OWN_TO_A_FILE = ("files", "labels", "skip", "attachments", "split")


def read_settings(
    config: Source, store: str | Path, overrides: Mapping[str, Any], plugins: Iterable[object]
) -> tuple[Table, list[Path]]:
    """As `settings.read`. With no config, they are what the user gave the earlier run, but for its tasks and logs."""
    if config is not None or not overrides.get("carry_on"):
        return settings.read(config)
    with _finished(overrides["carry_on"], store) as earlier:
        move = earlier._move
        stored, folders = move.apply(earlier.fact("settings")), move.folders(earlier.fact("folders"))
        loader = (earlier.fact("origin") or {}).get("tasks") or {}
    registry = new_builder(overrides.get("plugins", stored.get("plugins")), folders, plugins).registry
    preset = settings.with_preset({}, stored["preset"], registry)
    given = {key: value for key, value in stored.items() if key == "preset" or value != preset.get(key)}
    given.pop("logs", None)
    given["tasks"] = DEFAULTS["tasks"] | {key: value for key, value in loader.items() if key not in _OWN_TO_A_FILE}
    shares = loader.get("split") or {}
    if shares and all(isinstance(share, float) for share in shares.values()):
        given["tasks"]["split"] = shares
    for key, value in given.items():
        if OBJECT in json.dumps(value) and key not in overrides:
            raise ConfigError(f"{key}: the earlier run was given this as a Python object. Pass it again, or a config.")
    return {key: value for key, value in given.items() if OBJECT not in json.dumps(value)}, [*folders, Path.cwd()]


def dataset_after(run: str, store: str | Path, new: Dataset, *, is_online: bool) -> Dataset:
    """`new`, where nothing that was learned from is held out or is learned from again, with the earlier tasks."""
    with _finished(run, store) as earlier:
        name, old, learned = earlier.name, earlier.dataset(), earlier._learned()
        known_logs = set(_logs_read(earlier))

    test = tuple(task for task in new.test if not is_among(task, learned))
    moved = tuple(task for task in new.test if is_among(task, learned))
    if is_online:  # A training task's first attempt is its test.
        train = tuple(task for task in new.train if not is_among(task, learned))
    else:
        train = tuple(task for task in new.train + moved if learned.get(task_digest(task)) != answer_digest(new, task))
    logged = tuple(each for each in new.logged if logged_digest(each) not in known_logs)
    if not train and not logged:
        raise ConfigError(
            f"carry_on: nothing is new since the run {name}. Pass new tasks with --tasks, or new logs with --logs. "
            f'To learn more from the same tasks, set library = [{{ use = "run", run = "{name}" }}] instead.'
        )
    if new.test and not test and not is_online:
        raise ConfigError(
            f"carry_on: the run {name} has learned from every test task, so none is held out. Add new ones."
        )

    # Where both have a task, the newer answer holds.
    present = set(map(task_digest, train + new.validation + test))
    candidates = [task for task in (*old.validation, *old.train, *old.earlier) if task_digest(task) not in present]
    guards = _thinned(list({task_digest(task): task for task in candidates}.values()))
    notes = [f"It carries on from {name}. Earlier tasks that guard against regressions: {len(guards):,}."]
    for what, count in (
        ("Test tasks that have been learned from, and so are not scored", len(moved)),
        ("Tasks that are not learned from again", len(new.train) + len(moved) - len(train)),
        ("Logged attempts that are not learned from again", len(new.logged) - len(logged)),
    ):
        if count:
            notes.append(f"{what}: {count:,}.")
    keys = {task.key for task in guards}
    return evolve(
        new,
        train=train,
        test=test,
        logged=logged,
        earlier=guards,
        references=new.references | {key: value for key, value in old.references.items() if key in keys},
        alternatives=new.alternatives | {key: value for key, value in old.alternatives.items() if key in keys},
        judge_files=new.judge_files | {key: value for key, value in old.judge_files.items() if key in keys},
        notes=(*new.notes, *notes),
    )


def facts_from(setup: Setup, store: str | Path) -> dict[str, object]:
    """All that the new run needs of the earlier one, which may then be deleted."""
    if not setup.config.carry_on:
        return {}
    lasting = {key for component in setup.builder.components for key in traits(component).lasting_notes}
    with _finished(setup.config.carry_on, store) as earlier:
        facts: dict[str, object] = {
            "carried_on_from": earlier.name,
            "learned_before": earlier._learned(),
            "logs_before": _logs_read(earlier),
        }
        for seed in setup.config.seeds:
            its_seed = seed if seed in earlier.seeds else earlier.seed()
            given = earlier.fact(f"given/{its_seed}")
            if given is None:
                given = {asset.name: digest(asset) for asset in earlier.history(its_seed).start}
            notes = {key: value for key, value in earlier.notes(its_seed).items() if key in lasting}
            facts[f"carried/{seed}"] = {"assets": list(earlier.library(its_seed)), "given": given, "notes": notes}
    return facts


@contextmanager
def _finished(run: object, store: str | Path) -> Iterator[Archive]:
    try:
        earlier = open_run(None if run == "latest" else str(run), store)
    except ConfigError as error:
        raise ConfigError(f"carry_on: {error}") from None
    with earlier:
        if earlier.status != "done":
            raise ConfigError(f"carry_on: the run {earlier.name} has not finished. Resume it first.")
        yield earlier


def _logs_read(run: Archive) -> list[str]:
    """The logged attempts that have been in a round. The budget may have ended a run before the rest."""
    seen = run.history().seen
    own = [logged_digest(logged) for logged in run.dataset().logged if logged.task.key in seen]
    return [*(run.fact("logs_before") or ()), *own]


def _thinned(newest_first: Sequence[Task]) -> tuple[Task, ...]:
    """The newest fill half of the room, and an even sample of the rest fills the other half."""
    if len(newest_first) <= MOST_EARLIER_TASKS:
        return tuple(newest_first)
    half = MOST_EARLIER_TASKS // 2
    older = newest_first[half:]
    return (*newest_first[:half], *(older[index * len(older) // half] for index in range(half)))
