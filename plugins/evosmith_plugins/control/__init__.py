"""The plain parts of the loop: batches in turn, the latest library, and attempts in this process."""

from evosmith import Offer, hookimpl
from evosmith_plugins.control.executor import InProcess
from evosmith_plugins.control.latest import Latest
from evosmith_plugins.control.minibatches import Minibatches


@hookimpl
def evosmith_schedulers() -> Offer:
    return {"minibatches": Minibatches}


@hookimpl
def evosmith_lineages() -> Offer:
    return {"latest": Latest}


@hookimpl
def evosmith_executors() -> Offer:
    return {"local": InProcess}
