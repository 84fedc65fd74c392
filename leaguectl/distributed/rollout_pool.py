"""The rollout actors, as the driver sees them: who is there, who is busy, and who is replaced."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from ray import ObjectRef

from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.core.retry import MAX_RETRIES
from leaguectl.distributed.object_store import ActorLostError, receive
from leaguectl.distributed.placement import PlacedActor, unplaced_message

Reply = Callable[[Any], None]
"""Is given a call's result, or the WorkerLostError that came in its place."""


@dataclass(eq=False)
class RolloutHandle:
    """One rollout actor."""

    placed: PlacedActor
    failed_starts: int
    """How many before it in its place died while starting."""
    started: bool = False
    suspect: bool = False
    """It has not answered since another was lost, and may have gone down with it."""
    calls: int = 0


class RolloutPool:
    """The rollout actors, each of which is replaced when it is lost.

    `create(index)` makes an actor and calls its `start`. `calls` are those yet to be settled.
    """

    def __init__(self, create: Callable[[int], tuple[PlacedActor, ObjectRef]], size: int) -> None:
        self._create = create
        self.calls: dict[ObjectRef, tuple[RolloutHandle, Reply]] = {}
        self.workers = [self._new_worker(index, 0) for index in range(size)]
        self._last_alive = monotonic()

    @property
    def alive(self) -> int:
        return sum(worker.started for worker in self.workers)

    def least_busy(self) -> RolloutHandle | None:
        fit = (worker for worker in self.workers if worker.started and not worker.suspect)
        return min(fit, key=lambda worker: worker.calls, default=None)

    def expect(self, worker: RolloutHandle, ref: ObjectRef, reply: Reply = lambda _: None) -> None:
        self.calls[ref] = worker, reply
        worker.calls += 1

    def settle(self, ref: ObjectRef) -> None:
        """Passes on the result of a call that has ended. The game's own errors are raised here."""
        worker, reply = self.calls.pop(ref)
        worker.calls -= 1
        try:
            result = receive(ref)
        except WorkerLostError as error:
            result = error
            if isinstance(error, ActorLostError) and worker in self.workers:
                self._replace(worker, error)
        reply(result)

    def free_resources(self) -> None:
        """Sends one working actor to the back of Ray's queue, behind those that lack a place."""
        working = [worker for worker in self.workers if worker.placed.is_placed()]
        waiting = [worker for worker in self.workers if worker not in working]
        spare = working[-1:] if len(working) > 1 else []
        for worker in waiting + spare:
            worker.placed.close()
            # Its end is no failed start. It is replaced when that is noticed.
            worker.started = True
            self._ping(worker)

    def check_alive(self, patience: float) -> None:
        """Training goes on with fewer actors, but does not wait for ever with none."""
        if self.alive or any(worker.placed.is_placed() for worker in self.workers):
            self._last_alive = monotonic()
        elif monotonic() - self._last_alive > patience:
            problem = unplaced_message(self.workers[0].placed.resources, patience)
            raise LeagueError(f"Every rollout actor is lost; the last commit is intact. {problem}")

    def _new_worker(self, index: int, failed_starts: int) -> RolloutHandle:
        placed, ref = self._create(index)
        worker = RolloutHandle(placed, failed_starts)
        self.expect(worker, ref, lambda failure: setattr(worker, "started", failure is None))
        return worker

    def _replace(self, worker: RolloutHandle, error: WorkerLostError) -> None:
        failed_starts = 0 if worker.started else worker.failed_starts + 1
        if failed_starts > MAX_RETRIES:
            raise LeagueError(
                f"A rollout actor died {failed_starts} times while starting. {error} Check that "
                "every node has leaguectl and the game's packages."
            )
        worker.placed.close()
        index = self.workers.index(worker)
        self.workers[index] = self._new_worker(index, failed_starts)
        self._last_alive = monotonic()
        for other in self.workers:
            if other.started and not other.suspect:
                self._ping(other)

    def _ping(self, worker: RolloutHandle) -> None:
        worker.suspect = True
        self.expect(
            worker, worker.placed.actor.ping.remote(), lambda _: setattr(worker, "suspect", False)
        )
