from collections.abc import Sequence
from math import log, sqrt
from statistics import fmean

from attrs import frozen

from evosmith import Estimate, Offer, hookimpl


@frozen
class Hoeffding:
    """Wide intervals that assume nothing about the scores. They cover the tasks, and not the seeds."""

    alpha: float = 0.05

    def score(self, table: Sequence[Sequence[float]]) -> Estimate:
        return _around(table, self.alpha, lowest=0)

    def difference(self, table: Sequence[Sequence[float]], comparisons: int) -> Estimate:
        return _around(table, self.alpha / comparisons, lowest=-1)


def _around(table: Sequence[Sequence[float]], alpha: float, lowest: float) -> Estimate:
    mean, margin = fmean(map(fmean, table)), (1 - lowest) * sqrt(log(2 / alpha) / (2 * len(table[0])))
    return Estimate(mean, (max(mean - margin, lowest), min(mean + margin, 1)))


@hookimpl
def evosmith_statistics() -> Offer:
    return {"example": Hoeffding}
