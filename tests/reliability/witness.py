"""A plugin: the school's model, which writes down each call as it starts and as it ends."""

import asyncio

from attrs import frozen

from evosmith import Reply, digest, hookimpl
from school import teacher


@frozen
class Witness:
    context_tokens: int = 8192

    async def complete(self, request):
        with open("calls.log", "a", buffering=1) as log:
            log.write(f"start {digest(request)}\n")
            await asyncio.sleep(request.seed % 30 / 1000)
            log.write(f"end {digest(request)}\n")
        return Reply(teacher(request))


@hookimpl
def evosmith_models():
    return {"witness": Witness}
