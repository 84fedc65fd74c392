"""Playing a job again after its worker was lost."""

from collections.abc import Callable
from typing import TypeVar

from leaguectl.core.errors import LeagueError, WorkerLostError

T = TypeVar("T")
MAX_RETRIES = 3


def retry(attempt: Callable[[], T]) -> T:
    """The result of the first call of `attempt` that loses no worker."""
    for _ in range(MAX_RETRIES + 1):
        try:
            return attempt()
        except WorkerLostError as error:
            last = error
    raise LeagueError(
        f"{last} The job failed {MAX_RETRIES + 1} times. With --workers 0, a crash or a hang "
        "is shown with its place in the game's code."
    )
