"""The dense inverse of a Laplacian is right, however uneven its weights."""

import numpy as np
import pytest

from leaguectl.rating.laplacian import Laplacian


@pytest.mark.parametrize("nodes", [5, 64, 301])
def test_a_ladders_variance_is_the_sum_of_the_resistances_below(nodes):
    weight = 10 ** np.random.default_rng(0).uniform(-2, 3, nodes - 1)
    first = np.arange(nodes - 1)
    factor = Laplacian(first, first + 1, weight, np.arange(nodes) > 0).inverse_factor()
    below = np.r_[0, np.cumsum(1 / weight)]
    np.testing.assert_allclose(factor @ factor.T, np.minimum.outer(below, below), rtol=1e-3)
