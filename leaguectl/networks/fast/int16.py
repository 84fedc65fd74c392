"""Matrix products in 16-bit fixed point, which AVX-512 VNNI does twice as fast as float32.

Each row of the left factor and each column of the right is scaled to a length just below 2^15,
and rounded. By Cauchy-Schwarz, no sum of their products can then overflow 32 bits. The error is
about 0.0002 of a typical entry of the product, which is a tenth of bfloat16's.

A word holds two such numbers that are neighbours on the shared axis. One instruction multiplies
two vectors of words, and adds each word's two products to a running sum.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from leaguectl.core.jit import kernel, operation, summing_kernel

IS_AVAILABLE = "+avx512vnni" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")
"""Whether the processor that Numba compiles for has the instruction."""

_LANES = 16
_ROWS, _COLUMNS = 8, 2 * _LANES
"""A tile of the product, whose sums stay in vector registers."""
_LENGTH = np.float32(32_000)
_LEAST_SIDE = 24
"""A product with a shorter side does not repay the rounding."""


def matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Nearly `left @ right`, for matrices of float32. Call it only if `IS_AVAILABLE`."""
    if min(*left.shape, right.shape[1]) < _LEAST_SIDE:
        return left @ right
    return _product(*_as_stored(left), *_as_stored(right.T))


def _as_stored(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    """The matrix or its transpose, whichever is contiguous, and whether it is the transpose."""
    is_transposed = matrix.strides[0] < matrix.strides[1]
    return np.ascontiguousarray(matrix.T if is_transposed else matrix), is_transposed


@kernel
def _words(matrix: np.ndarray, is_transposed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows as words, with rows of zeros up to whole tiles, and what 1 is worth in each."""
    if is_transposed:
        words, units = _round_columns(matrix)
        return words.T, units
    return _round_rows(matrix)


@kernel
def _padded(size: int) -> int:
    return -(-size // _COLUMNS) * _COLUMNS


@kernel
def _units(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(squares + np.float32(1e-30)) / _LENGTH


@summing_kernel
def _round_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (rows, columns), squares = matrix.shape, np.empty(len(matrix), np.float32)
    for i in range(rows):
        total = np.float32(0)
        for j in range(columns):
            total += matrix[i, j] * matrix[i, j]
        squares[i] = total
    numbers, units = np.empty((_padded(rows), columns + columns % 2), np.int16), _units(squares)
    numbers[:, -1], numbers[rows:] = 0, 0
    for i in range(rows):
        scale = np.float32(1) / units[i]
        for j in range(columns):
            numbers[i, j] = np.int32(np.rint(matrix[i, j] * scale))
    return numbers.view(np.int32), units


@kernel
def _round_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (rows, columns), squares = matrix.shape, np.zeros(matrix.shape[1], np.float32)
    for i in range(rows):
        for j in range(columns):
            squares[j] += matrix[i, j] * matrix[i, j]
    words, units = np.empty(((rows + 1) // 2, _padded(columns)), np.int32), _units(squares)
    scales = np.float32(1) / units
    words[:, columns:] = 0
    for i in range(len(words)):
        second, has_second = min(2 * i + 1, rows - 1), np.float32(2 * i + 1 < rows)
        for j in range(columns):
            low = np.int32(np.rint(matrix[2 * i, j] * scales[j]))
            high = np.int32(np.rint(matrix[second, j] * scales[j] * has_second))
            words[i, j] = high << 16 | low & 0xFFFF
    return words, units


@kernel
def _product(
    left: np.ndarray, is_left_transposed: bool, right: np.ndarray, is_right_transposed: bool
) -> np.ndarray:
    """The dot products of the rows of two matrices, each given as `_as_stored` gives it."""
    left_words, row_units = _words(left, is_left_transposed)
    right_words, column_units = _words(right, is_right_transposed)
    by_column = np.ascontiguousarray(right_words.T)
    rows, columns = len(row_units), len(column_units)
    out, sums = np.empty((rows, columns), np.float32), np.empty((_ROWS, len(right_words)), np.int32)
    for top in range(0, rows, _ROWS):
        for start in range(0, columns, _COLUMNS):
            _sum_tile(left_words[top : top + _ROWS], by_column, sums, start)
        for i in range(min(_ROWS, rows - top)):
            unit = row_units[top + i]
            for j in range(columns):
                out[top + i, j] = np.float32(sums[i, j]) * unit * column_units[j]
    return out


@operation
def _sum_tile(_: Any, left: Any, right: Any, sums: Any, start: Any) -> Any:
    """Writes the product of the words to `_COLUMNS` columns of `sums`, from `start` on."""
    word = ir.IntType(32)
    vector = ir.VectorType(word, _LANES)
    # It is in assembly, since for Intel LLVM would split it into two slower instructions.
    binding.initialize_native_asmparser()
    vpdpwssd = ir.FunctionType(vector, [vector] * 3), "vpdpwssd $3, $2, $0", "=v,0,v,v"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def array(argument: int) -> Any:
            return context.make_array(signature.args[argument])(context, builder, values[argument])

        def place(argument: int, at: list[Any], kind: Any) -> Any:
            types = signature.args
            pointer = cgutils.get_item_pointer(
                context, builder, types[argument], array(argument), at
            )
            return builder.bitcast(pointer, kind.as_pointer())

        rows, zeros = [cgutils.intp_t(i) for i in range(_ROWS)], vector(None)
        columns = [builder.add(values[3], cgutils.intp_t(j)) for j in range(0, _COLUMNS, _LANES)]
        totals = [[cgutils.alloca_once_value(builder, zeros) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(array(1).shape, 0)) as loop:
            rights = [builder.load(place(1, [loop.index, j], vector), align=4) for j in columns]
            for i, row in zip(rows, totals, strict=True):
                one = builder.load(place(0, [i, loop.index], word))
                first = builder.insert_element(zeros, one, word(0))
                copies = builder.shuffle_vector(first, first, zeros)
                for total, words in zip(row, rights, strict=True):
                    operands = [builder.load(total), copies, words]
                    builder.store(builder.asm(*vpdpwssd, operands, side_effect=False), total)
        for i, row in zip(rows, totals, strict=True):
            for j, total in zip(columns, row, strict=True):
                builder.store(builder.load(total), place(2, [i, j], vector), align=4)

    return numba.void(left, right, sums, numba.int64), emit
