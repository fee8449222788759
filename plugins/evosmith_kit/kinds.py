"""The kinds of component that the core does not know, each with the hook that offers it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from evosmith import Archive, LearnerContext, MaybeAsync, Offer, hookspec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Embedder(Protocol):
    """Turns texts into vectors, for the `dense` memory. The hook `evosmith_embedders` offers it.

    If its vectors can change while its options do not, it also has a `version`.
    """

    def embed(self, texts: Sequence[str]) -> MaybeAsync[Sequence[Sequence[float]]]: ...


@hookspec
def evosmith_embedders() -> Offer:
    """Offer embedders."""
    raise NotImplementedError


class Searcher(Protocol):
    """Searches for the `web` toolkit. The hook `evosmith_searchers` offers it.

    It gives results, best first, each with a `title`, a `url` and a `snippet`.
    It raises `Outage` for a fault that may pass, and `Mistake` for a query that it cannot take.
    """

    def search(self, query: str) -> MaybeAsync[Sequence[Mapping[str, str]]]: ...


@hookspec
def evosmith_searchers() -> Offer:
    """Offer back ends for web search."""
    raise NotImplementedError


class Exporter(Protocol):
    """A format for `evosmith export`. The hook `evosmith_exporters` offers it.

    It gives `ctx.library` as files, by relative path. `name` is for the whole, and `measured` says how it scored.
    """

    def files(self, ctx: LearnerContext, name: str, measured: str) -> MaybeAsync[Mapping[str, bytes]]: ...


@hookspec
def evosmith_exporters() -> Offer:
    """Offer formats for `evosmith export`."""
    raise NotImplementedError


class Panel(Protocol):
    """A chart in the report. The hook `evosmith_panels` offers it.

    It draws one seed of a run on a Matplotlib figure. Its docstring is the caption. An empty figure is left out.
    """

    def draw(self, run: Archive, seed: int, figure: "Figure") -> None: ...


@hookspec
def evosmith_panels() -> Offer:
    """Offer panels for the report."""
    raise NotImplementedError
