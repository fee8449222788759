"""Reuse first: what is at least δ similar to a sub-task is recruited."""

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset
from evosmith_kit import fit_assets, with_given

_SHARE = [validators.ge(0.0), validators.le(1.0)]


@frozen
class Threshold:
    """The best expert and the top `k` tools at similarity `delta`, and `lessons` of all else at `min_similarity`.

    Tool experience goes to whoever writes a tool. The similarities suit the default embedder.
    """

    delta: float = field(default=0.5, validator=_SHARE)
    k: int = field(default=3, validator=validators.ge(0))
    lessons: int = field(default=3, validator=validators.ge(0))
    min_similarity: float = field(default=0.35, validator=_SHARE)
    max_tokens: int = field(default=6000, validator=validators.ge(1))

    async def select(self, ctx: AgentContext, query: str) -> list[Asset]:
        if ctx.reader == "toolmaker":
            searches = [(["tool_experience"], self.lessons, self.min_similarity)]
        else:
            excluded = ["expert", "tool"]
            if ctx.reader in ("planner", "expert"):
                excluded.append("tool_experience")
            rest = [kind for kind in ctx.library.kinds if kind not in excluded]
            searches = [(rest, self.lessons, self.min_similarity)]
            if ctx.reader != "planner":
                searches = [(["expert"], 1, self.delta), (["tool"], self.k, self.delta), *searches]
        found: list[Asset] = []
        for kinds, k, floor in searches:
            if k and set(kinds) & set(ctx.library.kinds):
                found += [hit.asset for hit in await ctx.search(query, kinds, k) if hit.similarity >= floor]
        found = fit_assets(ctx, found, self.max_tokens)
        if ctx.reader in ("expert", "toolmaker"):
            return found  # The team makes a tool if none suits, and only then adds those that the user gave.
        return await with_given(ctx, query, found)
