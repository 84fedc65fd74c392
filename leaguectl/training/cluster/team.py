"""One active player's learner, as the driver sees it: its processes and its last checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any

import ray
from ray import ObjectRef

from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.policies.model import Model
from leaguectl.policies.model_file import decode_model
from leaguectl.training.cluster.cargo import ActorLostError, Weights, receive
from leaguectl.training.cluster.learner import Checkpoint, LearnerActor, Recipe, Update
from leaguectl.training.cluster.posts import Need, Post, no_room
from leaguectl.training.replays import REPLAYS

_SECONDS_BEFORE_MAKING_ROOM = 2


@dataclass(frozen=True)
class Version:
    """A checkpoint, published when someone first asks for it."""

    number: int
    checkpoint: Checkpoint

    @cached_property
    def live(self) -> Weights:
        return Weights.publish(self.checkpoint.live, fleeting=True)

    @cached_property
    def player(self) -> Weights:
        return Weights.publish(self.checkpoint.player, fleeting=True)

    @cached_property
    def model(self) -> Model:
        return decode_model(self.checkpoint.player, "The learner's model", trust=True)


class Team:
    """`make_room` frees resources, should a replacement find none."""

    def __init__(
        self, recipe: Recipe, need: Need, patience: float, make_room: Callable[[], None]
    ) -> None:
        self._recipe, self._need, self._patience = recipe, need, patience
        self._make_room = make_room
        self.version: Version
        self.updating: list[ObjectRef] = []
        """The update under way, by process."""
        self._hire()

    def load(self, model: bytes, state: bytes | None, number: int = 0) -> None:
        """Starts afresh from `model` or goes on from `state`, in new processes if need be."""
        self.updating = []
        for _ in range(REPLAYS + 1):
            try:
                if not self._started:
                    self._start()
                self.version = Version(number, _results(self._call("load", model, state)))
                return
            except WorkerLostError as error:
                last = error
                self._rehire()
        raise LeagueError(
            f"The processes of {self._need.who} failed {REPLAYS + 1} times. {last} Check that "
            "every node has leaguectl, and enough memory."
        )

    def restore(self, version: Version) -> None:
        self.load(version.checkpoint.player, version.checkpoint.state, version.number)

    def update(
        self, parcels: list[ObjectRef], progress: float, seed: Sequence[int], staleness: int
    ) -> None:
        self.updating = self._call("update", parcels, progress, seed, staleness)

    def settle(self) -> Update | None:
        """The result of the update. After a WorkerLostError, the team is as it was before it."""
        refs, self.updating = self.updating, []
        try:
            update = _results(refs)
        except WorkerLostError as error:
            # Of several processes, the others may be waiting for the one that failed.
            if isinstance(error, ActorLostError) or len(refs) > 1:
                self._rehire()
            self.restore(self.version)
            raise
        if update is not None:
            self.version = Version(self.version.number + 1, update.checkpoint)
        return update

    def _hire(self) -> None:
        ranks = range(self._recipe.place.processes)
        self.posts = [Post(LearnerActor, self._need, self._recipe, rank) for rank in ranks]
        self._started = False

    def _rehire(self) -> None:
        for post in self.posts:
            post.close()
        self._hire()
        deadline = monotonic() + self._patience
        while not all(post.is_placed(_SECONDS_BEFORE_MAKING_ROOM) for post in self.posts):
            if monotonic() > deadline:
                problem = no_room(self._need, self._patience)
                raise LeagueError(f"A learner is lost; the last commit is intact. {problem}")
            self._make_room()

    def _start(self) -> None:
        meeting = receive(self.posts[0].actor.host.remote()) if len(self.posts) > 1 else None
        _results(self._call("start", meeting))
        self._started = True

    def _call(self, method: str, *arguments: Any) -> list[ObjectRef]:
        return [getattr(post.actor, method).remote(*arguments) for post in self.posts]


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
