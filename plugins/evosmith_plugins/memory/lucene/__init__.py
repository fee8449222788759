"""The `pyserini` memory. Java starts only when a run names it."""

from evosmith import Offer, hookimpl
from evosmith_plugins.memory.lucene.memory import Pyserini


@hookimpl
def evosmith_memories() -> Offer:
    return {"pyserini": Pyserini}
