"""An environment from the user's own class."""

from pathlib import Path
from typing import Any

from attrs import frozen

from evosmith import ConfigError
from evosmith_kit import Environment
from evosmith_plugins.user_code import defined_in


@frozen
class OwnClass(Environment):
    """The class `name` in `file`, or the class `world`. It is given the `Task`, and runs on the host.

    Its public methods are the agent's functions, but for `score()` and an optional `close()`.
    """

    file: Path | None = None
    name: str = "Environment"
    world: Any = None

    def world_class(self) -> type:
        cls = defined_in(self.file, self.name) if self.file else self.world
        if not isinstance(cls, type):
            raise ConfigError('toolkits: say which class the environment is, as in file = "shop.py", name = "Shop".')
        return cls
