"""Gates, which decide whether a proposed change to the library is kept."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_gates() -> Offer:
    from evosmith_plugins.gates.helps import Helps
    from evosmith_plugins.gates.no_regression import NoRegression
    from evosmith_plugins.gates.not_memorised import NotMemorised

    return {"not_memorised": NotMemorised, "helps": Helps, "no_regression": NoRegression}
