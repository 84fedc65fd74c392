"""How jobs are cut up, and in which order they may be learned from. No Ray, and no clock."""

import math
from collections.abc import Sequence

from leaguectl.config.settings import RaySettings


def staleness_bound(settings: RaySettings) -> int:
    return settings.staleness if settings.mode == "async" else 0


def shards_per_job(settings: RaySettings) -> int:
    """Enough that every actor has work, with one of the jobs under way left for the learner."""
    return math.ceil(settings.actors / max(1, staleness_bound(settings)))


def may_overtake(others: Sequence[int], version: int, bound: int) -> bool:
    """Whether an update may come before those for unrolls that versions `others` are playing.

    It may if, taken oldest first after it, each of them would still be at most `bound` updates
    behind the learner, which is now at `version`. With at most `bound` + 1 jobs under way, the
    oldest always may: so nothing is ever dropped for its age, and nothing waits for ever.
    """
    return all(version + place - played <= bound for place, played in enumerate(sorted(others), 1))
