from collections.abc import Sequence
from difflib import SequenceMatcher

from attrs import frozen

from evosmith import AgentContext, Hit, Offer, hookimpl


@frozen
class Spelling:
    """Ranks by how alike two texts are spelt."""

    def search(self, ctx: AgentContext, query: str, kinds: Sequence[str], k: int) -> list[Hit]:
        assets = [asset for asset in ctx.library if not kinds or asset.kind in kinds]
        hits = [Hit(asset, SequenceMatcher(None, query, asset.search_text).ratio()) for asset in assets]
        return sorted(hits, key=lambda hit: -hit.similarity)[:k]


@hookimpl
def evosmith_memories() -> Offer:
    return {"example": Spelling}
