"""The `pyserini` memory. Java starts only when a run names it."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_memories() -> Offer:
    from evosmith_plugins.memory.lucene.memory import Pyserini

    return {"pyserini": Pyserini}
