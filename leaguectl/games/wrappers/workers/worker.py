"""The trainer's handle on one worker process."""

import ctypes
import multiprocessing
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.games.wrappers.workers import lifetime
from leaguectl.games.wrappers.workers.service import Service, serve

SPAWN = multiprocessing.get_context("spawn")

_POLL_SECONDS = 0.05
_START_SECONDS = 120.0
_CLOSE_SECONDS = 2.0


class Worker:
    """Makes one call at a time, and replaces its process if that dies or hangs."""

    _ready: bool
    """The process has made its game."""
    _busy: bool
    """The process owes a reply."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._pulse = SPAWN.RawValue(ctypes.c_uint64)
        self._start()

    def send(self, *call: Any) -> None:
        """Begins a call, once the worker has started and has answered any interrupted one."""
        if self._busy:
            self.receive()
        self._busy = True
        with suppress(OSError):  # `receive` finds out that it is dead.
            self._pipe.send(call)

    def receive(self, while_waiting: Callable[[], None] = lambda: None) -> Any:
        """The result of the call under way. Raises what the call raised."""
        timeout = self._service.timeout
        self._wait(timeout if self._ready else max(timeout, _START_SECONDS), while_waiting)
        try:
            reply, remarks = self._pipe.recv()
        except (EOFError, OSError):
            self._replace_dead()
        self._busy, self._ready = False, True
        for remark in remarks:
            warnings.warn(remark, stacklevel=1)
        if isinstance(reply, LeagueError):
            raise reply
        return reply

    @property
    def is_working(self) -> bool:
        """Whether the call under way has yet to be answered."""
        return self._busy and not self._pipe.closed and not self._pipe.poll()

    def close(self) -> None:
        """Gives the worker a moment to close its game, and ends the process either way."""
        if self._busy:
            self.process.terminate()
            self.process.join(_CLOSE_SECONDS)
        else:
            self.send("close")
            self._pipe.poll(_CLOSE_SECONDS)
        self._stop()

    def _start(self) -> None:
        self._pipe, theirs = SPAWN.Pipe()
        arguments = self._service, self._pulse, theirs
        self.process = SPAWN.Process(target=serve, args=arguments, daemon=True)
        self._busy, self._ready = True, False
        with theirs:
            lifetime.start(self.process)

    def _stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()

    def _wait(self, timeout: float, while_waiting: Callable[[], None]) -> None:
        """Counts polls instead of reading a clock, so that time spent suspended is not a hang."""
        pulse, silence = self._pulse.value, 0.0
        while not self._pipe.poll(_POLL_SECONDS):
            while_waiting()
            if not self.process.is_alive() and not self._pipe.poll():
                self._replace_dead()
            silence = silence + _POLL_SECONDS if self._pulse.value == pulse else 0.0
            pulse = self._pulse.value
            if silence >= timeout:
                self._replace(
                    f"made no move in {timeout:g} s. If the game is that slow, raise "
                    "game.worker_timeout"
                )

    def _replace_dead(self) -> NoReturn:
        self.process.join(_CLOSE_SECONDS)
        code = self.process.exitcode or 0
        self._replace(f"was killed by signal {-code}" if code < 0 else f"exited with status {code}")

    def _replace(self, reason: str) -> NoReturn:
        self._stop()
        self._start()
        raise WorkerLostError(f"{self._service.name} of {self._service.game} {reason}.")
