"""A team of actor processes, which plays one iteration's jobs at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from leaguectl.core.errors import WorkerLostError
from leaguectl.core.records import join_outcomes, split_job
from leaguectl.core.retry import retry
from leaguectl.games.wrappers.workers.service import Service
from leaguectl.games.wrappers.workers.worker import Worker
from leaguectl.rollout.collector import join_unrolls
from leaguectl.training.context import TrainingContext
from leaguectl.training.overlap.actor import ActorServer, Order, Played


class Team:
    """Each actor plays one shard of every job. Nothing depends on which of them finishes first."""

    def __init__(self, numbers: Iterable[int], context: TrainingContext) -> None:
        settings, keys, machine = (
            context.settings,
            context.checkpoint.teachers,
            context.device_config,
        )
        teachers = {source: context.store.weights(key) for source, key in keys.items()}
        arguments = settings, teachers, machine.precision if machine.device == "cpu" else "float32"
        # An actor is never taken for hung, since a bot in it may think for as long as it likes.
        service = Service("", settings.game.name, ActorServer, arguments, math.inf)
        self.actors = [Worker(replace(service, name=f"Actor {number}")) for number in numbers]
        self._shards: list[list[Order]] = []
        self._unsent: set[int] = set()

    def start(self, orders: Sequence[Order]) -> None:
        self._shards = [[] for _ in self.actors]
        for order in orders:
            jobs = split_job(order.job, len(self.actors))
            for shards, job in zip(self._shards, jobs, strict=False):
                shards.append(replace(order, job=job))
        self._unsent = set(range(len(self.actors)))
        for index in range(len(self.actors)):
            retry(partial(self._send, index))

    def finish(self, while_waiting: Callable[[], None] = lambda: None) -> dict[int, Played]:
        """Waits for the jobs, and returns them by number. A lost actor's shards are replayed."""
        parts: dict[int, list[Played]] = {}
        for index, shards in enumerate(self._shards):
            replies = retry(partial(self._receive, index, while_waiting))
            for shard, played in zip(shards, replies, strict=True):
                parts.setdefault(shard.job.number, []).append(played)
        return {number: _joined(shards) for number, shards in parts.items()}

    def close(self) -> None:
        for actor in self.actors:
            actor.close()

    def _send(self, index: int) -> None:
        if index in self._unsent:
            self.actors[index].send("play", self._shards[index])
            self._unsent.remove(index)

    def _receive(self, index: int, while_waiting: Callable[[], None]) -> list[Played]:
        self._send(index)
        try:
            return self.actors[index].receive(while_waiting)
        except WorkerLostError:
            self._unsent.add(index)
            raise


def _joined(shards: Sequence[Played]) -> Played:
    unroll = join_unrolls([shard.unroll for shard in shards])
    seconds: Counter[str] = Counter()
    for shard in shards:
        seconds.update(shard.seconds)
    return Played(unroll, join_outcomes([shard.outcomes for shard in shards]), dict(seconds))
