"""Intervals that allow for the luck of both the tasks and the seeds. docs/comparing.md derives them."""

from collections.abc import Sequence
from math import ceil, log2, sqrt
from typing import Any

from attrs import field, frozen, validators

from evosmith import Estimate

Table = Sequence[Sequence[float]]

# Pseudo-observations, as (how many, value), keep an interval wide when all of a few real ones agree.
AGRESTI_COULL = ((2.0, 0.0), (2.0, 1.0))
AGRESTI_MIN = ((0.5, -1.0), (1.0, 0.0), (0.5, 1.0))

# Scores are bounded, so a few seeds agree by chance more often than t allows. This is exact for two uniform ones.
LIGHT_TAILS = 2 / 3

SMALLEST_EFFECT = 0.05
POWER = 0.8
MOST_SEEDS = 100


@frozen
class Spread:
    """A table's mean, and the mean squares of a two-way analysis of variance, each over its number of cells."""

    tasks: int
    seeds: int
    mean: float
    centre: float
    by_task: float
    by_seed: float
    residual: float

    @classmethod
    def of(cls, table: Table, pseudo_tasks: Sequence[tuple[float, float]]) -> "Spread":
        import numpy as np

        cells = np.asarray(table, float)
        seeds, tasks = cells.shape
        mean = float(cells.mean())
        weights = np.append(np.ones(tasks), [count for count, _ in pseudo_tasks])
        values = np.append(cells.mean(axis=0), [value for _, value in pseudo_tasks])
        centre = float(np.average(values, weights=weights))
        by_task = float(np.average((values - centre) ** 2, weights=weights) / weights.sum())
        if seeds == 1:
            return cls(tasks, seeds, mean, centre, by_task, 0.0, 0.0)
        rest = cells - cells.mean(axis=0) - cells.mean(axis=1, keepdims=True) + mean
        residual = float((rest**2).sum() / max((seeds - 1) * (tasks - 1), 1) / cells.size)
        by_seed = float(cells.mean(axis=1).var(ddof=1) / seeds)
        return cls(tasks, seeds, mean, centre, by_task, by_seed, residual)

    def margin(self, alpha: float) -> float:
        """Each mean square has the t quantile of its own degrees of freedom, so two or three seeds count for little."""
        squared = _t(alpha, self.tasks - 1) ** 2 * self.by_task
        if self.seeds > 1:
            noise = _t(alpha, (self.seeds - 1) * (self.tasks - 1)) ** 2 * self.residual
            squared += max(_t(alpha * LIGHT_TAILS, self.seeds - 1) ** 2 * self.by_seed - noise, 0.0)
        # Scores move in steps, which a continuous approximation does not allow for.
        return sqrt(squared) + 0.5 / (self.tasks * self.seeds)

    def interval(self, alpha: float, lowest: float) -> tuple[float, float]:
        margin = self.margin(alpha)
        return max(min(self.centre - margin, self.mean), lowest), min(max(self.centre + margin, self.mean), 1.0)


@frozen
class Paired:
    """t intervals over tasks and seeds, which hold all at once at `confidence`, by Bonferroni's correction."""

    confidence: float = field(default=0.95, validator=[validators.ge(0.5), validators.lt(1)])

    def score(self, table: Table) -> Estimate:
        spread = Spread.of(table, AGRESTI_COULL)
        return Estimate(spread.mean, spread.interval(1 - self.confidence, 0.0))

    def difference(self, table: Table, comparisons: int) -> Estimate:
        spread = Spread.of(table, AGRESTI_MIN)
        alpha = (1 - self.confidence) / comparisons
        low, high = spread.interval(alpha, -1.0)
        # Fewer tasks than this could all fall one way by chance, whatever an approximation says.
        fewest = ceil(log2(2 / alpha))
        if sum(any(column) for column in zip(*table, strict=True)) < fewest:
            low, high = min(low, 0.0), max(high, 0.0)
        if not low <= 0 <= high:
            return Estimate(spread.mean, (low, high))
        tasks, seeds = _needed(spread, alpha)
        return Estimate(spread.mean, (low, high), max(tasks, fewest, spread.tasks + 1), seeds)


def _needed(spread: Spread, alpha: float) -> tuple[int, int]:
    """Tasks and seeds at which a difference of the size seen, or `SMALLEST_EFFECT`, would usually be found."""
    effect = max(abs(spread.mean), SMALLEST_EFFECT)
    seed_variance = max(spread.by_seed - spread.residual, 0.0) * spread.seeds

    def power_factor(freedom: int) -> float:
        return (_t(alpha, freedom) + _t(2 * (1 - POWER), freedom)) ** 2

    # No number of tasks averages out the seeds, so they may take up only half of the room.
    seeds = spread.seeds
    while seeds < MOST_SEEDS and power_factor(seeds - 1) * seed_variance / seeds > effect**2 / 2:
        seeds += 1
    left = max(effect**2 - power_factor(seeds - 1) * seed_variance / seeds, effect**2 / 2)
    tasks = power_factor(10**6) * spread.by_task * (spread.tasks + 2) / left
    return int(float(f"{ceil(tasks):.2g}")), seeds  # Two significant digits.


def _t(alpha: float, freedom: int) -> float:
    from scipy.special import stdtrit

    quantile: Any = stdtrit(max(freedom, 1), 1 - alpha / 2)
    return float(quantile)
