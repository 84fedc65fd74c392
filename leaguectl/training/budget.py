"""How much of the budget is spent, and how far the schedules have come."""

from leaguectl.config.settings import Budget
from leaguectl.league.state import Counters


def spent(budget: Budget, counters: Counters) -> float:
    """The share that is used up of the budget's nearest limit, from 0 to 1."""
    pairs = (
        (counters.iterations, budget.iterations),
        (counters.steps, budget.steps),
        (counters.seconds, budget.time),
    )
    return min(1.0, max((used / limit for used, limit in pairs if limit), default=0.0))


def progress(budget: Budget, counters: Counters) -> float:
    """The schedules' position, from 0 to 1: `spent`, unless the budget has changed.

    After a change it moves smoothly from its old value to `spent`, over the first half of what
    remains. That way an extended run gets back a useful learning rate without a jump.
    """
    now, (start, lead) = spent(budget, counters), counters.bend
    glide = min(1.0, 2 * (now - start) / (1 - start)) if start < 1 else 1.0
    return min(1.0, max(0.0, now + lead * (1 - glide**2 * (3 - 2 * glide))))


def change_budget(old: Budget, new: Budget, counters: Counters) -> None:
    if new != old:
        start = spent(new, counters)
        counters.bend = (start, progress(old, counters) - start)
