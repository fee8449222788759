"""Keeps a library from filling with one thing said in many ways."""

from collections import Counter

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit.keywords import cosine, terms

DUPLICATE = 0.85


def asset_content(asset: Asset) -> str:
    """What an asset tells the agent: its code, or else its text, or else its examples."""
    examples = [example.code or f"{example.prompt} {example.answer}" for example in asset.examples]
    return asset.code or asset.text or "\n".join(examples)


def asset_similarity(a: Asset, b: Asset) -> float:
    """How alike two assets' contents are in their terms, from 0 to 1."""
    return cosine(set(terms(asset_content(a))), set(terms(asset_content(b))))


def edits_to_add(ctx: LearnerContext, library: Library, asset: Asset, capacity: int) -> tuple[Edit, ...]:
    """The edits that add `asset`. If its kind is at `capacity`, they remove the one shown in the fewest successes.

    Raises `Mistake` if the library already has nearly the same, for the same tools. A call of one tool differs
    from a call of another by a single word.
    """
    peers = [peer for peer in library if peer.kind == asset.kind and peer.name != asset.name]
    for peer in peers:
        if set(asset.uses) == set(peer.uses) and asset_similarity(asset, peer) >= DUPLICATE:
            raise Mistake(f"duplicate: {peer.name} already says nearly the same")
    used = {name for user in library for name in user.uses}
    removable = [peer for peer in peers if not (peer.pinned or peer.name in used or peer.name in ctx.history.start)]
    if len(peers) < capacity or not removable:
        return (library.put(asset),)
    successes = [outcome for closed in ctx.history.rounds for outcome in closed.outcomes if outcome.score == 1]
    times_shown = Counter(name for outcome in successes for name in outcome.shown)
    weakest = min(removable, key=lambda peer: times_shown[peer.name])
    return library.put(asset), library.remove(weakest.name, f"only {capacity} of its kind are kept")
