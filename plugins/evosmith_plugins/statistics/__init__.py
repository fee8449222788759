"""Statistics: the intervals around a comparison's figures."""

from evosmith import Offer, hookimpl
from evosmith_plugins.statistics.paired import Paired


@hookimpl
def evosmith_statistics() -> Offer:
    return {"paired": Paired}
