"""What the scaffolded agent is given: its tools, the notes nearest the task, and a way to look up the rest."""

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset, traits
from evosmith_kit import fit_assets, prompt_limit, unless_default, use_short_form, with_given

_RECALL = """\
def recall(query):
    import re
    notes = {notes!r}
    words = set(re.findall(r"\\w+", query.lower()))
    shared = [(len(words & set(re.findall(r"\\w+", note.lower()))), note) for note in notes]
    return [note for count, note in sorted(shared, reverse=True)[:{recalled}] if count]
"""


@frozen
class OnDemand:
    """Every tool that fits in `max_tokens`, nearest first, and `notes` other assets at `min_similarity`.

    The remaining notes cost the prompt one line: the agent can search them with `recall(query)`, which looks through
    `searched` and returns `recalled`. `max_tokens` binds a strong agent only if it is changed.
    """

    notes: int = field(default=3, validator=validators.ge(0))
    min_similarity: float = field(default=0.3, validator=[validators.ge(0.0), validators.le(1.0)])
    max_tokens: int = field(default=4000, validator=validators.ge(1))
    searched: int = field(default=200, validator=validators.ge(1))
    recalled: int = field(default=3, validator=validators.ge(1))

    async def select(self, ctx: AgentContext, query: str) -> list[Asset]:
        hits = await ctx.search(query, k=self.searched)
        ranked = {asset.name: asset for asset in (*(hit.asset for hit in hits), *ctx.library) if not asset.pinned}
        near = [h.asset for h in hits if h.similarity >= self.min_similarity and not (h.asset.code or h.asset.pinned)]
        tools = [asset for asset in ranked.values() if asset.code]
        max_tokens = self.max_tokens
        if not use_short_form(ctx, role="agent"):
            max_tokens = unless_default(self, "max_tokens", prompt_limit(ctx, "agent"))
        chosen = await with_given(ctx, query, fit_assets(ctx, [*near[: self.notes], *tools], max_tokens))
        rest = [asset.text for asset in ranked.values() if asset.text and not asset.code and asset not in chosen]
        if rest and "recall" not in ctx.library and traits(ctx.config.planner).runs_code:
            about = "Returns the notes from earlier tasks that best match the query's words."
            code = _RECALL.format(notes=rest[: self.searched], recalled=self.recalled)
            chosen.append(Asset("tool", "recall", about, f"recall(query): {about}", code))
        return chosen
