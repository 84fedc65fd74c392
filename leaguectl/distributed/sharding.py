"""How jobs are cut up, and in which order they may be learned from. No Ray, and no clock."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leaguectl.config.settings import RaySettings
from leaguectl.core.records import Job, Match


def staleness_bound(settings: RaySettings) -> int:
    return settings.staleness if settings.mode == "async" else 0


def shards_per_job(settings: RaySettings) -> int:
    """Enough that every actor has work, with one of the jobs under way left for the learner."""
    return math.ceil(settings.actors / max(1, staleness_bound(settings)))


def split(job: Job, parts: int) -> list[Job]:
    """Up to `parts` runs of the job's episodes, in order, with every episode on its own side.

    The first has the job's seed, so that one actor plays what a local run would.
    """
    unit = 2 if job.side is None else 1
    units = math.ceil(job.episodes / unit)
    parts = min(parts, units)
    shards = []
    for part in range(parts):
        start, end = (unit * (units * i // parts) for i in (part, part + 1))
        counts = ((name, min(end, span.stop) - max(start, span.start)) for name, span in job.spans)
        matches = tuple(Match(name, count) for name, count in counts if count > 0)
        seed = int(np.random.default_rng([job.seed, 2, part]).integers(2**63)) if part else job.seed
        lone = (job.seed if job.lone is None else job.lone) + start // unit
        shards.append(replace(job, matches=matches, seed=seed, lone=lone))
    return shards


def may_overtake(others: Sequence[int], version: int, bound: int) -> bool:
    """Whether an update may come before those for unrolls that versions `others` are playing.

    It may if, taken oldest first after it, each of them would still be at most `bound` updates
    behind the learner, which is now at `version`. With at most `bound` + 1 jobs under way, the
    oldest always may: so nothing is ever dropped for its age, and nothing waits for ever.
    """
    return all(version + place - played <= bound for place, played in enumerate(sorted(others), 1))
