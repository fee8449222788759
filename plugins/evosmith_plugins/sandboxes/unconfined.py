"""No sandbox at all, for a machine that is already disposable."""

import os
import sys
from collections.abc import Mapping
from tempfile import TemporaryDirectory

from attrs import frozen

from evosmith import HostFunctions, Limits, Observation
from evosmith_plugins.sandboxes.packages import python_version
from evosmith_plugins.sandboxes.process import BARE_ENVIRONMENT, Process
from evosmith_plugins.sandboxes.session import GuestSession


@frozen
class Unconfined:
    """A plain process with the user's rights. It can read their files, answers included, and use the network."""

    confines = False
    has_shell = True

    @property
    def description(self) -> str:
        return "Only the standard library is available."

    def start(self) -> str:
        return "Sandbox: none. Model-written code runs with your rights, and can read your files."

    def depends_on(self) -> str:
        return python_version()

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> "_Session":
        folder = TemporaryDirectory(prefix="evosmith-", ignore_cleanup_errors=True)
        connection = await Process.start([sys.executable], limits, folder.name)
        variables = {"PATH": f"{os.path.dirname(sys.executable)}:{BARE_ENVIRONMENT['PATH']}"}
        return _Session(await GuestSession.start(connection, files, limits, functions, variables=variables), folder)


@frozen
class _Session:
    guest: GuestSession
    folder: TemporaryDirectory[str]

    async def run(self, code: str) -> Observation:
        return await self.guest.run(code)

    async def close(self) -> None:
        await self.guest.close()
        self.folder.cleanup()
