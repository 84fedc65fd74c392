"""Makes use of what observations repeat: whole rows, and the numbers 0 and 1."""

import numpy as np

from leaguectl.core.jit import kernel, word_at

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(matrix: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Among `rows`: the first of each set of equal ones, and every row's place among those."""
    return _distinct(np.ascontiguousarray(matrix).view(np.uint8), rows)


def narrowed(matrix: np.ndarray) -> np.ndarray:
    """`matrix` in a quarter of the bytes, if it is floats that are all 0 or 1."""
    if matrix.dtype == np.float32 and _are_bits(matrix):
        return matrix.astype(np.int8)
    return matrix


@kernel
def _are_bits(matrix: np.ndarray) -> bool:
    for i in range(len(matrix)):
        others = 0
        for j in range(matrix.shape[1]):
            others += (matrix[i, j] != 0) & (matrix[i, j] != 1)
        if others:
            return False
    return True


@kernel
def _distinct(data: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    words, count = data.shape[1] // 8, 0
    codes = np.empty(len(rows), np.uint64)
    for i in range(len(rows)):  # A loop of its own, so that the rows' cache misses overlap.
        code, salt = np.uint64(0), _GOLDEN
        for j in range(words):
            word = word_at(data, rows[i], 8 * j)
            code, salt = code + (word ^ word >> np.uint64(29)) * salt, salt * _GOLDEN
        for j in range(8 * words, data.shape[1]):
            code, salt = code + data[rows[i], j] * salt, salt * _GOLDEN
        codes[i] = code * _GOLDEN
    slots = np.full(2 ** int(np.log2(len(rows) + 1) + 3), -1, np.int32)
    firsts, places = np.empty_like(rows), np.empty_like(rows)
    for i in range(len(rows)):
        slot = np.int64(codes[i] >> np.uint64(33)) & len(slots) - 1
        while slots[slot] >= 0:
            other = firsts[slots[slot]]
            if codes[other] == codes[i] and _are_equal(data, rows[other], rows[i]):
                break
            slot = slot + 1 & len(slots) - 1
        if slots[slot] < 0:
            slots[slot], firsts[count], count = count, i, count + 1
        places[i] = slots[slot]
    return rows[firsts[:count]], places


@kernel
def _are_equal(data: np.ndarray, first: int, second: int) -> bool:
    differences, words = np.uint64(0), data.shape[1] // 8
    for j in range(words):
        differences |= word_at(data, first, 8 * j) ^ word_at(data, second, 8 * j)
    for j in range(8 * words, data.shape[1]):
        differences |= data[first, j] ^ data[second, j]
    return not differences
