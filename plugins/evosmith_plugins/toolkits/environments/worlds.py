"""An environment from the user's own class."""

from pathlib import Path
from typing import Any

from attrs import field, frozen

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
    _loaded: list[type] = field(factory=list, init=False, repr=False, eq=False)

    def start(self) -> None:
        self._loaded.clear()
        self._loaded.append(self.world_class())

    def world_class(self) -> type:
        if self._loaded:  # So that saving the file during a run changes nothing.
            return self._loaded[0]
        cls = defined_in(self.file, self.name) if self.file else self.world
        if not isinstance(cls, type):
            raise ConfigError('toolkits: say which class the environment is, as in file = "shop.py", name = "Shop".')
        return cls
