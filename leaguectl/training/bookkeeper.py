"""What a league needs from any trainer, ours or a user's own: evaluation, logs and commits."""

from collections.abc import Callable, Sequence
from time import perf_counter

from leaguectl.core.metrics import ClusterMetrics, Metrics, UpdateMetrics
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.league.league import Changes
from leaguectl.store.database import Entry
from leaguectl.store.tags import to_tags
from leaguectl.training import budget
from leaguectl.training.context import TrainingContext
from leaguectl.training.evaluator import Evaluator
from leaguectl.training.events import Event, Kind, Listener
from leaguectl.training.ladder import Ladder
from leaguectl.training.matches import Matches, Test
from leaguectl.training.metrics import MetricsAccumulator
from leaguectl.training.pace import Pace
from leaguectl.training.references import ReferenceLoader
from leaguectl.training.runner import JobResult

_MOST_BYTES_UNCOMMITTED = 16_000_000


class Bookkeeper:
    """Records a run's results, tells its listeners, and commits the league with its history."""

    def __init__(
        self,
        context: TrainingContext,
        test: Test,
        stopwatch: Stopwatch,
        references: ReferenceLoader,
        pace: Pace,
        listeners: Sequence[Listener],
    ) -> None:
        self._context, self._references = context, references
        self._listeners, self._counters = listeners, context.league.state.counters
        self.matches = Matches(context, test, pace)
        self.evaluator = Evaluator(context, self.matches)
        self.ladder = Ladder(context, self.matches)
        self._metrics = MetricsAccumulator(context.league.state, stopwatch)
        self._history: list[Entry] = []
        self._committed = perf_counter()

    @property
    def spent(self) -> float:
        """The share of the budget that is used up."""
        return budget.spent(self._context.settings.budget, self._counters)

    def finish_job(self, result: JobResult) -> Changes:
        changes = self._context.league.finish_job(result.job, result.outcomes)
        self._metrics.add_updates(result.job.player, result.updates)
        self._metrics.add_episodes(result.job)
        return changes

    def record_job(self, job: Job, outcomes: Outcomes) -> None:
        """Takes a job of long episodes, whose steps `finish_batch` counts as they are made."""
        self._context.league.record_job(job, outcomes)
        self._metrics.add_episodes(job)

    def finish_batch(self, player: str, steps: int, updates: list[UpdateMetrics]) -> Changes:
        self._metrics.add_updates(player, updates)
        return self._context.league.finish_batch(player, steps)

    def log_progress(self, is_last: bool, cluster: Callable[[], ClusterMetrics | None]) -> None:
        """Logs the jobs since the last entry, if it is due. The last one has current ratings."""
        if self._metrics.is_due(last_chance=is_last):
            ratings = self.ladder.ratings(may_lag=not is_last)
            self.log("progress", self._metrics.read(ratings, cluster()))

    def log(self, kind: Kind, metrics: Metrics) -> None:
        """Tells the listeners, and adds an entry to the history that the next commit stores."""
        event = self.emit(kind, metrics)
        self._history.append(Entry(event.iterations, event.steps, event.seconds, event.figures))

    def emit(self, kind: Kind, metrics: Metrics | None = None, text: str = "") -> Event:
        counters, metrics = self._counters, metrics or Metrics()
        moment = counters.iterations, counters.steps, counters.seconds, self.spent
        event = Event(kind, *moment, to_tags(metrics), text, metrics)
        for listener in self._listeners:
            listener(event)
        return event

    def commit_is_due(self) -> bool:
        waited = perf_counter() - self._committed >= self._context.settings.machine.commit_every
        return waited or self._context.store.bytes_held > _MOST_BYTES_UNCOMMITTED

    def commit(self, publish: bool = False) -> None:
        """Stores the league. With `publish`, it also writes the settings to config.toml."""
        checkpoint, store = self._context.checkpoint, self._context.store
        store.commit(checkpoint, self._history)
        self._history, self._committed = [], perf_counter()
        self._references.committed()
        self.emit("commit")
        if publish:
            store.publish_config(checkpoint.settings)
