"""Numba's compiler, as every kernel here uses it."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compiled at its first call, to run without the GIL. Cached if some folder is writable."""
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True, **options)
    except RuntimeError:
        return numba.njit(function, nogil=True, error_model="numpy", **options)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that may add up in any order, so that its dot products run on vectors."""
    return kernel(function, fastmath={"reassoc", "contract"})


def operation(definition: Callable[..., Any]) -> Any:
    """A Numba intrinsic: kernels call it without the first argument of its `definition`."""
    return intrinsic(definition)


def _vector_addition(length: int) -> Any:
    """For kernels: `add(target, i, source, j)` adds `length` numbers, from flat index j to i.

    The arrays are contiguous float32, and nothing is checked. It is one vector instruction, where
    Numba would make many of so short a loop.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(k: int) -> Any:
            data = context.make_array(signature.args[k])(context, builder, arguments[k]).data
            vector = ir.VectorType(ir.FloatType(), length)
            return builder.bitcast(builder.gep(data, [arguments[k + 1]]), vector.as_pointer())

        mine, theirs = pointer(0), pointer(2)
        total = builder.fadd(builder.load(mine, align=4), builder.load(theirs, align=4))
        builder.store(total, mine, align=4)

    def add(_: Any, target: Any, i: Any, source: Any, j: Any) -> Any:
        return numba.void(target, numba.int64, source, numba.int64), emit

    return operation(add)


add_four, add_sixteen = _vector_addition(4), _vector_addition(16)


@operation
def word_at(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """For kernels: eight bytes of a contiguous matrix of bytes, as one number. It is unchecked."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        first = cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:])
        return builder.load(builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return numba.uint64(matrix, numba.int64, numba.int64), emit
