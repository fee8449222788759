"""The intervals cover as they claim, and equal variants seldom have a winner. All by seeded simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from evosmith_plugins.statistics.paired import Paired

TRIALS = 1000


def scores(rng, hardness, seeds, skill=0.0, seed_luck=0.0):
    """Right or wrong, by the task's hardness, the variant's skill, and how well each seed's learning went."""
    chances = expit(skill - hardness + rng.normal(0, seed_luck, (seeds, 1)))
    return (rng.random(chances.shape) < chances).astype(float)


def has_winner(estimate):
    return not estimate.interval[0] <= 0 <= estimate.interval[1]


@pytest.mark.parametrize(
    ("tasks", "seeds", "seed_luck", "spread"),
    [
        (5, 1, 0, 0),
        (12, 1, 0, 0),
        (50, 1, 0, 1.5),
        (400, 1, 0, 0),
        (30, 2, 1, 1),
        (200, 2, 1, 1),
        (200, 3, 0.5, 1),
        (50, 5, 2, 1),
    ],
)
@pytest.mark.parametrize("variants", [2, 5])
def test_equal_variants_have_a_false_winner_at_most_one_time_in_twenty(tasks, seeds, seed_luck, spread, variants):
    rng, winners = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        hardness = rng.normal(0, spread, tasks)
        first, *others = (scores(rng, hardness, seeds, 0, seed_luck) for _ in range(variants))
        winners += any(has_winner(Paired().difference(other - first, len(others))) for other in others)
    assert winners / TRIALS <= 0.05


@pytest.mark.parametrize(
    ("tasks", "seeds", "seed_luck"), [(10, 1, 0), (60, 1, 0), (60, 3, 0.7), (300, 2, 0.7), (20, 8, 0.3)]
)
@pytest.mark.parametrize("skill", [0.5, 3.0])
def test_intervals_cover_the_true_score_and_the_true_difference(tasks, seeds, seed_luck, skill):
    rng, covered = np.random.default_rng(1), np.zeros(2)
    truth = expit(skill + rng.normal(0, np.hypot(1, seed_luck), 200_000)).mean()
    for _ in range(TRIALS):
        hardness = rng.normal(0, 1, tasks)
        base, better = (scores(rng, hardness, seeds, level, seed_luck) for level in (0, skill))
        found = Paired().score(better).interval, Paired().difference(better - base, 1).interval
        covered += [low <= value <= high for (low, high), value in zip(found, (truth, truth - 0.5), strict=True)]
    assert min(covered) / TRIALS >= 0.935  # 95%, less two standard errors of this simulation.


def test_the_number_of_tasks_that_it_asks_for_usually_settles_it():
    pilot = Paired().difference([[1] * 6 + [-1] * 3 + [0] * 21], 1)
    assert not has_winner(pilot)
    rng = np.random.default_rng(2)
    repeats = [rng.choice([1, -1, 0], (1, pilot.tasks_needed), p=[0.2, 0.1, 0.7]) for _ in range(300)]
    assert 0.7 < np.mean([has_winner(Paired().difference(table, 1)) for table in repeats]) < 0.92


def test_seeds_that_disagree_call_for_more_seeds():
    assert Paired().difference([[1] * 60 + [0] * 40, [0] * 100], 1).seeds_needed > 2


def test_a_clear_gain_is_found_and_five_tasks_are_never_enough():
    assert has_winner(Paired().difference([[1] * 8 + [0] * 4] * 3, 1))
    assert not has_winner(Paired().difference([[1] * 5] * 10, 1))


@given(
    st.integers(1, 6).flatmap(
        lambda n: st.lists(st.lists(st.floats(-1, 1), min_size=n, max_size=n), min_size=1, max_size=4)
    )
)
def test_an_interval_holds_its_mean_and_swapping_the_sides_mirrors_it(table):
    found, mirrored = Paired().difference(table, 2), Paired().difference(-np.array(table), 2)
    assert -1 <= found.interval[0] <= found.mean <= found.interval[1] <= 1
    assert found.interval == pytest.approx((-mirrored.interval[1], -mirrored.interval[0]))
