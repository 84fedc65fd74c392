"""Sums up jobs into the figures that are logged."""

from collections import Counter, defaultdict
from statistics import fmean

from leaguectl.core.stopwatch import Stopwatch
from leaguectl.league.ledger import Ledger
from leaguectl.training.crew import Report

ACCOUNTS = ("game", "learner_inference", "opponent_inference", "update", "bookkeeping")


class Journal:
    """Figures cover the jobs since the last `figures`. They get rarer as a run gets long."""

    def __init__(self, ledger: Ledger, stopwatch: Stopwatch) -> None:
        self._ledger, self._stopwatch = ledger, stopwatch
        self._start_period()

    def note(self, report: Report) -> None:
        player = report.job.player
        for name, value in report.statistics.items():
            self._statistics[f"learner/{player}/{name}"].append(value)
        for match in report.job.matches:
            opponent = self._ledger.roster[match.opponent]
            group = f"{opponent.parent}@past" if opponent.parent else opponent.name
            self._met[player][group] += match.episodes

    def is_due(self, last_chance: bool) -> bool:
        counters = self._ledger.counters
        waited = counters.seconds - self._seconds >= max(0.25, counters.seconds / 500)
        return counters.steps > self._steps and (last_chance or waited)

    def ratings(self) -> dict[str, float]:
        roster, figures = self._ledger.roster, {}
        for player in (*(roster[i] for i in roster.pool("active")), roster["initial"]):
            figures[f"league/{player.name}_trueskill"] = player.rating.exposure
            figures[f"league/{player.name}_mu"] = player.mu
            figures[f"league/{player.name}_sigma"] = player.sigma
        return figures

    def figures(self) -> dict[str, float]:
        counters, split = self._ledger.counters, self._stopwatch.seconds
        figures = self.ratings() | {tag: fmean(values) for tag, values in self._statistics.items()}
        for player, met in self._met.items():
            figures |= {f"opponents/{player}/{group}": n / met.total() for group, n in met.items()}
        figures |= {f"time/{name}": split[name] / sum(split.values()) for name in ACCOUNTS}
        seconds = max(counters.seconds - self._seconds, 1e-9)
        figures["speed/steps_per_second"] = (counters.steps - self._steps) / seconds
        self._start_period()
        return figures

    def _start_period(self) -> None:
        self._statistics: dict[str, list[float]] = defaultdict(list)
        self._met: dict[str, Counter[str]] = defaultdict(Counter)
        self._steps, self._seconds = self._ledger.counters.steps, self._ledger.counters.seconds
        self._stopwatch.seconds.clear()
