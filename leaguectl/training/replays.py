"""Playing a job again after its worker was lost."""

from collections.abc import Callable
from typing import TypeVar

from leaguectl.core.errors import LeagueError, WorkerLostError

T = TypeVar("T")
REPLAYS = 3
"""How often a job is played again after its worker was lost."""


def with_replays(attempt: Callable[[], T], undo: Callable[[], None] | None = None) -> T:
    for _ in range(REPLAYS + 1):
        try:
            return attempt()
        except WorkerLostError as error:
            last = error
            if undo is not None:
                undo()
    raise LeagueError(
        f"{last} The job failed {REPLAYS + 1} times. Run with --workers 0 to see the fault, or "
        "raise game.worker_timeout if moves are slow."
    )
