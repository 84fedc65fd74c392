"""Runs a league's jobs on Ray.

    league.next_job -> shards on rollout actors -> unrolls -> the player's learner -> a Report

Both modes are this one pipeline. A player has at most `staleness` + 1 jobs in it, which bounds both
the age of their weights and the memory that they fill. Synchronous mode has a staleness of 0, and
empties the pipeline after each iteration.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import ray

from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.policies.model import Model
from leaguectl.training.cluster import plan
from leaguectl.training.cluster.flight import Booking, Flight
from leaguectl.training.cluster.meter import Meter
from leaguectl.training.cluster.rollout import Part
from leaguectl.training.cluster.staff import Staff
from leaguectl.training.crew import Report
from leaguectl.training.replays import REPLAYS
from leaguectl.training.setup import Venue


class RayCrew:
    """A job yields one Report, after its last update. Until then any loss starts it again."""

    def __init__(self, staff: Staff, venue: Venue, stopwatch: Stopwatch) -> None:
        self.staff, self._pool, self._teams = staff, staff.pool, staff.teams
        self._venue, self._settings, self._stopwatch = venue, venue.settings.ray, stopwatch
        self._roster, self._meter = venue.league.ledger.roster, Meter(stopwatch)
        self._teachers = {name: staff.depot.teacher(name) for name in self._teams}
        self._bound = plan.staleness_bound(self._settings)
        self._queue: deque[Booking] = deque()
        self._flights: dict[str, list[Flight]] = {name: [] for name in self._teams}
        self._learning: dict[str, Flight] = {}
        self._reports: deque[Report] = deque()
        self._progress = 0.0
        self._warm_up()

    def train(self, progress: float) -> Iterator[Report]:
        self._progress = progress
        if self._settings.mode == "async":
            return self._stream()
        return iter(self._together([self._book(j) for j in self._venue.league.next_iteration()]))

    def test(self, job: Job) -> Outcomes:
        """No update is taken in meanwhile, so an evaluation sees one version of each player."""
        booking = self._book(job)
        while True:
            while self._pool.least_busy() is None:
                self._wait(learners=False)
            flight = Flight(booking, None, self._settings.actors, self._pool, self._meter)
            while flight.loss is None:
                if (outcomes := flight.outcomes()) is not None:
                    return outcomes
                self._wait(learners=False)
            booking = self._after_loss(booking, flight.loss)

    def model(self, player: str) -> Model:
        return self._teams[player].version.model

    def state(self, player: str) -> bytes:
        return self._teams[player].version.checkpoint.state

    def reset(self, player: str) -> None:
        """Its jobs under way start again: their games were those of the player that it was."""
        for flight in list(self._flights[player]):
            self._ground(flight, flight.booking)
        self._teams[player].load(self._venue.store.weights(self._roster["initial"].model_key), None)

    def gauges(self) -> dict[str, float]:
        return self._meter.read(self._pool.alive, sum(map(len, self._flights.values())))

    def _together(self, bookings: list[Booking]) -> list[Report]:
        """Runs jobs of different players side by side. Reports come in the order of the jobs."""
        self._queue.extend(bookings)
        while len(self._reports) < len(bookings):
            self._dispatch(ahead=False)
            self._wait()
        reports, self._reports = self._reports, deque()
        return sorted(reports, key=lambda report: report.job.number)

    def _stream(self) -> Iterator[Report]:
        """Returns when the league counts an iteration, with the pipeline full."""
        counters = self._venue.league.ledger.counters
        before = counters.iterations
        self._dispatch(ahead=True)
        while counters.iterations == before:
            self._wait()
            while self._reports:
                yield self._reports.popleft()
            self._dispatch(ahead=True)

    def _warm_up(self) -> None:
        """Has every process load or compile its kernels before the clock starts."""
        before = {name: team.version for name, team in self._teams.items()}
        matches = (Match("uniform", 2 * self._settings.actors),)
        self._together([replace(self._book(Job(-1, n, matches, 0)), moves=4) for n in before])
        for name, version in before.items():
            self._teams[name].restore(version)
        self._meter.start_period()

    def _dispatch(self, ahead: bool) -> None:
        """Starts replays, updates and queued jobs. `ahead` takes new jobs for idle actors too."""
        for name, flights in self._flights.items():
            for flight in list(flights):
                if flight.loss is not None:
                    self._replay(flight, flight.loss)
            if name not in self._learning:
                self._teach(name)
        shards = plan.shards_per_job(self._settings) if ahead else self._settings.actors
        while (hand := self._pool.least_busy()) and not (ahead and hand.calls):
            if ahead and not self._queue:
                self._queue.append(self._book(self._venue.league.next_job()))
            if not self._queue or len(self._flights[self._queue[0].job.player]) > self._bound:
                break
            booking = self._queue.popleft()
            name = booking.job.player
            flight = Flight(booking, self._teams[name].version, shards, self._pool, self._meter)
            self._flights[name].append(flight)

    def _teach(self, name: str) -> None:
        """Gives the learner the oldest unroll that is there, unless a slower one must go first."""
        flights, team = self._flights[name], self._teams[name]
        played = [flight for flight in flights if flight.is_played]
        if not played:
            return
        flight, now = min(played, key=lambda flight: flight.version), team.version.number
        if plan.may_overtake([f.version for f in flights if f is not flight], now, self._bound):
            seed = flight.job.seed, 1, flight.round
            team.update(flight.parcels, self._progress, seed, staleness=now - flight.version)
            self._learning[name] = flight

    def _wait(self, learners: bool = True) -> None:
        """Takes in at least one answer, or gives up after a second."""
        updates = {
            ref: name for name in self._learning if learners for ref in self._teams[name].updating
        }
        refs = [*self._pool.calls, *updates]
        self._stopwatch.charge("bookkeeping")
        ready, rest = ray.wait(refs, timeout=1)
        self._meter.waited()
        if not ready:
            self._pool.check_staffed(self._settings.patience)
        elif rest:
            ready += ray.wait(rest, num_returns=len(rest), timeout=0)[0]
        for ref in ready:
            if ref not in updates:
                self._pool.settle(ref)
        for name in dict.fromkeys(updates[ref] for ref in ready if ref in updates):
            self._learned(self._learning.pop(name))

    def _learned(self, flight: Flight) -> None:
        team = self._teams[flight.job.player]
        staleness = team.version.number - flight.version
        try:
            update = team.settle()
        except WorkerLostError as error:
            flight.loss = error
            return
        if update is not None:
            self._meter.consumed(flight.steps, update.seconds, staleness)
            flight.updates.append(update.statistics)
        if (outcomes := flight.outcomes()) is None:
            flight.resume(team.version)
            return
        self._flights[flight.job.player].remove(flight)
        self._reports.append(Report.of(flight.job, outcomes, flight.updates))

    def _replay(self, flight: Flight, loss: WorkerLostError) -> None:
        """In synchronous mode its updates are undone too, so that the loss leaves no trace."""
        self._ground(flight, self._after_loss(flight.booking, loss))
        if self._settings.mode == "sync" and flight.round and flight.first is not None:
            self._teams[flight.job.player].restore(flight.first)

    def _ground(self, flight: Flight, booking: Booking) -> None:
        flight.abandon()
        self._flights[flight.job.player].remove(flight)
        if self._learning.get(flight.job.player) is flight:
            del self._learning[flight.job.player]
        self._queue.appendleft(booking)

    def _after_loss(self, booking: Booking, loss: WorkerLostError) -> Booking:
        if booking.losses >= REPLAYS:
            raise LeagueError(
                f"{loss} The job failed {REPLAYS + 1} times. Run without --ray to see whether the "
                "game crashes, and check the nodes' memory."
            )
        self._meter.replays += 1
        return replace(booking, losses=booking.losses + 1)

    def _book(self, job: Job) -> Booking:
        cast = {}
        for name in (job.player, *(match.opponent for match in job.matches)):
            player = self._roster[name]
            if name not in self._teams:
                cast[name] = self.staff.depot.part(player)
            elif job.learn and name == job.player:
                cast[name] = Part(player)  # Each attempt fills in the newest live weights.
            else:
                cast[name] = Part(player, self._teams[name].version.player)
        return Booking(job, cast, self._teachers[job.player] if job.learn else None)
