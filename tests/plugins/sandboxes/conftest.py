import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from evosmith import Limits, Registry, settle
from support import need, podman_image


@pytest.fixture(params=["bubblewrap", "monty", "podman", "unconfined"])
def sandbox(request):
    """A sandbox, as a config names it."""
    if request.param == "bubblewrap":
        need(shutil.which("bwrap"), "bubblewrap is not installed")
    return {"use": request.param} | ({"image": podman_image(), "spare": 0} if request.param == "podman" else {})


@pytest.fixture
def started(sandbox):
    """Starts the sandbox for an `async with` block, with any further options."""

    @asynccontextmanager
    async def start(**options):
        given = sandbox | options
        built = Registry().find("sandbox", given.pop("use"), "sandbox").value(**given)
        try:
            await settle(built.start())
            yield built
        finally:
            if hasattr(built, "close"):
                await built.close()

    return start


@pytest.fixture
def run(started):
    """Runs steps in one session."""

    def steps(*codes, files=None, functions=None, options=None, **limits):
        async def work():
            async with started(**options or {}) as built:
                session = await built.open(files or {}, Limits(**limits), functions or {})
                try:
                    return [await session.run(code) for code in codes]
                finally:
                    await session.close()

        return asyncio.run(work())

    return steps
