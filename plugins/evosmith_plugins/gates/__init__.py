"""Gates, which decide whether a proposed change to the library is kept."""

from evosmith import Offer, hookimpl
from evosmith_plugins.gates.helps import Helps
from evosmith_plugins.gates.not_memorised import NotMemorised


@hookimpl
def evosmith_gates() -> Offer:
    return {"not_memorised": NotMemorised, "helps": Helps}
