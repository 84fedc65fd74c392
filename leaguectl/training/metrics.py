"""Sums up finished jobs into the metrics that are logged."""

from collections import Counter, defaultdict

import numpy as np

from leaguectl.core.metrics import (
    ClusterMetrics,
    GainMetrics,
    Metrics,
    RatingMetrics,
    UpdateMetrics,
)
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.league.state import LeagueState
from leaguectl.rating.intervals import Z95
from leaguectl.training.runner import JobResult

_LEAST_GAMES = 20
_TIME_ACCOUNTS = ("game", "learner_inference", "opponent_inference", "update", "bookkeeping")


class MetricsAccumulator:
    """Collects the jobs since the last `read`. Readings get rarer as a run gets long."""

    def __init__(self, state: LeagueState, stopwatch: Stopwatch) -> None:
        self._state, self._stopwatch = state, stopwatch
        self._start_period()

    def add(self, result: JobResult) -> None:
        player = result.job.player
        if result.updates:
            self._updates[player].append(UpdateMetrics.mean(result.updates))
        for match in result.job.matches:
            opponent = self._state.roster[match.opponent]
            group = f"{opponent.parent}@past" if opponent.parent else opponent.name
            self._episodes[player][group] += match.episodes

    def is_due(self, last_chance: bool) -> bool:
        counters = self._state.counters
        waited = counters.seconds - self._seconds >= max(0.25, counters.seconds / 500)
        return counters.steps > self._steps and (last_chance or waited)

    def read(self, ratings: dict[str, RatingMetrics], cluster: ClusterMetrics | None) -> Metrics:
        counters, spent = self._state.counters, self._stopwatch.seconds
        seconds = max(counters.seconds - self._seconds, 1e-9)
        metrics = Metrics(
            ratings=ratings,
            gains=self._gains(),
            updates={name: UpdateMetrics.mean(jobs) for name, jobs in self._updates.items()},
            opponent_shares={name: _shares(met) for name, met in self._episodes.items()},
            time_shares={name: spent[name] / sum(spent.values()) for name in _TIME_ACCOUNTS},
            steps_per_second=(counters.steps - self._steps) / seconds,
            cluster=cluster,
        )
        self._start_period()
        return metrics

    def _gains(self) -> dict[str, GainMetrics]:
        """From training's own games. They are played before they are learned from, so are fair."""
        payoff, main = self._state.payoff, self._state.main.id
        active = (self._state.roster[i] for i in self._state.roster.pool("active"))
        exploiters = [player for player in active if player.role != "main"]
        ids = np.array([player.id for player in exploiters], int)
        tally, errors = payoff.against(main, ids), payoff.margin_errors(main, ids)
        columns = (-tally.margin / 2).tolist(), (Z95 * errors / 2).tolist(), tally.games
        return {
            player.name: GainMetrics(gain, gain - half, gain + half)
            for player, gain, half, games in zip(exploiters, *columns, strict=True)
            if games >= _LEAST_GAMES
        }

    def _start_period(self) -> None:
        self._updates: dict[str, list[UpdateMetrics]] = defaultdict(list)
        self._episodes: dict[str, Counter[str]] = defaultdict(Counter)
        self._steps, self._seconds = self._state.counters.steps, self._state.counters.seconds
        self._stopwatch.seconds.clear()


def _shares(counts: Counter[str]) -> dict[str, float]:
    return {name: count / counts.total() for name, count in counts.items()}
