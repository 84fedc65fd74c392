"""The kernels that the dense networks are built from, each against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from leaguectl.networks.fast import int16
from leaguectl.networks.fast.distinct import distinct_rows

needs_vnni = pytest.mark.skipif(not int16.IS_AVAILABLE, reason="needs AVX-512 VNNI")
SIDES = st.integers(24, 140)
LAYOUTS = st.sampled_from(
    [np.ascontiguousarray, np.asfortranarray, lambda m: np.pad(m, 1)[1:-1, 1:-1]]
)


@needs_vnni
@settings(deadline=None)
@given(SIDES, SIDES, SIDES, LAYOUTS, LAYOUTS)
def test_a_fixed_point_product_is_close_at_any_shape_and_scale(rows, shared, columns, one, other):
    rng = np.random.default_rng([rows, shared, columns])
    left = np.float32(rng.normal(size=(rows, shared)) * 10 ** rng.uniform(-9, 3, (rows, 1)))
    right = np.float32(rng.normal(size=(shared, columns)) * 10 ** rng.uniform(-9, 3, columns))
    typical = np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=0)) / shared**0.5
    errors = (int16.matmul(one(left), other(right)) - np.float64(left) @ right) / typical
    assert 1e-5 < errors.std() < 2e-4
    assert np.abs(errors).max() < 1e-3


@needs_vnni
@pytest.mark.parametrize("row", [np.ones(50_001), -np.eye(1, 33)[0], np.zeros(40)])
def test_the_largest_and_smallest_fixed_point_sums_are_right(row):
    matrix = np.tile(np.float32(row), (30, 1))
    np.testing.assert_allclose(int16.matmul(matrix, matrix.T), row @ row, rtol=0.005)


@needs_vnni
def test_a_fixed_point_product_keeps_a_nan():
    left = np.ones((30, 30), np.float32)
    left[3, 4] = np.nan
    product = int16.matmul(left, np.ones_like(left))
    assert np.isnan(product).sum(axis=1).tolist() == [30 * (i == 3) for i in range(30)]


@settings(deadline=None)
@given(st.sampled_from([np.int8, np.float32]), st.integers(1, 19), st.data())
def test_distinct_rows_stand_for_all_the_others_once(dtype, width, data):
    matrix = data.draw(arrays(dtype, (40, width), elements=st.integers(-1, 1)))
    rows = data.draw(arrays(np.int64, st.integers(0, 60), elements=st.integers(0, 39)))
    distinct, places = distinct_rows(matrix, rows)
    np.testing.assert_array_equal(matrix[distinct][places], matrix[rows])
    assert len(distinct) == len(np.unique(matrix[rows], axis=0))
