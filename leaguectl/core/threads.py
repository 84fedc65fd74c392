"""A few threads that share out array work, which NumPy and Numba do without the GIL.

Small matrices scale badly inside BLAS or OpenMP: each product pays for a barrier, and a spinning
barrier stalls for whole time slices once anything else wants a core. Here each thread takes its
own rows through a whole network, and waits asleep.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

T = TypeVar("T")

_LEAST_WORK = 4_000_000  # Multiplications that repay waking a thread.


@dataclass(frozen=True)
class _Threads:
    count: int
    helpers: ThreadPoolExecutor
    free_cores: Callable[[], int] | None


_threads: ContextVar[_Threads | None] = ContextVar("threads", default=None)


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a quota."""
    import joblib

    return joblib.cpu_count()


@contextmanager
def use_threads(count: int, free_cores: Callable[[], int] | None = None) -> Iterator[None]:
    """Within the block, `map_shards` uses up to `count` threads, this one included.

    It uses no more at a time than `free_cores` says, since all would wait for one that had no core.
    """
    # Once glibc has freed a block this large, it keeps smaller ones instead of mapping each anew.
    # Otherwise every temporary array of an update pays for its page faults.
    np.empty(31 * 2**20, np.uint8)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(max(1, count - 1)) as pool:
        token = _threads.set(_Threads(count, pool, free_cores))
        try:
            yield
        finally:
            _threads.reset(token)


def map_shards(task: Callable[[slice], T], rows: int, work_per_row: int) -> list[T]:
    """`task` over slices that cover `rows`. The split never depends on timing."""
    threads = _threads.get()
    parts = min(threads.count if threads else 1, rows, rows * work_per_row // _LEAST_WORK)
    if threads is None or parts < 2:
        return [task(slice(0, rows))]
    lanes = max(1, min(parts, threads.free_cores())) if threads.free_cores else parts

    def run(lane: int) -> list[T]:
        mine = range(parts * lane // lanes, parts * (lane + 1) // lanes)
        return [task(slice(rows * i // parts, rows * (i + 1) // parts)) for i in mine]

    others = [threads.helpers.submit(run, lane) for lane in range(1, lanes)]
    return run(0) + [result for future in others for result in future.result()]
