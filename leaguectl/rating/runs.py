"""Which of two groups of training runs is better, with the seed as the unit of chance."""

import math
from collections.abc import Sequence

import numpy as np

from leaguectl.rating.intervals import Interval


def crossed_interval(results: np.ndarray, game_error: float) -> Interval | None:
    """For the mean of `results` [runs of one group, runs of the other], had the seeds been others.

    Each group's runs vary as their means do. That holds the noise of the games too, but a few
    runs may agree by luck, so the error is never taken to be under `game_error`.
    """
    return _welch(float(results.mean()), [results.mean(axis=1), results.mean(axis=0)], game_error)


def difference_interval(first: Sequence[float], second: Sequence[float]) -> Interval | None:
    """For the difference in the two groups' means."""
    return _welch(float(np.mean(first) - np.mean(second)), [np.array(first), np.array(second)], 0)


def _welch(centre: float, samples: list[np.ndarray], least_error: float) -> Interval | None:
    """Welch's (1947) 95% interval. None unless each sample has two runs."""
    from scipy.special import stdtrit

    if min(map(len, samples)) < 2:
        return None
    parts = np.array([sample.var(ddof=1) / len(sample) for sample in samples]) + 1e-30
    freedom = parts.sum() ** 2 / (parts**2 / [len(sample) - 1 for sample in samples]).sum()
    half = float(stdtrit(freedom, 0.975)) * max(math.sqrt(parts.sum()), least_error)
    return centre - half, centre + half
