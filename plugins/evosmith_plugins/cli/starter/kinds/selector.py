from attrs import frozen

from evosmith import AgentContext, Asset, Offer, hookimpl


@frozen
class Top:
    """The `k` best hits, however weak."""

    k: int = 3

    async def select(self, ctx: AgentContext, query: str) -> list[Asset]:
        return [hit.asset for hit in await ctx.search(query, k=self.k)]


@hookimpl
def evosmith_selectors() -> Offer:
    return {"example": Top}
