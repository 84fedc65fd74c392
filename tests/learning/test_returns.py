import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaguectl.learning.returns import ReturnScale, vtrace

REWARDS, DISCOUNTS = np.array([1.0, 2.0, 3.0]), np.array([0.5, 0.5, 0.0])
LINKS = REWARDS, DISCOUNTS, np.array([1, 2, -1]), np.ones(3, bool)
VALUES = np.array([2.0, 4.0, 1.0])  # The one-step errors are 1, -1.5 and 2.


def test_gae_by_hand():
    advantages, targets = vtrace(*LINKS, VALUES, np.ones(3), 0.5)
    assert advantages.tolist() == [0.75, -1, 2]
    assert targets.tolist() == [2.75, 3, 3]


def test_vtrace_by_hand_truncates_ratios_at_one():
    _, targets = vtrace(*LINKS, VALUES, np.array([3.0, 0.5, 0.25]), 1.0)
    assert targets.tolist() == [2.6875, 3.375, 1.5]


@given(st.lists(st.floats(-9, 9), min_size=3, max_size=3))
def test_on_policy_with_full_trace_the_target_is_the_return(values):
    _, targets = vtrace(*LINKS, np.array(values), np.ones(3), 1.0)
    assert targets == pytest.approx([2.75, 3.5, 3], abs=1e-4)


@given(st.lists(st.lists(st.integers(-99, 99), min_size=1, max_size=5), min_size=1, max_size=5))
def test_the_scale_is_that_of_all_returns(batches):
    scale, everything = ReturnScale(), np.concatenate(batches)
    for batch in batches:
        scale.update(np.array(batch))
    assert scale.mean == pytest.approx(everything.mean(), abs=1e-9)
    assert scale.deviation == pytest.approx(everything.std() or abs(everything.mean()) or 1)
