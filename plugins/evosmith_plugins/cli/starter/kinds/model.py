from attrs import frozen

from evosmith import Offer, Reply, Request, Usage, hookimpl


@frozen
class Echo:
    """Repeats the last message. Put the call to your model in its place, and raise `Outage` when that is down."""

    context_tokens: int = 8192

    async def complete(self, request: Request) -> Reply:
        text = request.messages[-1].content
        return Reply(text, usage=Usage(calls=1, input_tokens=len(text) // 4, output_tokens=len(text) // 4))


@hookimpl
def evosmith_models() -> Offer:
    return {"example": Echo}
