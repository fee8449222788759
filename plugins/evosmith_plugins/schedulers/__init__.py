"""Schedulers: which training tasks come next."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_schedulers() -> Offer:
    from evosmith_plugins.schedulers.minibatches import Minibatches

    return {"minibatches": Minibatches}
