import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from leaguectl.config.settings import Budget
from leaguectl.league.state import Counters
from leaguectl.training.budget import change_budget, progress, spent


def test_the_first_limit_reached_ends_the_budget():
    counters = Counters(iterations=1, steps=30, seconds=2.0)
    assert spent(Budget(iterations=10, steps=60, time=8), counters) == 0.5
    assert spent(Budget(steps=10), counters) == 1


@given(st.integers(1, 100), st.integers(100, 1000))
def test_schedules_glide_to_a_new_budget_and_end_with_it(done, more):
    old, new, counters = Budget(steps=100), Budget(steps=done + more), Counters(steps=done)
    path = [progress(old, counters)]
    change_budget(old, new, counters)
    for counters.steps in range(done, done + more + 1):
        path.append(progress(new, counters))
    assert abs(path[1] - path[0]) < 1e-12 and path[-1] == 1
    assert np.abs(np.diff(path)).max() < 4 / more


def test_a_long_extension_gets_its_learning_rate_back():
    counters = Counters(steps=100)
    change_budget(Budget(steps=100), Budget(steps=1000), counters)
    counters.steps = 550
    assert progress(Budget(steps=1000), counters) == 0.55
