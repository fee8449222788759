"""The ecological model's equations, in the paper's symbols."""

from collections.abc import Iterable, Sequence, Set
from statistics import fmean

Trace = tuple[float, Set[str]]
"""An attempt's residual z, and the skills that were active in it."""

U_MIN, U_MAX = 0.01, 1.0
MIN_ROOM = 0.05


def residual(p: float, earlier: Sequence[float]) -> float:
    """z(x) = P(x) - the mean score of x's category."""
    return p - fmean(earlier) if earlier else 0.0


def contrast(traces: Sequence[Trace], i: str) -> float:
    """mean z(i active) - mean z(i inactive). With either side empty there is nothing to compare."""
    active = [z for z, on in traces if i in on]
    inactive = [z for z, on in traces if i not in on]
    return fmean(active) - fmean(inactive) if active and inactive else 0.0


def observed_utility(u_hat: float, traces: Sequence[Trace], i: str, mu: float) -> float:
    """û_i <- (1 - μ) û_i + μ [mean z(i active) - mean z(i inactive)]"""
    return (1 - mu) * u_hat + mu * contrast(traces, i)


def interaction(traces: Sequence[Trace], i: str, j: str, min_together: int) -> float:
    """β_ij = mean z(i and j) - max(mean z(i, not j), mean z(j, not i))"""
    both = [z for z, on in traces if i in on and j in on]
    alone = [[z for z, on in traces if a in on and b not in on] for a, b in ((i, j), (j, i))]
    if len(both) < min_together or not any(alone):
        return 0.0
    return fmean(both) - max(fmean(zs) for zs in alone if zs)


def lotka_volterra(u: float, u_hat: float, others: Iterable[tuple[float, float]], epsilon: float, k: float) -> float:
    """u_i <- clip(u_i + ε û_i u_i (1 - Σ_j w_ij u_j / K)), with w_ii = 1 and w_ij = -β_ij.

    `others` holds β_ij and u_j. The bracket is kept positive: past K it would reward harm.
    """
    crowding = u + sum(-beta * u_j for beta, u_j in others)
    return min(max(u + epsilon * u_hat * u * max(1 - crowding / k, MIN_ROOM), U_MIN), U_MAX)


def retrieval_score(similarity: float, u: float, synergy: float, cost: float, weights: Sequence[float]) -> float:
    """score_i = 0.4 sim(i, q) + 0.3 u_i + 0.2 Σ_j β_ij - 0.1 cost_i, at the paper's weights."""
    return sum(weight * term for weight, term in zip(weights, (similarity, u, synergy, -cost), strict=True))
