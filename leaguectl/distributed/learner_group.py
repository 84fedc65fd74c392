"""One active player's learner, as the driver sees it: its processes and its last checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any

import ray
from ray import ObjectRef

from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.core.retry import MAX_RETRIES
from leaguectl.distributed.learner_actor import LearnerActor, LearnerCheckpoint, LearnerSpec, Update
from leaguectl.distributed.object_store import ActorLostError, Weights, receive
from leaguectl.distributed.placement import PlacedActor, Resources, unplaced_message
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import decode_model

_SECONDS_BEFORE_FREEING = 2


@dataclass(frozen=True)
class Version:
    """A checkpoint, published when someone first asks for it."""

    number: int
    checkpoint: LearnerCheckpoint

    @cached_property
    def online(self) -> Weights:
        return Weights.publish(self.checkpoint.online, transient=True)

    @cached_property
    def ema(self) -> Weights:
        return Weights.publish(self.checkpoint.ema, transient=True)

    @cached_property
    def model(self) -> Model:
        return decode_model(self.checkpoint.ema, "The learner's model", trust=True)


class LearnerGroup:
    """The processes of one data-parallel learner.

    If a lost process's replacement finds no place on the cluster, `free_resources` is called.
    """

    def __init__(
        self,
        spec: LearnerSpec,
        resources: Resources,
        patience: float,
        free_resources: Callable[[], None],
    ) -> None:
        self._spec, self._resources, self._patience = spec, resources, patience
        self._free_resources = free_resources
        self.version: Version
        self.updating: list[ObjectRef] = []
        """The update under way, by process."""
        self._create()

    def load(self, model: bytes, state: bytes | None, number: int = 0) -> None:
        """Starts afresh from `model` or goes on from `state`, in new processes if need be."""
        self.updating = []
        for _ in range(MAX_RETRIES + 1):
            try:
                if not self._started:
                    self._start()
                self.version = Version(number, _results(self._call("load", model, state)))
                return
            except WorkerLostError as error:
                last = error
                self._recreate()
        raise LeagueError(
            f"The processes of {self._resources.who} failed {MAX_RETRIES + 1} times. {last} "
            "Check that every node has leaguectl, and enough memory."
        )

    def restore(self, version: Version) -> None:
        self.load(version.checkpoint.ema, version.checkpoint.state, version.number)

    def update(
        self, unroll_refs: list[ObjectRef], progress: float, seed: Sequence[int], staleness: int
    ) -> None:
        self.updating = self._call("update", unroll_refs, progress, seed, staleness)

    def settle(self) -> Update | None:
        """The result of the update. After a WorkerLostError, the group is as it was before it."""
        refs, self.updating = self.updating, []
        try:
            update = _results(refs)
        except WorkerLostError as error:
            # Of several processes, the others may be waiting for the one that failed.
            if isinstance(error, ActorLostError) or len(refs) > 1:
                self._recreate()
            self.restore(self.version)
            raise
        if update is not None:
            self.version = Version(self.version.number + 1, update.checkpoint)
        return update

    def _create(self) -> None:
        ranks = range(self._spec.place.processes)
        self.members = [
            PlacedActor(LearnerActor, self._resources, self._spec, rank) for rank in ranks
        ]
        self._started = False

    def _recreate(self) -> None:
        for placed in self.members:
            placed.close()
        self._create()
        deadline = monotonic() + self._patience
        while not all(placed.is_placed(_SECONDS_BEFORE_FREEING) for placed in self.members):
            if monotonic() > deadline:
                problem = unplaced_message(self._resources, self._patience)
                raise LeagueError(f"A learner is lost; the last commit is intact. {problem}")
            self._free_resources()

    def _start(self) -> None:
        rendezvous = receive(self.members[0].actor.host.remote()) if len(self.members) > 1 else None
        _results(self._call("start", rendezvous))
        self._started = True

    def _call(self, method: str, *arguments: Any) -> list[ObjectRef]:
        return [getattr(placed.actor, method).remote(*arguments) for placed in self.members]


def _results(refs: list[ObjectRef]) -> Any:
    """The first process's result once all have ended, or the earliest failure."""
    results, waiting = {}, refs
    while waiting:
        (ref,), waiting = ray.wait(waiting)
        try:
            results[ref] = receive(ref)
        except RuntimeError as error:
            if len(refs) == 1:
                raise
            # This is how torch tells a process that a peer has gone.
            raise WorkerLostError(f"A learner's process failed ({error!s:.300}).") from error
    return results[refs[0]]
