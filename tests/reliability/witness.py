"""A plugin: the school's model, which writes down each call as it starts."""

import asyncio

from attrs import frozen

from evosmith import Reply, digest, hookimpl
from school import teacher


@frozen
class Witness:
    context_tokens: int = 8192
    prompts: str = "short"  # The school answers only those.

    async def complete(self, request):
        with open("calls.log", "a") as log:
            print(digest(request), file=log)
        await asyncio.sleep(request.seed % 30 / 1000)
        return Reply(teacher(request))


@hookimpl
def evosmith_models():
    return {"witness": Witness}
