"""The files that a run or a comparison came from, and what has changed in them when it is resumed."""

import logging
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith.config import settings
from evosmith.config.builder import Builder
from evosmith.config.describing import differences, listed
from evosmith.config.identity import PACE
from evosmith.config.settings import DEFAULTS, Source, Table
from evosmith.config.setup import storable
from evosmith.spec.concurrency import block_on, settle
from evosmith.spec.errors import ConfigError
from evosmith.spec.protocols import Loader
from evosmith.spec.serialise import digest
from evosmith.spec.values import Dataset

log = logging.getLogger("evosmith")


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
        pace = {key: value for key, value in now.items() if key.split(".")[0] in PACE and value != self.given.get(key)}
        if others := listed(differences(self.given | pace, now)):
            log.warning("%s has changed since the start: %s. The stored settings still hold.", path.name, others)
        if pace:
            log.info("Taken from %s: %s.", path.name, listed(differences(self.given, self.given | pace)))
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
        if told := "; ".join(f"{len(names)} {how} ({listed(names)})" for how, names in found.items() if names):
            log.warning("The task files have changed since the start: %s. The stored tasks still hold.", told)


def _entries(dataset: Dataset) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    for task in sorted(dataset.listed, key=lambda task: (task.id, task.key)):
        answers = (
            dataset.references.get(task.key),
            dataset.alternatives.get(task.key),
            dataset.judge_files.get(task.key),
        )
        entries.setdefault(task.id, []).append(digest(task.key, answers))
    return entries
