"""Makes use of what observations repeat: whole rows, and the numbers 0 and 1."""

import numpy as np

from leaguectl.core.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 4096


def distinct_rows(matrix: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Among `rows`: the first of each set of equal ones, and every row's place among those."""
    return _distinct(matrix.view(np.uint8), rows)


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
    width, count = data.shape[1], 0
    salt = np.arange(1, min(width, _BLOCK) + 1).astype(np.uint64) * _GOLDEN
    salt = ((salt ^ salt >> np.uint64(31)) * _GOLDEN >> np.uint64(32)).astype(np.uint32)
    slots = np.full(2 ** int(np.log2(len(rows) + 1) + 3), -1, np.int32)
    distinct, places = np.empty_like(rows), np.empty_like(rows)
    for i in range(len(rows)):
        row, code = data[rows[i]], np.uint32(0)
        for start in range(0, width, _BLOCK):
            block, code = row[start : start + _BLOCK], np.uint32(code * _GOLDEN)
            for j in range(len(block)):
                code = np.uint32(code + block[j] * salt[j])
        slot = np.int64(code * _GOLDEN >> np.uint64(33)) & len(slots) - 1
        while slots[slot] >= 0:
            other, differences = data[distinct[slots[slot]]], np.uint8(0)
            for j in range(width):
                differences = np.uint8(differences | row[j] ^ other[j])
            if not differences:
                break
            slot = slot + 1 & len(slots) - 1
        if slots[slot] < 0:
            slots[slot], distinct[count], count = count, rows[i], count + 1
        places[i] = slots[slot]
    return distinct[:count], places
