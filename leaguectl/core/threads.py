"""A few threads that share out array work, which NumPy and Numba do without the GIL.

Small matrices scale badly inside BLAS or OpenMP: each product pays for a barrier, and a spinning
barrier stalls for whole time slices once anything else wants a core. Here each thread takes its
own rows through a whole network, and waits asleep.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

T = TypeVar("T")

_LEAST_WORK = 4_000_000  # Multiplications that repay waking a thread.
_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a quota."""
    import joblib

    return joblib.cpu_count()


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Within the block, `map_shards` uses up to `count` threads, this one included."""
    # Once glibc has freed a block this large, it keeps smaller ones instead of mapping each anew.
    # Otherwise every temporary array of an update pays for its page faults.
    np.empty(31 * 2**20, np.uint8)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(max(1, count - 1)) as pool:
        token = _pool.set((pool, count))
        try:
            yield
        finally:
            _pool.reset(token)


def map_shards(task: Callable[[slice], T], rows: int, work_per_row: int) -> list[T]:
    """`task` over slices that cover `rows`. The split never depends on timing."""
    pool, count = _pool.get() or (None, 1)
    parts = min(count, rows, rows * work_per_row // _LEAST_WORK)
    if pool is None or parts < 2:
        return [task(slice(0, rows))]
    spans = [slice(rows * i // parts, rows * (i + 1) // parts) for i in range(parts)]
    others = [pool.submit(task, span) for span in spans[1:]]
    return [task(spans[0]), *(future.result() for future in others)]
