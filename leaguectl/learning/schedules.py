"""How the learner's settings follow the budget and the game, so that one default suits many."""

import math
from dataclasses import dataclass

import numpy as np

from leaguectl.config.settings import LearnerSettings
from leaguectl.policies.distinct import distinct_rows
from leaguectl.rollout.trajectory import Trajectory

_FEW_VISITS = 2
_MOST_DAMPING = 4
_AVERAGED_PART = 1 / 15


@dataclass(frozen=True)
class Tuning:
    """The weights in force for one update."""

    entropy: float
    magnet: float
    teacher: float
    trace: float


def tune(settings: LearnerSettings, data: Trajectory, progress: float, staleness: int) -> Tuning:
    """With n moves a seat in an episode, one move matters less, and its effects reach further:
    the regularisers are divided by sqrt(n), and the default trace is 1 - 1/sqrt(n).

    Answering an opponent that is out of date feeds cycles, which V-trace does not correct. The
    magnet damps them, so it grows with `staleness`.
    """
    damping = min(1 + staleness, _MOST_DAMPING) if settings.average else 0
    length = math.sqrt(len(data) / (len(data) - np.count_nonzero(data.next_row >= 0)))
    trace = min(max(1 - 1 / length, 0.5), 0.95) if settings.trace is None else settings.trace
    return Tuning(
        entropy=_entropy(settings.entropy, data, progress) / length,
        magnet=damping * linear(settings.magnet, progress) / length,
        teacher=linear(settings.teacher_weight, progress),
        trace=trace,
    )


def linear(schedule: tuple[float, float], progress: float) -> float:
    return schedule[0] + (schedule[1] - schedule[0]) * progress


def averaging_rate(kept: float, updates: int) -> float:
    """The step of the EMA, so that it spans the last 1/15 of the updates, or 1 / (1 - kept)."""
    return max(1 - kept, min(1.0, 1 / (_AVERAGED_PART * updates)))


def _entropy(schedule: tuple[float, float], data: Trajectory, progress: float) -> float:
    """Falls along a parabola, so that much of the budget is spent near the end value.

    Entropy keeps noise from killing off actions and self-play from narrowing to a few lines, and
    pays with a bias. Where a batch visits each observation many times there is less noise, by the
    square root, and the end is that much lower.
    """
    start, end = schedule
    if end < start:
        visits = len(data) / len(distinct_rows(data.inputs, np.arange(len(data)))[0])
        end *= min(1.0, math.sqrt(_FEW_VISITS / visits))
    return end + (start - end) * (1 - progress) ** 2
