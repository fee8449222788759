from attrs import frozen

from evosmith import AgentContext, Offer, Task, hookimpl


@frozen
class OneCall:
    """Answers in one call, after reading what has been learned."""

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        advice = [asset.text for asset in await ctx.select(task.query)]
        return (await ctx.ask("\n".join([*advice, task.transcript, "Reply with the answer alone."]))).text.strip()


@hookimpl
def evosmith_planners() -> Offer:
    return {"example": OneCall}
