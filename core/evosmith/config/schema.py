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
from evosmith.spec.traits import traits
from evosmith.spec.values import Dataset, Limits, Task, Usage

_PAGE = 4096  # A file takes up whole pages.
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
    logs: Loader | None = None
    log_judge: Judge | None = None
    carry_on: str | None = None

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
            self._check_room(task)
        if dataset.logged and not dataset.listed:
            if not self.learners:
                raise ConfigError(
                    "logs: this config has no learner, and no task to score. Choose a preset that learns."
                )
            return
        online = self.protocol == "online"
        needs_training = self.scheduler is not None and not dataset.logged
        for split, needed in (("test", not online), ("train", online or needs_training)):
            if needed and not dataset.splits[split]:
                raise ConfigError(
                    f"tasks.split: the {split} split is empty, and the preset {self.preset!r} needs it. "
                    "Add tasks, or give it a share, as in split = { train = 0.4, validation = 0.2, test = 0.4 }."
                )

    def _check_room(self, task: Task) -> None:
        """Whether the sandbox can hold the task."""
        if task.container and not hasattr(self.sandbox, "open_in"):
            raise ConfigError(f'sandbox: {task.id} has a container of its own. Set sandbox = "podman".')
        planner = traits(self.planner)
        if task.container and planner.is_outside:
            raise ConfigError(f"planner: {task.id} has a container of its own, where an outside agent cannot work.")
        needed = sum(-(-file.size // _PAGE) for file in task.files.entries.values()) * _PAGE / 2**20
        if planner.runs_code and not planner.is_outside and needed > self.limits.disk_mb:
            raise ConfigError(
                f"limits.disk_mb: the files of {task.id} take {needed:,.0f} MB, and a sandbox has room for "
                f"{self.limits.disk_mb:,}. Raise that limit, or attach less."
            )
