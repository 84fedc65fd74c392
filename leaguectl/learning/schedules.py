"""The learner's weights in force, from its settings and its progress through their schedules."""

import math
from dataclasses import dataclass

from leaguectl.config.settings import LearnerSettings

_MOST_DAMPING = 4


@dataclass(frozen=True)
class Tuning:
    """The weights in force for one update."""

    learning_rate: float
    entropy: float
    barrier: float
    magnet: float
    teacher: float
    trace: float


def tune(settings: LearnerSettings, progress: float, staleness: int = 0) -> Tuning:
    """With n moves a seat in an episode, one move matters less, and its effects reach further:
    the regularisers are divided by sqrt(n), and the default trace is 1 - 1/sqrt(n).

    Answering an opponent that is out of date feeds cycles, which V-trace does not correct. The
    magnet damps them, so it grows with `staleness`.
    """
    damping = min(1 + staleness, _MOST_DAMPING) if settings.average else 0
    length = math.sqrt(settings.moves or 1)
    trace = min(max(1 - 1 / length, 0.5), 0.95) if settings.trace is None else settings.trace
    start, end = settings.entropy
    entropy = (end + (start - end) * (1 - progress) ** 3) / length  # Mostly near its end value.
    return Tuning(
        learning_rate=linear(settings.learning_rate, progress),
        entropy=entropy,
        barrier=settings.barrier * entropy,
        magnet=damping * linear(settings.magnet, progress) / length,
        teacher=linear(settings.teacher_weight, progress),
        trace=trace,
    )


def linear(schedule: tuple[float, float], progress: float) -> float:
    return schedule[0] + (schedule[1] - schedule[0]) * progress
