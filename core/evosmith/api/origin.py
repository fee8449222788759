"""The files that a run or a comparison came from, and what has changed in them when it is resumed."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith.config import settings
from evosmith.config.builder import Builder
from evosmith.config.settings import DEFAULTS, Source, Table
from evosmith.engine.engine import PACE, storable
from evosmith.spec.concurrency import block_on, settle
from evosmith.spec.errors import ConfigError
from evosmith.spec.protocols import Loader
from evosmith.spec.serialise import digest, to_json
from evosmith.spec.values import Dataset

log = logging.getLogger("evosmith")

MOST_LISTED = 8


@frozen
class Origin:
    """`given` is what the file `config` held. `tasks` are the loader's settings, where it reads files."""

    config: str | None = None
    given: dict[str, Any] | None = None
    tasks: dict[str, Any] | None = None

    @classmethod
    def of(cls, config: Source, loader: Any) -> "Origin":
        is_local = isinstance(loader, dict) and not (loader.get("rows") or loader.get("huggingface"))
        tasks = storable(loader) if is_local and loader["use"] == DEFAULTS["tasks"]["use"] else None
        if not isinstance(config, str | Path):
            return cls(tasks=tasks)
        return cls(str(Path(config).absolute()), storable(settings.read_toml(Path(config))), tasks)

    def reread(self) -> tuple["Origin", Table]:
        """This origin with the pace that its config file has now, and the overrides that give it."""
        if self.config is None or self.given is None or not Path(self.config).exists():
            return self, {}
        path = Path(self.config)
        now = storable(settings.read_toml(path))
        pace = {key: now[key] for key in PACE if key in now and now[key] != self.given.get(key)}
        if others := changes(self.given | pace, now):
            log.warning("%s has changed since the start: %s. The stored settings still hold.", path.name, others)
        if pace:
            log.info("Taken from %s: %s.", path.name, changes(self.given, self.given | pace))
        return evolve(self, given=self.given | pace), pace

    def compare_tasks(self, stored: Dataset, builder: Builder) -> None:
        if self.tasks is None:
            return
        try:
            now = _entries(block_on(settle(builder.sibling().build(Loader, self.tasks, "tasks").load())))
        except ConfigError:
            log.warning("The task files can no longer be read. The stored tasks still hold.")
            return
        then = _entries(stored)
        found = {
            "added": sorted(now.keys() - then.keys()),
            "removed": sorted(then.keys() - now.keys()),
            "edited": [name for name in then if now.get(name, then[name]) != then[name]],
        }
        if told := "; ".join(f"{len(names)} {how} ({_few(names)})" for how, names in found.items() if names):
            log.warning("The task files have changed since the start: %s. The stored tasks still hold.", told)


def changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """The keys that differ, with both values."""
    return _few(list(_differences(then, now, "")))


def _differences(then: Any, now: Any, where: str) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict) and then.get("use") == now.get("use"):
        for key in then | now:
            yield from _differences(then.get(key), now.get(key), f"{where}.{key}".lstrip("."))
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from _differences(*pair, f"{where}[{index}]")
    elif then != now:
        yield f"{where} was {_brief(then)} and is {_brief(now)}"


def _brief(value: Any) -> str:
    return (
        "not set" if value is None else f"{to_json(value.get('use', value) if isinstance(value, dict) else value):.60}"
    )


def _entries(dataset: Dataset) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    for task in sorted(dataset.listed, key=lambda task: (task.id, task.key)):
        entries.setdefault(task.id, []).append(digest(task.key, dataset.references.get(task.key)))
    return entries


def _few(items: list[str]) -> str:
    return ", ".join(items[:MOST_LISTED]) + ", ..." * (len(items) > MOST_LISTED)
