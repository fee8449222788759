"""Any program as the agent."""

import logging
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from attrs import define, field, validators

from evosmith import AgentContext, Config, ConfigError, Dataset, Task
from evosmith_plugins.cli.folders import first_few
from evosmith_plugins.interchange.server import require_mcp
from evosmith_plugins.named_files import PinnedCommand, named_files
from evosmith_plugins.planners.outside.attempt import AgentInputs, AgentOutput, run_agent
from evosmith_plugins.planners.outside.confinement import choose
from evosmith_plugins.planners.outside.mounts import private_paths
from evosmith_plugins.planners.outside.options import ProgramOptions
from evosmith_plugins.planners.outside.running import STDOUT, Adaptation, Host, run_command
from evosmith_plugins.planners.outside.task_folder import SKILL_FOLDERS, skills_in

log = logging.getLogger("evosmith")


def _is_a_place(_: object, option: Any, value: str | Sequence[str] | None) -> None:
    for name in [value] if isinstance(value, str) else value or ():
        path = PurePosixPath(name.removeprefix("~/"))
        if not path.parts or path.is_absolute() or ".." in path.parts or name == "~":
            raise ValueError(f"{option.name}: {name!r} must be a path inside the task's folder, or start with ~/.")


def _is_in_home(_: object, option: Any, names: Sequence[str]) -> None:
    for name in names:
        if not name.startswith("~/") or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{option.name}: {name!r} must be a file in your home folder, written as ~/PATH.")


@define
class OwnCommand(ProgramOptions):
    """Runs `command`, with no shell. It reads the task on standard input, and prints the answer.

    In its arguments, `{skills}` and `{files}` are folders, `{task}` is a file, and `{mcp_url}` and `{mcp_config}` lead
    to the tools. Each is also a variable, such as `EVOSMITH_SKILLS`. Learners read its `log`, or its standard error.
    What it changes in `{files}`, a fresh copy of the task's folder, reaches the judge. With `in_folder`, a
    `skills_folder` or an `instructions_file` it runs there: with a scratch home, and confined if that works here.
    Exit code 1 is giving up, and so is being killed after `seconds`. Any other failure leaves the attempt unscored.
    """

    is_outside: ClassVar = True

    command: tuple[str, ...] = field(validator=validators.min_len(1))
    in_folder: bool = False
    skills_folder: str | None = field(default=None, validator=_is_a_place)
    instructions_file: str | None = field(default=None, validator=_is_a_place)
    shell_only: bool = False
    log: str | None = field(default=None, validator=_is_a_place)
    logins: tuple[str, ...] = field(default=(), validator=_is_in_home)

    _host: Host = field(factory=Host, init=False, repr=False, eq=False)

    require = staticmethod(require_mcp)

    def __attrs_post_init__(self) -> None:
        if self.shell_only and not self.instructions_file:
            raise ValueError("shell_only lists the skills and tools in the instructions. Set instructions_file too.")
        if not self.works_apart and self.confine in ("bubblewrap", "podman"):
            raise ValueError("a command that runs in your own folder cannot be confined. Set in_folder = true.")

    @property
    def works_apart(self) -> bool:
        """Whether it works in the task's folder, with a home and variables of its own."""
        return bool(self.in_folder or self.skills_folder or self.instructions_file)

    @property
    def is_confined(self) -> bool:
        return bool(self._host.confined_by)

    @property
    def logs_to_stdout(self) -> bool:
        return self.log == STDOUT

    def skills_to_hide(self, task: Task) -> list[str]:
        """Those that lie in the task's own files. With them there, no run could show what skills are worth."""
        if not self.skills_folder:
            return []
        return skills_in(task.files, [*SKILL_FOLDERS, PurePosixPath(self.skills_folder).as_posix()])

    def use_store(self, store: Path) -> None:
        self._host.store = store

    def check(self, config: Config, dataset: Dataset) -> None:
        private = private_paths(config, self._host.store)
        for name in self.visible:
            if not Path(name).expanduser().exists():
                raise ConfigError(f"planner.visible: there is no {name}. Check the path.")
            if Path(name).expanduser().resolve() in private:
                raise ConfigError(f"planner.visible: {name} may hold answers or private files. Name less of it.")
        found = sorted({name for task in dataset.listed for name in self.skills_to_hide(task)})
        if found and not self.keep_task_skills:
            log.warning(
                "The tasks' own skills are left out of the agent's copy, so that it has only the library's: %s. "
                "To leave them in, set planner.keep_task_skills = true.",
                ", ".join(first_few(found, 5)),
            )
        if not self.log and (config.budget.usd or config.budget.tokens or config.budget.calls):
            log.warning("The agent's own calls are outside the budget. To count them, set planner.log.")

    async def start(self) -> str:
        if not shutil.which(self.command[0]):
            raise ConfigError(f"planner.command: there is no program {self.command[0]!r}. Give each argument apart.")
        self._host.pinned = PinnedCommand.of(self.command)
        reason = "To confine it, set planner.in_folder = true."
        if self.works_apart:
            self._host.confined_by, reason = await choose(self.confine)
        if self._host.confined_by:
            return f"Agent: {Path(self.command[0]).name}, confined by {self._host.confined_by}."
        return f"Warning: the agent is not confined. It has your rights, and can read the answers. {reason}"

    def depends_on(self) -> list[Path]:
        return named_files(self.command)

    async def solve(self, ctx: AgentContext, task: Task) -> str | None:
        return await self.solve_as(self, ctx, task, Adaptation())

    async def solve_as(self, planner: object, ctx: AgentContext, task: Task, adaptation: Adaptation) -> str | None:
        """For an adapter, whose attempts are journalled under its own identity."""
        run = partial(self._run, ctx, adaptation)
        return await run_agent(ctx, planner, task, run, reports_cost=bool(self.log))

    async def _run(self, ctx: AgentContext, adaptation: Adaptation, inputs: AgentInputs) -> AgentOutput:
        return await run_command(self, self._host, adaptation, ctx, inputs)
