"""Inside a worker process: makes one object, and answers calls of its methods."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from leaguectl.core.errors import CODE_FAULTS, LeagueError, UserCodeError, is_interrupt
from leaguectl.core.remarks import Remark, remarks_to
from leaguectl.games.wrappers.workers.lifetime import live_with_parent, on_termination
from leaguectl.usercode.imports import installed_paths
from leaguectl.usercode.watchdog import watch_for_hangs


@dataclass(frozen=True)
class Service:
    """What a worker process does."""

    name: str
    game: str
    make: Callable[..., Any]
    """Makes the object, which has a method `close`, from `arguments` and the pulse."""
    arguments: tuple[Any, ...]
    timeout: float
    """The seconds of a call after which the process counts as hung, unless the pulse has risen."""
    paths: list[str] = field(default_factory=installed_paths)


def serve(service: Service, pulse: Any, pipe: Connection) -> None:
    """Says when it is ready, then answers each `(method, *arguments)`.

    An answer is a result or an error, with any new remarks.
    """
    live_with_parent()
    sys.path[:] = service.paths
    remarks: list[Remark] = []

    def answer(reply: Any) -> None:
        pipe.send((reply, remarks))
        remarks.clear()

    def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except CODE_FAULTS as error:
            if is_interrupt(error):
                raise KeyboardInterrupt from error
            is_ours = isinstance(error, LeagueError)
            return error if is_ours else UserCodeError.wrap(service.game, error)

    notify = partial(print, file=sys.stderr)
    with suppress(EOFError, OSError), remarks_to(remarks.append), watch_for_hangs(notify):
        server = attempt(service.make, *service.arguments, pulse)
        answer(server if isinstance(server, LeagueError) else None)
        if isinstance(server, LeagueError):
            return
        with on_termination(partial(attempt, server.close)):
            method = None
            while method != "close":
                method, *arguments = pipe.recv()
                answer(attempt(getattr(server, method), *arguments))
