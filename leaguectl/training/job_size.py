"""Sizes the jobs that `record`, `distill` and `exploit` play outside a league's schedule."""

import math

from leaguectl.config.settings import Budget
from leaguectl.core.records import Outcomes
from leaguectl.league.state import Counters

_SLICES = 16


class JobSizer:
    """Sizes jobs to about `steps` moves by their player, in whole `unit`s of episodes.

    The first job is one unit, since nothing is known yet about the length of an episode.
    """

    def __init__(self, steps: float, unit: int = 2) -> None:
        self._steps, self._unit = steps, unit
        self._moves = self._episodes = 0

    def episodes(self, most_steps: float = math.inf) -> int:
        wanted = min(self._steps, most_steps) * self._episodes / max(self._moves, self._episodes, 1)
        return self._unit * max(1, math.ceil(wanted / self._unit))

    def note(self, outcomes: Outcomes) -> None:
        self._moves += outcomes.steps or 0
        self._episodes += len(outcomes.returns)


def next_slice(budget: Budget, used: Counters) -> float:
    """The most steps for the next job, so that a slow game or bot does not overrun a budget."""
    if budget.time and used.seconds:
        return used.steps / used.seconds * budget.time / _SLICES
    return budget.steps - used.steps if budget.steps else math.inf
