"""The best sandbox that works on this machine."""

from collections.abc import Mapping

from attrs import define, field

from evosmith import ConfigError, HostFunctions, Limits, Session
from evosmith_plugins.sandboxes.bubblewrap import Bubblewrap
from evosmith_plugins.sandboxes.monty import Monty


@define
class Auto:
    """bubblewrap where it works, and otherwise monty. Never unconfined. `packages` need bubblewrap."""

    packages: tuple[str, ...] = ()
    _monty: Monty = field(factory=Monty, init=False)
    _chosen: Bubblewrap | Monty = field(init=False)

    def __attrs_post_init__(self) -> None:
        self._chosen = Bubblewrap(self.packages)

    @property
    def description(self) -> str:
        return self._chosen.description

    async def start(self) -> str:
        try:
            return await self._chosen.start()
        except ConfigError:
            if self.packages:
                raise
            self._chosen = self._monty
        return f"{await self._monty.start()} For all of Python, install bubblewrap."

    async def close(self) -> None:
        await self._chosen.close()

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> Session:
        return await self._chosen.open(files, limits, functions)
