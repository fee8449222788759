"""No sandbox at all, for a machine that is already disposable."""

import sys
from collections.abc import Mapping
from tempfile import TemporaryDirectory

from attrs import frozen

from evosmith import HostFunctions, Limits, Observation
from evosmith_plugins.sandboxes.process import Process
from evosmith_plugins.sandboxes.resident import Resident


@frozen
class Unconfined:
    """A plain process with the user's rights. It can read their files, answers included, and use the network."""

    confines = False

    @property
    def description(self) -> str:
        return "Only the standard library is available."

    def start(self) -> str:
        return "Sandbox: none. Model-written code runs with your rights, and can read your files."

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> "_Session":
        folder = TemporaryDirectory(prefix="evosmith-", ignore_cleanup_errors=True)
        link = await Process.start([sys.executable], limits, folder.name)
        return _Session(await Resident.start(link, files, limits, functions), folder)


@frozen
class _Session:
    resident: Resident
    folder: TemporaryDirectory[str]

    async def run(self, code: str) -> Observation:
        return await self.resident.run(code)

    async def close(self) -> None:
        await self.resident.close()
        self.folder.cleanup()
