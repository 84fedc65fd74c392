"""Keeps actors one iteration ahead of the learners, as Sample Factory does, but by a fixed lag.

    first team:   play 1 | play 3 | play 5
    second team:  play 2          | play 4
    trainer:             | learn 1 | learn 2 | learn 3

An iteration's jobs are issued just before the trainer learns from the iteration before it. So the
weights that play are always one update old, and a run repeats exactly however long each part takes.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter

import numpy as np
from safetensors import SafetensorError

from leaguectl.core.errors import LeagueError
from leaguectl.core.records import Job, Match
from leaguectl.core.threads import usable_cores
from leaguectl.training.context import TrainingContext
from leaguectl.training.overlap.actor import Order
from leaguectl.training.overlap.orders import load_orders, order_for, save_orders
from leaguectl.training.overlap.team import Team
from leaguectl.training.pace import Pace
from leaguectl.training.runner import JobResult, LocalRunner

LAG = 1


class Overlap:
    """Two teams of actors take the iterations in turn, so that slow games keep all of them busy."""

    def __init__(self, context: TrainingContext, actors: int) -> None:
        self._context, self._league, self.actors = context, context.league, actors
        self.teams = deque(Team(range(i, actors, 2), context) for i in (0, 1))
        """The first has the orders that are under way."""
        self._under_way: list[Order] | None = None
        self._cores = usable_cores()

    def warm_up(self, runner: LocalRunner) -> None:
        """Has every actor load its kernels before the clock starts."""
        main = self._league.state.main.name
        job = Job(-1, main, (Match(main, self.actors),), seed=0)
        for team in self.teams:
            team.start([replace(order_for(job, self._context, runner), max_moves=2)])
        for team in self.teams:
            team.finish()

    def resume(self) -> None:
        """Takes up the last commit's jobs, if they can still be played."""
        if (key := self._context.checkpoint.next_jobs) is None:
            return
        try:
            orders, rounds = load_orders(self._context.store.weights(key), self._context)
        except (LeagueError, SafetensorError, ValueError, LookupError, TypeError):
            return  # New jobs take their place.
        self._under_way, self._league.state.counters.rounds = orders, rounds
        for order in orders:
            self._league.reopen(order.job)
        self.teams[0].start(orders)

    def train(self, runner: LocalRunner, progress: float, pace: Pace) -> Iterator[JobResult]:
        """Issues the next iteration's jobs, and then learns from this one's."""
        if self._under_way is None:
            self._under_way = self._issue(self.teams[0], runner, pace)
        orders, self._under_way = self._under_way, self._issue(self.teams[1], runner, pace)
        self.teams.rotate()
        runner.stopwatch.charge("bookkeeping")
        done = self.teams[1].finish(pace.check_deadline)
        for job in (order.job for order in orders):
            played, start = done[job.number], perf_counter()
            runner.stopwatch.replace(played.seconds)
            rng = np.random.default_rng([job.seed, 1])
            unrolls = [played.unroll] if played.unroll else []
            with runner.learner(job.player) as learner:
                updates = [learner.update(unroll, progress, rng, LAG) for unroll in unrolls]
            runner.stopwatch.charge("update")
            playing = sum(played.seconds.values()) / len(self.teams[1].actors)
            pace.learn([job], playing + perf_counter() - start)
            yield JobResult(job, played.outcomes, updates)

    def free_cores(self) -> int:
        """The cores that the actors leave to the trainer at this moment."""
        return self._cores - sum(actor.is_working for actor in self.teams[0].actors)

    def drop(self, player: str) -> None:
        """Abandons the jobs under way in which this player has a part."""
        if self._under_way is not None:
            self._under_way = [o for o in self._under_way if player not in o.players]

    def save(self) -> bytes | None:
        if self._under_way is None:
            return None
        return save_orders(self._under_way, self._league.state.counters.rounds)

    def close(self) -> None:
        for team in self.teams:
            team.close()

    def _issue(self, team: Team, runner: LocalRunner, pace: Pace) -> list[Order]:
        jobs = map(pace.fit, self._league.next_iteration())
        orders = [order_for(job, self._context, runner) for job in jobs]
        team.start(orders)
        return orders
