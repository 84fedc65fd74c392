"""Says where a user's code is, when it hangs or crashes the process."""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType

PATIENCE = 10
"""Seconds in one call of a game or a bot."""
_PACKAGE = Path(__file__).parent.parent
_callers: set[str] = set()


def watch_calls_from(path: str) -> None:
    """Takes whatever this module or package calls outside leaguectl for a user's code.

    A module passes its own `__file__`, and a package its `__path__[0]`, so that both can move.
    """
    _callers.add(path)


@contextmanager
def every(seconds: float, task: Callable[[], None]) -> Iterator[None]:
    """Calls `task` from another thread, for as long as the block runs."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(seconds):
            task()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def watch_for_hangs(notify: Callable[[str], None]) -> Iterator[None]:
    """Tells once of a call that lasts PATIENCE. It counts looks, so a suspension is no hang."""
    thread, call, looks, is_told = threading.get_ident(), None, 0, False

    def look() -> None:
        nonlocal call, looks, is_told
        # Native code that keeps the GIL stops this thread too. Then this timer runs out.
        faulthandler.dump_traceback_later(2 * PATIENCE, file=2)
        frames = _users_frames(sys._current_frames().get(thread))
        looks = looks + 1 if frames and frames[0] is call else 0
        call = frames[0] if frames else None
        if looks == PATIENCE and not is_told:
            is_told = True
            notify(f"Your code has not returned for {PATIENCE} s. It is here:\n{_stack(frames)}")

    with ExitStack() as stack:
        stack.callback(faulthandler.cancel_dump_traceback_later)
        faulthandler.dump_traceback_later(2 * PATIENCE, file=2)
        if os.name == "posix" and thread == threading.main_thread().ident:
            stack.callback(signal.signal, signal.SIGTSTP, signal.signal(signal.SIGTSTP, _suspend))
        stack.enter_context(every(1, look))
        yield


def _suspend(*_: object) -> None:
    """Ctrl-Z, without the timer running out meanwhile."""
    faulthandler.cancel_dump_traceback_later()
    os.kill(os.getpid(), signal.SIGSTOP)


def explain_crashes() -> None:
    """From now on, a fault in native code ends the process with a message and status 1."""
    if os.name == "posix":
        for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT):
            ctypes.CDLL(None).signal(number, _on_crash)


@ctypes.CFUNCTYPE(None, ctypes.c_int)
def _on_crash(number: int) -> None:
    """Python's own handlers run only after the faulting instruction, which never ends."""
    with suppress(BaseException):
        signal.alarm(5)  # In case the crash has left a lock that this needs.
        frames = _users_frames(sys._getframe().f_back)
        culprit = frames[0].f_code.co_filename if frames else "The game, or a library,"
        message = (
            f"{_stack(frames)}\nError: {culprit} crashed in native code "
            f"({signal.strsignal(number)}). Any earlier commit is intact. Mend that code; in "
            "training, --workers keeps a game's crash out of the trainer.\n"
        )
        os.write(2, message.lstrip("\n").encode(errors="backslashreplace"))
    os._exit(1)


def _users_frames(frame: FrameType | None) -> list[FrameType]:
    """Those within the call to a game or bot that is under way, outermost first."""
    frames = []
    while frame is not None and not frame.f_code.co_filename.startswith(str(_PACKAGE) + os.sep):
        frames += [frame] * ("importlib" not in frame.f_code.co_filename)
        frame = frame.f_back
    return frames[::-1] if frame and frame.f_code.co_filename.startswith(tuple(_callers)) else []


def _stack(frames: list[FrameType]) -> str:
    summary = traceback.StackSummary.extract((frame, frame.f_lineno) for frame in frames)
    return "".join(summary.format()).rstrip()
