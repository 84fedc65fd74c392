"""Measures the cluster, for the live view and TensorBoard."""

from collections.abc import Mapping
from statistics import fmean
from time import perf_counter

from leaguectl.core.metrics import ClusterMetrics
from leaguectl.core.stopwatch import Stopwatch


class ClusterMonitor:
    """Counts the actors' work since the last `read`. Their seconds go onto `stopwatch`."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self.retries = 0
        self.start_period()

    def start_period(self) -> None:
        self._since, self._collected, self._consumed = perf_counter(), 0, 0
        self._staleness: list[int] = []

    def collected(self, steps: int, seconds: Mapping[str, float]) -> None:
        self._collected += steps
        for account, spent in seconds.items():
            self._stopwatch.seconds[account] += spent

    def consumed(self, steps: int, seconds: float, staleness: int) -> None:
        self._consumed += steps
        self._staleness.append(staleness)
        self._stopwatch.seconds["update"] += seconds

    def waited(self) -> None:
        """The driver's time since its last reading was not work."""
        self._stopwatch.charge("waiting")
        del self._stopwatch.seconds["waiting"]

    def read(self, alive: int, under_way: int) -> ClusterMetrics:
        seconds, staleness = perf_counter() - self._since, self._staleness or [0]
        metrics = ClusterMetrics(
            actors_alive=alive,
            collected_per_second=self._collected / seconds,
            consumed_per_second=self._consumed / seconds,
            staleness=fmean(staleness),
            worst_staleness=max(staleness),
            jobs_under_way=under_way,
            jobs_replayed=self.retries,
        )
        self.start_period()
        return metrics
