"""How much of a budget is spent, how far the schedules have come, and how large a job may be."""

import math

from leaguectl.config.settings import Budget
from leaguectl.core.records import Outcomes
from leaguectl.league.state import Counters

_COOLING = 0.15
"""The last share of a budget, over which the schedules go straight to their ends."""
_WARM_STEPS = 500_000
_SLICES = 16


def spent(budget: Budget, counters: Counters) -> float:
    """The share that is used up of the budget's nearest limit, from 0 to 1."""
    pairs = (
        (counters.iterations, budget.iterations),
        (counters.steps, budget.steps),
        (counters.seconds, budget.time),
    )
    return min(1.0, max((used / limit for used, limit in pairs if limit), default=0.0))


def progress(budget: Budget, counters: Counters) -> float:
    """The schedules' position, from 0 to 1.

    What is left of the way falls as 1 / sqrt(steps), whatever the budget. Only the end of a budget
    cools it to 0, so an extended run goes on much as if it had never stopped.
    """
    cooling = min(1.0, (1 - spent(budget, counters)) / _COOLING)
    return 1 - cooling / math.sqrt(1 + counters.steps / _WARM_STEPS)


def steps_left(budget: Budget, counters: Counters) -> float:
    return budget.steps - counters.steps if budget.steps else math.inf


class JobSizer:
    """Sizes jobs to about `steps` moves by their player, in whole `unit`s of episodes.

    It serves `record`, `distill` and `exploit`, which play outside a league's schedule. The first
    job is one unit, since nothing is known yet about the length of an episode.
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
    if not budget.time:
        return steps_left(budget, used)
    return used.steps / used.seconds * budget.time / _SLICES if used.seconds else used.steps
