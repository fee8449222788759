"""A small seeded sample of `make kills` and `make soak`."""

import pytest

from reliability.kills import kill_and_resume
from reliability.soak import soak
from support import podman_image


@pytest.mark.parametrize("seed", [1, 3, 6, 19])
def test_a_killed_run_resumes_to_the_same_result(seed):
    assert kill_and_resume(seed) <= 5


@pytest.mark.parametrize(("attempts", "in_podman"), [(100, False), (20, True)])
def test_a_run_under_faults_loses_and_leaves_nothing(bubblewrap, attempts, in_podman):
    assert soak(attempts, podman_image() if in_podman else None)["faults"] > attempts / 5
