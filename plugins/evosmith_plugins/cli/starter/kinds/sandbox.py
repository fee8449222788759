from collections.abc import Mapping

from attrs import frozen

from evosmith import HostFunctions, Limits, Offer, Sandbox, Session, hookimpl, settle


@frozen
class Prepared:
    """The sandbox `inner`, in which `code` has already run."""

    inner: Sandbox
    code: str = "import math"

    @property
    def description(self) -> str:
        return f"{self.inner.description} This has been run: {self.code}"

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> Session:
        session = await settle(self.inner.open(files, limits, functions))
        await settle(session.run(self.code))
        return session


@hookimpl
def evosmith_sandboxes() -> Offer:
    return {"example": Prepared}
