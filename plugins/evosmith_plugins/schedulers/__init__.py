"""Schedulers: which training tasks come next."""

from evosmith import Offer, hookimpl
from evosmith_plugins.schedulers.minibatches import Minibatches


@hookimpl
def evosmith_schedulers() -> Offer:
    return {"minibatches": Minibatches}
