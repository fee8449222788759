"""The ecological model's equations, against examples worked on paper."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosmith_plugins.methods.skillsmith import equations
from evosmith_plugins.methods.skillsmith.pareto import front

TRACES = [(0.5, {"a", "b"}), (0.3, {"a", "b"}), (0.1, {"a"}), (-0.2, {"b"}), (-0.4, set())]


def test_the_residual_is_the_score_less_the_categorys_mean():
    assert equations.residual(1.0, [1, 0, 0, 0]) == 0.75


def test_observed_utility_moves_towards_the_contrast():
    # Active: (0.5 + 0.3 + 0.1) / 3 = 0.3. Inactive: (-0.2 - 0.4) / 2 = -0.3. So 0.7 * 0.1 + 0.3 * 0.6.
    assert equations.observed_utility(0.1, TRACES, "a", mu=0.3) == pytest.approx(0.25)
    assert equations.observed_utility(0.1, TRACES, "never active", mu=0.3) == pytest.approx(0.07)


def test_an_interaction_is_the_pair_less_the_better_one_alone_once_there_are_enough_of_them():
    # Together: 0.4. Alone: 0.1 and -0.2.
    assert equations.interaction(TRACES, "a", "b", min_together=2) == pytest.approx(0.3)
    assert equations.interaction(TRACES, "a", "b", min_together=5) == 0


def test_the_lotka_volterra_update():
    # Crowding: 0.5 + (-0.3 * 0.8) + (0.5 * 0.4) = 0.46. So 0.5 + 0.1 * 0.25 * 0.5 * (1 - 0.46 / 20).
    assert equations.lotka_volterra(0.5, 0.25, [(0.3, 0.8), (-0.5, 0.4)], 0.1, 20) == pytest.approx(0.5122125)


def test_the_retrieval_score():
    # 0.32 + 0.15 - 0.06 - 0.02
    assert equations.retrieval_score(0.8, 0.5, -0.3, 0.2, (0.4, 0.3, 0.2, 0.1)) == pytest.approx(0.39)


@given(
    st.floats(0.01, 1),
    st.floats(-2, 2),
    st.lists(st.tuples(st.floats(-2, 2), st.floats(0.01, 1)), max_size=30),
    st.floats(0.01, 5),
    st.floats(0.1, 20),
)
def test_however_small_the_capacity_harm_is_never_rewarded(u, u_hat, others, epsilon, k):
    updated = equations.lotka_volterra(u, u_hat, others, epsilon, k)
    assert 0.01 <= updated <= 1
    assert (updated - u) * u_hat >= 0


def test_the_front_holds_undominated_winners_and_the_newer_of_equals():
    scores = {"start": [0, 0, 0], "left": [1, 0, 0], "right": [0, 1, 1], "even": [0.5, 0.5, 0.5], "tidied": [1, 0, 0]}
    assert front(scores, 3) == {"right": 2, "tidied": 1}
    assert front(scores, 1) == {"right": 2}


@given(st.lists(st.lists(st.sampled_from([0, 0.5, 1]), min_size=3, max_size=3), min_size=1, max_size=8))
def test_the_front_is_never_empty_and_holds_every_tasks_best_score(rows):
    kept = [rows[int(name)] for name in front({str(n): row for n, row in enumerate(rows)}, 8)]
    assert [max(column) for column in zip(*kept, strict=True)] == [max(column) for column in zip(*rows, strict=True)]
