"""What the adapters of known agents share. Each only says which `command` it is."""

import os
import shutil
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar

from attrs import define, field, fields

from evosmith import AgentContext, Config, ConfigError, Dataset, Task
from evosmith_plugins.interchange.server import require_mcp
from evosmith_plugins.models.providers.client import require_url
from evosmith_plugins.planners.outside.command import OwnCommand
from evosmith_plugins.planners.outside.options import ProgramOptions
from evosmith_plugins.planners.outside.pricing import list_price
from evosmith_plugins.planners.outside.running import Adaptation

NO_KEY = "no-key-is-needed"


@define(kw_only=True)
class Adapter(ProgramOptions):
    is_outside: ClassVar = True

    reports_cost: ClassVar[bool] = False  # Whatever its model.
    install: ClassVar[str]  # The command that installs the program.
    login_advice: ClassVar[str]
    login_files: ClassVar[tuple[str, ...]]

    program: str
    model: str | None = None
    api_base: str | None = None
    api_key_env: str | None = None
    args: tuple[str, ...] = ()

    _command: OwnCommand | None = field(default=None, init=False, repr=False, eq=False)

    require = staticmethod(require_mcp)

    def __attrs_post_init__(self) -> None:
        if self.api_base:
            require_url(self.api_base, "planner")

    def command_options(self) -> dict[str, Any]:
        """Its command line, and where it looks for things."""
        raise NotImplementedError

    def adaptation(self, key: str | None) -> Adaptation:
        """`key` is the one that it must use, or None if it has the user's login."""
        raise NotImplementedError

    @property
    def login_variables(self) -> Sequence[str]:
        """Patterns for the variables that may hold its login."""
        raise NotImplementedError

    @property
    def command(self) -> OwnCommand:
        if self._command is None:
            options = {option.name: getattr(self, option.name) for option in fields(ProgramOptions)}
            if self._has_users_login:
                options |= {"pass_env": (*self.pass_env, *self.login_variables), "logins": self.login_files}
            self._command = OwnCommand(**options | self.command_options())
        return self._command

    @property
    def _has_users_login(self) -> bool:
        """Another server is never sent it."""
        return not (self.api_base or self.api_key_env)

    def use_store(self, store: Path) -> None:
        self.command.use_store(store)

    def check(self, config: Config, dataset: Dataset) -> None:
        self.command.check(config, dataset)
        if config.budget.usd and not (self.reports_cost or self.price or list_price(self.model or "")):
            raise ConfigError(
                "budget.usd: the price of the agent's model is not known. Give it in dollars for a million tokens, "
                "as in planner.price = { input = 0.5, output = 2.0 }, or set budget.tokens instead."
            )

    async def start(self) -> str:
        if not shutil.which(self.program):
            raise ConfigError(
                f"planner.program: there is no program {self.program!r}. Run `{self.install}`, or give its path."
            )
        if self.api_key_env and not os.environ.get(self.api_key_env):
            raise ConfigError(f"planner.api_key_env: the variable {self.api_key_env} is not set. Put the key in it.")
        remark = await self.command.start()
        patterns = [*self.pass_env, *self.login_variables]
        has_variable = any(fnmatchcase(name, pattern) for name in os.environ for pattern in patterns)
        has_file = any(Path(name).expanduser().is_file() for name in self.login_files)
        if self._has_users_login and not (has_variable or has_file):
            return f"{remark} Warning: no login was found for it, so no attempt may be scored. {self.login_advice}"
        return remark

    def depends_on(self) -> list[object]:
        return [*self.command.depends_on(), *self.installed("package.json")]

    def installed(self, pattern: str) -> list[Path]:
        """What fits `pattern` in the folder above the program's own, such as the file that holds its version."""
        program = shutil.which(self.program)
        return sorted(Path(program).resolve().parent.parent.glob(pattern)) if program else []

    async def solve(self, ctx: AgentContext, task: Task) -> str | None:
        key = None if self._has_users_login else os.environ.get(self.api_key_env or "", NO_KEY)
        return await self.command.solve_as(self, ctx, task, self.adaptation(key))
