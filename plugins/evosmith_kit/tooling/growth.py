"""Keeps a library from filling with one thing said many ways, and joins edits into one bundle."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from attrs import Factory, define, evolve, field

from evosmith import Asset, Bundle, Context, Edit, Library, Mistake, Task
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.terms import cosine, terms

DUPLICATE = 0.85


def with_cue(asset: Asset, task: Task) -> Asset:
    """`asset`, to be found both by what it does and by the sort of task that it came from."""
    return evolve(asset, cue=f"{asset.description}\n{clip(task.prompt, 400)}".strip())


def asset_similarity(a: Asset, b: Asset) -> float:
    """How alike two assets are in what they tell the agent."""
    return cosine(set(terms(asset_content(a))), set(terms(asset_content(b))))


def asset_content(asset: Asset) -> str:
    return asset.code or asset.text or "\n".join(e.code or f"{e.prompt} {e.answer}" for e in asset.examples)


def edits_to_add(ctx: Context, library: Library, asset: Asset, capacity: int) -> tuple[Edit, ...]:
    """The edits that add `asset`. If its kind is at `capacity`, the one that served the fewest successes goes.

    Raises `Mistake` if the library already has nearly the same.
    """
    peers = [peer for peer in library if peer.kind == asset.kind and peer.name != asset.name]
    if twin := next((peer for peer in peers if asset_similarity(asset, peer) >= DUPLICATE), None):
        raise Mistake(f"duplicate: {twin.name} already says nearly the same")
    used = {name for user in library for name in user.uses}
    spare = [peer for peer in peers if not peer.pinned and peer.name not in used and peer.name not in ctx.history.start]
    if len(peers) < capacity or not spare:
        return (library.put(asset),)
    served = Counter(name for closed in ctx.history.rounds for o in closed.outcomes if o.score == 1 for name in o.shown)
    weakest = min(spare, key=lambda peer: served[peer.name])
    return library.put(asset), library.remove(weakest.name, f"only {capacity} of its kind are kept")


def apply_bundles(library: Library, bundles: Iterable[Bundle]) -> Library:
    """The library as it will be, if the gates accept those of `bundles` that apply."""
    for bundle in bundles:
        with suppress(Mistake):
            library = library.apply(bundle)
    return library


@define
class PendingEdits:
    """Edits made one after another, each to the library as the earlier ones leave it."""

    base: Library
    made: list[Edit] = field(factory=list, init=False)
    head: Library = field(default=Factory(lambda self: self.base, takes_self=True), init=False)

    def add(self, edits: Sequence[Edit]) -> None:
        if edits:
            self.head = self.head.apply(Bundle(tuple(edits), ""))
            self.made += edits

    @property
    def net(self) -> tuple[Edit, ...]:
        """The same change as edits to `base`, which name each asset once."""
        last = {edit.name: edit for edit in self.made}
        return tuple(
            self.base.put(edit.asset, edit.why) if edit.asset else self.base.remove(name, edit.why)
            for name, edit in last.items()
            if edit.asset != self.base.get(name)
        )
