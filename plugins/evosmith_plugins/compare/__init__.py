"""What comparisons need beside the engine: statistics, and a start from another run's library."""

from evosmith import Offer, hookimpl
from evosmith_plugins.compare.paired import Paired
from evosmith_plugins.compare.transfer import Transfer


@hookimpl
def evosmith_statistics() -> Offer:
    return {"paired": Paired}


@hookimpl
def evosmith_sources() -> Offer:
    return {"run": Transfer}
