from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosmith.store.summary import gain_interval


def test_the_interval_is_agresti_and_mins():
    # 10 won, 2 lost, 8 tied: (10.5 - 2.5) / 22 +- 1.96 * sqrt(13 - 8**2 / 22) / 22.
    assert gain_interval([1] * 10 + [-1] * 2 + [0] * 8) == pytest.approx((0.0806, 0.6467), abs=1e-3)


def test_two_wins_out_of_two_prove_nothing():
    assert gain_interval([1, 1])[0] < 0


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=50))
def test_the_interval_holds_the_observed_gain_and_has_width(differences):
    low, high = gain_interval(differences)
    assert -1 <= low <= sum(differences) / len(differences) + 1e-9
    assert sum(differences) / len(differences) - 1e-9 <= high <= 1
    assert low < high


@pytest.mark.parametrize(("won", "lost", "n"), [(0.1, 0.1, 20), (0.4, 0.05, 20), (0.7, 0.02, 60)])
def test_the_interval_covers_about_as_often_as_it_claims(won, lost, n):
    random = Random(0)
    intervals = [gain_interval(random.choices([1, -1, 0], [won, lost, 1 - won - lost], k=n)) for _ in range(2000)]
    assert sum(low <= won - lost <= high for low, high in intervals) / 2000 >= 0.93
