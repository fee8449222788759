"""Another run's library as a start."""

from pathlib import Path

from attrs import define, field

import evosmith
from evosmith import Archive, Asset, Config, ConfigError, Dataset, LearnerContext, digest


@define
class Transfer:
    """The final library of the run named `run`, with those of its notes that `notes` names.

    `store` is where that run is kept, by default the new run's own store.
    Each seed takes that run's library for the same seed, or else its first. Tasks that it learned from
    may not be among the new test tasks.
    """

    run: str
    store: str | None = None
    notes: tuple[str, ...] = ("ecology",)
    _own_store: Path = field(default=Path(".evosmith"), init=False)

    def use_store(self, folder: Path) -> None:
        self._own_store = folder

    def depends_on(self) -> dict[str, str]:
        """A name such as `3` may come to mean another run."""
        with self._open() as source:
            return {f"seed {seed}": digest(source.library(seed).id, source.notes(seed)) for seed in source.seeds}

    def check(self, config: Config, dataset: Dataset) -> None:
        with self._open() as source:
            if source.status != "done":
                raise ConfigError(f"library: the run {source.name} has not finished. Resume it first.")
            if seen := [task.id for task in source.learned_from(config.graded(dataset))]:
                raise ConfigError(
                    f"library: the run {source.name} learned from {len(seen)} of the tasks that are to be scored "
                    f"(the first is {seen[0]}). Use other tasks, or the same split as that run."
                )

    def assets(self, ctx: LearnerContext) -> list[Asset]:
        with self._open() as source:
            seed = ctx.seed if ctx.seed in source.seeds else None
            ctx.notes.update({key: value for key, value in source.notes(seed).items() if key in self.notes})
            return list(source.library(seed))

    def _open(self) -> Archive:
        try:
            return evosmith.open_run(self.run, Path(self.store).expanduser() if self.store else self._own_store)
        except ConfigError as error:
            raise ConfigError(f"library: {error}") from None
