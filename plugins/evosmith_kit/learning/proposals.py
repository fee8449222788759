"""From results to bundles."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress

from attrs import evolve

from evosmith import Asset, Bundle, Edit, LearnerContext, Library, Mistake, Result, Task
from evosmith_kit.dialogue.fitting import clip


async def propose_each(
    ctx: LearnerContext,
    what: str,
    results: Sequence[Result],
    bundles: Sequence[Bundle],
    draft: Callable[[LearnerContext, Library, Result], Awaitable[Bundle | None]],
) -> list[Bundle]:
    """`bundles`, followed by the bundle that `draft(ctx, library, result)` gives for each result, if any.

    Each draft gets the library as the earlier bundles would leave it. A `Mistake` costs only its own draft, and is
    recorded as a failure to make `what`, such as "a tool".
    """
    proposed = list(bundles)
    head = apply_bundles(ctx.library, bundles)
    for result in results:
        try:
            bundle = await draft(ctx.fork(result.attempt.id, library=head), head, result)
        except Mistake as mistake:
            ctx.discard(bundle_from(result, (), f"{what} from {result.task.id}"), str(mistake))
            continue
        if bundle:
            proposed.append(bundle)
            head = apply_bundles(head, [bundle])
    return proposed


def bundle_from(result: Result, edits: Sequence[Edit], rationale: str) -> Bundle:
    """A bundle that names the task and the attempt that it was made from."""
    return Bundle(tuple(edits), rationale, (result.task.key,), (result.attempt.id,))


def with_cue(asset: Asset, task: Task) -> Asset:
    """`asset`, to be retrieved both by its description and for tasks like `task`."""
    return evolve(asset, cue=f"{asset.description}\n{clip(task.query, 400)}".strip())


def apply_bundles(library: Library, bundles: Iterable[Bundle]) -> Library:
    """The library as it will be if the gates accept `bundles`. One that does not apply is skipped."""
    for bundle in bundles:
        with suppress(Mistake):
            library = library.apply(bundle)
    return library


class PendingEdits:
    """Collects edits that build on one another, for one bundle. `head` is `base` with all of them applied."""

    def __init__(self, base: Library) -> None:
        self.base = base
        self.head = base
        self._latest: dict[str, Edit] = {}

    def add(self, edits: Sequence[Edit]) -> None:
        """Applies edits that were made against `head`. Raises `Mistake` if they do not apply."""
        if edits:
            self.head = self.head.apply(Bundle(tuple(edits), ""))
            self._latest.update((edit.name, edit) for edit in edits)

    @property
    def net(self) -> tuple[Edit, ...]:
        """The whole change as edits to `base`, which name each asset once."""
        return tuple(
            self.base.put(edit.asset, edit.why) if edit.asset else self.base.remove(name, edit.why)
            for name, edit in self._latest.items()
            if edit.asset != self.base.get(name)
        )
