"""One attempt at a job, from its shards going out to its last update."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from ray import ObjectRef

from leaguectl.core.errors import WorkerLostError
from leaguectl.core.records import Job, Outcomes
from leaguectl.training.cluster import plan
from leaguectl.training.cluster.cargo import Weights
from leaguectl.training.cluster.meter import Meter
from leaguectl.training.cluster.pool import Hand, Pool
from leaguectl.training.cluster.rollout import Leg, Order, Part
from leaguectl.training.cluster.team import Version

_tickets = itertools.count()


@dataclass(frozen=True)
class Booking:
    """A job with its opponents' weights, which every attempt at it uses."""

    job: Job
    cast: Mapping[str, Part]
    teacher: Weights | None = None
    moves: int | None = None
    """In place of `game.max_moves`."""
    losses: int = 0


class Flight:
    """Shards play in rounds: each up to its next unroll, all with one version of the learner.

    Without `learner.unroll` there is one round. `first` is None for a job that only measures.
    """

    def __init__(
        self, booking: Booking, first: Version | None, shards: int, pool: Pool, meter: Meter
    ) -> None:
        self.booking, self.job, self.first = booking, booking.job, first
        self.version = first.number if first else 0
        """Of the weights that play this round."""
        self.round = self.steps = 0
        self.parcels: list[ObjectRef] = []
        """This round's unrolls, in the order of the shards."""
        self.updates: list[dict[str, float]] = []
        self.loss: WorkerLostError | None = None
        self._pool, self._meter = pool, meter
        self._seats: dict[int, Hand] = {}
        self._outcomes: dict[int, Outcomes] = {}
        self._awaited = 0

        cast = dict(booking.cast)
        if first is not None:
            cast[self.job.player] = Part(cast[self.job.player].player, first.live)
        for shard in plan.split(self.job, shards):
            names = {shard.player, *(match.opponent for match in shard.matches)}
            parts = {name: cast[name] for name in sorted(names)}
            order = Order(shard, parts, booking.teacher, booking.moves)
            hand, ticket = pool.least_busy(), next(_tickets)
            assert hand is not None
            self._seats[ticket] = hand
            self._expect(ticket, *hand.post.actor.begin.remote(ticket, order))

    @property
    def is_played(self) -> bool:
        """Whether every shard has finished this round."""
        return not self._awaited and self.loss is None

    def outcomes(self) -> Outcomes | None:
        """The job's, once all its episodes have ended."""
        if self._seats or self._awaited:
            return None
        return plan.merge([self._outcomes[ticket] for ticket in sorted(self._outcomes)])

    def resume(self, version: Version) -> None:
        self.version, self.round, self.steps, self.parcels = version.number, self.round + 1, 0, []
        for ticket, hand in self._seats.items():
            self._expect(ticket, *hand.post.actor.resume.remote(ticket, version.live))

    def abandon(self) -> None:
        """Frees the desks of the shards that have not ended. Their replies no longer matter."""
        for ticket, hand in self._seats.items():
            self._pool.expect(hand, hand.post.actor.abandon.remote(ticket))

    def _expect(self, ticket: int, leg: ObjectRef, parcel: ObjectRef) -> None:
        self._pool.expect(self._seats[ticket], leg, partial(self._hear, ticket))
        self.parcels.append(parcel)
        self._awaited += 1

    def _hear(self, ticket: int, leg: Leg | WorkerLostError) -> None:
        self._awaited -= 1
        if isinstance(leg, WorkerLostError):
            self.loss = leg
            return
        self.steps += leg.steps
        self._meter.collected(leg.steps, leg.seconds)
        if leg.outcomes is not None:
            self._outcomes[ticket] = leg.outcomes
            del self._seats[ticket]
