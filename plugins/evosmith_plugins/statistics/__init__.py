"""Statistics: the intervals around a comparison's figures."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_statistics() -> Offer:
    from evosmith_plugins.statistics.paired import Paired

    return {"paired": Paired}
