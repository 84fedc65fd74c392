"""Inside a worker process: makes one object, and answers calls of its methods."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from leaguectl.core.errors import CODE_FAULTS, LeagueError, UserCodeError
from leaguectl.core.remarks import Remark, remarks_to
from leaguectl.games.wrappers.workers.lifetime import live_with_parent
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
        except LeagueError as error:
            return error
        except CODE_FAULTS as error:
            return UserCodeError.wrap(service.game, error)

    notify = partial(print, file=sys.stderr)
    with suppress(EOFError, OSError), remarks_to(remarks.append), watch_for_hangs(notify):
        server = attempt(service.make, *service.arguments, pulse)
        answer(server if isinstance(server, LeagueError) else None)
        while not isinstance(server, LeagueError):
            method, *arguments = pipe.recv()
            answer(attempt(getattr(server, method), *arguments))
            if method == "close":
                break
