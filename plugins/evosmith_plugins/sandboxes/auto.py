"""The best sandbox that works on this machine."""

import shutil
from collections.abc import Mapping

from attrs import define, field

from evosmith import HostFunctions, Limits, Outage, Session, traits
from evosmith_plugins.sandboxes.bubblewrap import Bubblewrap
from evosmith_plugins.sandboxes.monty import Monty


@define
class Auto:
    """bubblewrap where it works, and otherwise monty. Never unconfined. `packages` need bubblewrap."""

    packages: tuple[str, ...] = ()
    _bubblewrap: Bubblewrap = field(init=False)
    _chosen: Bubblewrap | Monty = field(init=False)

    def __attrs_post_init__(self) -> None:
        self._bubblewrap = self._chosen = Bubblewrap(self.packages)

    @property
    def description(self) -> str:
        return self._chosen.description

    @property
    def has_shell(self) -> bool:
        return self._chosen is self._bubblewrap and bool(shutil.which("bwrap"))

    @property
    def limitations(self) -> str:
        return traits(self._chosen).limitations

    async def start(self) -> str:
        self._chosen = self._bubblewrap
        if self.packages:
            return await self._bubblewrap.start()
        advice = "For all of Python, install bubblewrap."
        if shutil.which("bwrap"):
            try:
                return await self._bubblewrap.launch()
            except Outage as outage:
                advice = f"All of Python needs bubblewrap.\n{outage}"
        self._chosen = Monty()
        return f"{await self._chosen.start()} {advice}"

    def depends_on(self) -> list[str]:
        if isinstance(self._chosen, Monty):
            return ["monty"]
        return ["bubblewrap", *self._chosen.depends_on()]

    async def close(self) -> None:
        await self._chosen.close()

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> Session:
        return await self._chosen.open(files, limits, functions)
