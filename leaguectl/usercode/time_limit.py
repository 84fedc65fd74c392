"""A limit on one call of a user's code."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import perf_counter

_AGAIN = 0.25
"""Seconds between alarms, for code that catches the first."""


class TimeUp(BaseException):
    """Not an Exception, so that the code under the limit does not take it for one of its own."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises TimeUp in a block that runs too long.

    An alarm ends Python code, sleeps and reads. Native code is judged when it returns, and so is
    everything on Windows or outside the main thread.
    """
    start = perf_counter()
    with ExitStack() as stack:
        if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, _ring))
            before = signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN)
            stack.callback(signal.setitimer, signal.ITIMER_REAL, *before)
        yield
    if perf_counter() - start > seconds:
        raise TimeUp


def _ring(*_: object) -> None:
    raise TimeUp
