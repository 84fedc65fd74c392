"""Sums up finished jobs into the metrics that are logged."""

from collections import Counter, defaultdict

from leaguectl.core.metrics import ClusterMetrics, Metrics, RatingMetrics, UpdateMetrics
from leaguectl.core.records import Job
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.league.state import LeagueState
from leaguectl.matches.results import exploiter_gains

_TIME_ACCOUNTS = ("game", "learner_inference", "opponent_inference", "update", "bookkeeping")


class MetricsAccumulator:
    """Collects the jobs since the last `read`. A longer run is logged less often."""

    def __init__(self, state: LeagueState, stopwatch: Stopwatch) -> None:
        self._state, self._stopwatch = state, stopwatch
        self._start_period()

    def add_updates(self, player: str, updates: list[UpdateMetrics]) -> None:
        if updates:
            self._updates[player].append(UpdateMetrics.mean(updates))

    def add_episodes(self, job: Job) -> None:
        for match in job.matches:
            opponent = self._state.roster[match.opponent]
            group = f"{opponent.parent}@past" if opponent.parent else opponent.name
            self._episodes[job.player][group] += match.episodes

    def is_due(self, last_chance: bool) -> bool:
        counters = self._state.counters
        waited = counters.seconds - self._seconds >= max(0.25, counters.seconds / 500)
        return counters.steps > self._steps and (last_chance or waited)

    def read(self, ratings: dict[str, RatingMetrics], cluster: ClusterMetrics | None) -> Metrics:
        counters, spent = self._state.counters, self._stopwatch.seconds
        seconds = max(counters.seconds - self._seconds, 1e-9)
        metrics = Metrics(
            ratings=ratings,
            gains=exploiter_gains(self._state),
            updates={name: UpdateMetrics.mean(jobs) for name, jobs in self._updates.items()},
            opponent_shares={name: _shares(met) for name, met in self._episodes.items()},
            time_shares={name: spent[name] / sum(spent.values()) for name in _TIME_ACCOUNTS},
            steps_per_second=(counters.steps - self._steps) / seconds,
            cluster=cluster,
        )
        self._start_period()
        return metrics

    def _start_period(self) -> None:
        self._updates: dict[str, list[UpdateMetrics]] = defaultdict(list)
        self._episodes: dict[str, Counter[str]] = defaultdict(Counter)
        self._steps, self._seconds = self._state.counters.steps, self._state.counters.seconds
        self._stopwatch.seconds.clear()


def _shares(counts: Counter[str]) -> dict[str, float]:
    return {name: count / counts.total() for name, count in counts.items()}
