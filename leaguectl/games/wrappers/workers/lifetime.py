"""How a worker starts, and why it cannot outlive its parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from types import ModuleType

_PR_SET_PDEATHSIG = 1


def start(process: BaseProcess) -> None:
    """Spawns `process` without its importing `__main__`, which could train again, or load torch."""
    main = sys.modules["__main__"]
    with _interrupts_held():
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = main


def live_with_parent() -> None:
    """Leaves Ctrl-C to the parent, and has this process end with it, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    multiprocessing.current_process().daemon = False  # The game may start processes of its own.
    if sys.platform == "linux":
        # The thread below needs the GIL, which a game that is stuck in native code may hold.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    parent = multiprocessing.parent_process()
    assert parent is not None
    if not parent.is_alive():
        os._exit(1)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


@contextmanager
def on_termination(clean_up: Callable[[], object]) -> Iterator[None]:
    """SIGTERM abandons the block and calls `clean_up`, and only then ends the process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        clean_up()
        signal.raise_signal(signal.SIGTERM)


def _exit_after(parent: BaseProcess) -> None:
    parent.join()
    os._exit(1)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits the held signal, so Ctrl-C cannot reach it while it starts up."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Its own start releases the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
