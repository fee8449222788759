"""A run's config: every slot filled with a component, and checked as a whole."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from attrs import field, frozen, validators

from evosmith.spec.bounds import MOST_TASK_CHARS
from evosmith.spec.errors import ConfigError
from evosmith.spec.protocols import (
    Executor,
    Gate,
    Judge,
    Learner,
    Lineage,
    Loader,
    Memory,
    Model,
    Mutator,
    Planner,
    Sandbox,
    Scheduler,
    Selector,
    Source,
    Toolkit,
)
from evosmith.spec.values import Dataset, Limits, Task, Usage

_positive = validators.optional(validators.gt(0))


@frozen
class Budget:
    """The most that a run may spend. Learning ends early, so as to leave enough for the test."""

    usd: float | None = field(default=None, validator=_positive)
    tokens: int | None = field(default=None, validator=_positive)
    calls: int | None = field(default=None, validator=_positive)
    seconds: float | None = field(default=None, validator=_positive)

    def exhausted_by(self, spent: Usage, seconds: float = 0.0) -> str | None:
        """The name of the first limit that `spent` has reached."""
        pairs = {
            "usd": (self.usd, spent.usd),
            "tokens": (self.tokens, spent.tokens),
            "calls": (self.calls, spent.calls),
            "seconds": (self.seconds, seconds),
        }
        return next((name for name, (limit, used) in pairs.items() if limit and (used or 0) >= limit), None)


@frozen(kw_only=True)
class Config:
    """The top-level keys of a config file."""

    preset: str
    plugins: tuple[Path, ...] = ()
    tasks: Loader
    model: Model
    models: dict[str, Model] = field(factory=dict)
    sandbox: Sandbox
    toolkits: tuple[Toolkit, ...] = ()
    library: tuple[Source, ...] = ()
    executor: Executor
    planner: Planner
    memory: Memory
    selector: Selector
    scheduler: Scheduler | None = None
    learners: tuple[Learner, ...] = ()
    mutators: tuple[Mutator, ...] = ()
    gates: tuple[Gate, ...] = ()
    locked: tuple[str, ...] = ()
    lineage: Lineage
    judge: Judge
    grader: Judge
    protocol: Literal["frozen", "online"] = "frozen"
    seeds: tuple[int, ...] = field(default=(0,), validator=validators.min_len(1))
    concurrency: int = field(default=16, validator=validators.ge(1))
    budget: Budget = Budget()
    limits: Limits = Limits()
    ablations: dict[str, dict[str, Any]] = field(factory=dict)
    ablate: tuple[str, ...] = ()

    @property
    def host_sources(self) -> list[Any]:
        """The sources whose tools call the host. They are toolkits as well."""
        return [source for source in self.library if hasattr(source, "functions")]

    def graded(self, dataset: Dataset) -> tuple[Task, ...]:
        """The tasks on which the reported score is taken."""
        return dataset.train if self.protocol == "online" else dataset.test

    def locks(self, name: str) -> bool:
        """Whether the user has forbidden any change to an asset of this name."""
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.locked)

    def check(self, dataset: Dataset) -> None:
        if len(set(self.seeds)) < len(self.seeds):
            raise ConfigError(f"seeds: {list(self.seeds)} repeats a seed. List each once.")
        if self.learners and not self.scheduler:
            raise ConfigError('scheduler: learners need one to give them tasks. Add scheduler = "minibatches".')
        for task in dataset.train + dataset.validation + dataset.test:
            if len(task.transcript) + len(dataset.references.get(task.key, "")) > MOST_TASK_CHARS:
                raise ConfigError(
                    f"tasks: {task.id} has over {MOST_TASK_CHARS:,} characters. Attach its data as a file."
                )
        online = self.protocol == "online"
        for split, needed in (("test", not online), ("train", online or self.scheduler is not None)):
            if needed and not dataset.splits[split]:
                raise ConfigError(
                    f"tasks.split: the {split} split is empty, and the preset {self.preset!r} needs it. "
                    "Add tasks, or give it a share, as in split = { train = 0.4, validation = 0.2, test = 0.4 }."
                )
