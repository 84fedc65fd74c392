"""The training loop."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, Literal

from leaguectl.core.errors import DamagedError
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.policies.model_file import encode_model
from leaguectl.store.database import Entry
from leaguectl.training import budget
from leaguectl.training.crew import Crew, Report
from leaguectl.training.events import Event, Kind, Listener, Summary
from leaguectl.training.journal import Journal
from leaguectl.training.newcomers import Newcomers
from leaguectl.training.referee import Referee
from leaguectl.training.setup import Venue

_POLL_SECONDS = 0.25
_MOST_BYTES_UNCOMMITTED = 16_000_000


class Trainer:
    """Commits fall between iterations, and only they follow the clock: a run that is killed and
    started again repeats the iterations that it lost, exactly."""

    def __init__(self, venue: Venue, hire: Callable[[Venue, Stopwatch], Crew], trust: bool) -> None:
        self.venue, self.ledger = venue, venue.league.ledger
        self._listeners: Sequence[Listener] = ()
        self._history: list[Entry] = []
        self._notices: list[str] = []
        self._interrupted = False
        self._stopwatch = Stopwatch()
        self._newcomers = Newcomers(venue, trust, self._notices.append)
        self.crew = hire(venue, self._stopwatch)

    def run(self, listeners: Sequence[Listener] = ()) -> Summary:
        counters, limits = self.ledger.counters, self.venue.settings.budget
        steps, seconds = counters.steps, counters.seconds
        self._start(listeners)
        reason = None
        while reason is None:
            try:
                if (reason := self._between_iterations()) is None:
                    for report in self.crew.train(budget.progress(limits, counters)):
                        self._finish(report)
            except DamagedError as error:
                self._bench(error)
        if counters.steps == steps:
            counters.seconds = seconds
        self._commit()
        self.venue.store.publish_config(self.venue.saved.settings)

        rate = (counters.steps - steps) / max(perf_counter() - self._zero - seconds, 1e-9)
        totals = counters.iterations, counters.steps, counters.games, counters.seconds
        return Summary(str(self.venue.store.path), *totals, rate, reason)

    def interrupt(self) -> None:
        """Ends the run after the iteration under way. Safe in a signal handler."""
        self._interrupted = True

    def _start(self, listeners: Sequence[Listener]) -> None:
        self._listeners = listeners
        self._referee = Referee(self.venue, self.crew)
        self._stopwatch.charge("bookkeeping")
        self._journal = Journal(self.ledger, self._stopwatch)
        if "fixed" not in self.ledger.roster:
            self._notices.append(
                "This game has no fixed policy, so evaluation is against uniform and initial. "
                "game.fixed can name a bot."
            )
        self._commit()
        self.venue.store.publish_config(self.venue.saved.settings)
        self._zero = perf_counter() - self.ledger.counters.seconds
        self._polled = perf_counter()

    def _finish(self, report: Report) -> None:
        changes = self.venue.league.finish_job(report.job, report.outcomes)
        self._journal.note(report)
        if changes.snapshot:
            self._freeze(report.job.player, changes.snapshot)
        if changes.reset:
            self.crew.reset(report.job.player)

    def _between_iterations(self) -> Literal["budget", "stop_rule", "interrupt"] | None:
        """Does whatever is due, and says why training should stop, if it should."""
        counters, now = self.ledger.counters, perf_counter()
        counters.seconds = now - self._zero
        spent = budget.spent(self.venue.settings.budget, counters) >= 1
        joined = False
        if now - self._polled > _POLL_SECONDS:
            self._polled, joined = now, self._newcomers.poll()
        self._referee.place_newcomers()
        if self._referee.is_due(last_chance=spent):
            self._evaluate()
        reason: Literal["budget", "stop_rule", "interrupt"] | None = None
        if self._referee.stop_rule_met():
            reason = "stop_rule"
        elif spent or self._interrupted:
            reason = "budget" if spent else "interrupt"

        self._stopwatch.charge("bookkeeping")
        if self._journal.is_due(last_chance=reason is not None):
            self._log("progress", self._journal.figures() | self.crew.gauges())
        while self._notices:
            self._tell("notice", text=self._notices.pop(0))
        waited = now - self._committed >= self.venue.settings.machine.commit_every
        if not reason and (
            waited or joined or self.venue.store.bytes_held > _MOST_BYTES_UNCOMMITTED
        ):
            self._commit()
        return reason

    def _evaluate(self) -> None:
        counters, main = self.ledger.counters, self.ledger.main.name
        figures = self._referee.evaluate()
        self._log("evaluation", figures | (self._journal.ratings() if not counters.steps else {}))
        merit = self._referee.merit()
        if counters.best_value is None or merit >= counters.best_value:
            if keepsake := self.venue.league.members.snapshot(main, matchable=False):
                self._freeze(main, keepsake.name)
                self._referee.place_newcomers()
            name = f"{main}@{counters.iterations}"
            if self.ledger.roster[name].weights == self._put(main):  # It differs after a reset.
                counters.best, counters.best_value = name, merit

    def _freeze(self, player: str, snapshot: str) -> None:
        self.ledger.roster.update(snapshot, weights=self._put(player))
        self._tell("snapshot", text=snapshot)

    def _bench(self, error: DamagedError) -> None:
        """A damaged snapshot is no longer drawn. Damage to anything else ends the run."""
        owners = [p for p in self.ledger.roster if error.key and p.weights == error.key]
        if not (drawn := [p for p in owners if p.kind == "historical" and p.matchable]):
            raise error
        for player in drawn:
            self.ledger.roster.update(player.id, matchable=False)
            self._notices.append(f"Warning: training goes on without {player.name}. {error}")

    def _commit(self) -> None:
        saved, store = self.venue.saved, self.venue.store
        for name in self.venue.settings.players:
            self.ledger.roster.update(name, weights=self._put(name))
            saved.learners[name] = store.put(self.crew.state(name))
        store.commit(saved, self._history)
        self._history, self._committed = [], perf_counter()
        self._newcomers.committed()
        self._tell("commit")

    def _put(self, player: str) -> str:
        return self.venue.store.put(encode_model(self.crew.model(player)))

    def _log(self, kind: Kind, figures: dict[str, float]) -> None:
        counters = self.ledger.counters
        figures = {tag: value for tag, value in figures.items() if math.isfinite(value)}
        self._history.append(Entry(counters.iterations, counters.steps, counters.seconds, figures))
        self._tell(kind, figures=figures)

    def _tell(self, kind: Kind, **details: Any) -> None:
        counters = self.ledger.counters
        spent = budget.spent(self.venue.settings.budget, counters)
        event = Event(kind, counters.iterations, counters.steps, counters.seconds, spent, **details)
        for listener in self._listeners:
            listener(event)
