"""95% intervals for the results of a match or of groups of training runs, and what they decide."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Z95 = 1.959964

Interval = tuple[float, float]
Verdict = Literal["better", "worse", "not yet decidable"]


def score_interval(
    wins: float, draws: float, losses: float, effective_count: float | None = None
) -> Interval:
    """For (wins + draws / 2) / games, as if from `effective_count` games if that is given.

    Agresti and Coull's (1998) form of Wilson's interval, extended to draws: add z^2 / 2 wins and
    as many losses, then take the normal interval. Draws narrow it, but never to nothing.
    """
    games = wins + draws + losses
    kept = 1.0 if effective_count is None or not games else min(effective_count / games, 1.0)
    count = kept * games + Z95**2
    score = (kept * (wins + draws / 2) + Z95**2 / 2) / count
    half = Z95 * math.sqrt((score * (1 - score) - kept * draws / count / 4) / count)
    return max(score - half, 0.0), min(score + half, 1.0)


def mean_score_interval(scores: np.ndarray, effective_count: float | None = None) -> Interval:
    """The same for any scores in [0, 1], taken as the wins and draws with their mean and spread."""
    draws = float(4 * scores @ (1 - scores))
    wins = float(scores.sum()) - draws / 2
    return score_interval(wins, draws, len(scores) - wins - draws, effective_count)


def mean_interval(values: ArrayLike, effective_count: float | None = None) -> Interval | None:
    """Student's interval for the mean of `values`, as if from `effective_count` of them.

    None where the sample says nothing about the spread: under two values, or all of them equal.
    """
    from scipy.special import stdtrit

    sample = np.asarray(values, np.float64)
    count = sample.size if effective_count is None else min(effective_count, sample.size)
    if count < 2 or sample.min() == sample.max():
        return None
    half = stdtrit(count - 1, 0.975) * sample.std() / math.sqrt(count - 1)
    return float(sample.mean() - half), float(sample.mean() + half)


def design_effect(results: np.ndarray) -> float:
    """By what factor games that share an opening, 2i and 2i + 1, are worth less than others.

    It is 1 plus their correlation, where that is clearly above 0 (Kish 1965). Mostly it is below,
    since an opening that favours one side helps each player once.
    """
    if len(results) < 4 or not results.var():
        return 1.0
    effect = 2 * results.reshape(-1, 2).mean(axis=1).var() / results.var()
    return float(effect) if effect - 1 > Z95 / math.sqrt(len(results) / 2) else 1.0


def effective_games(games_by_seat: Sequence[int], distinct_by_seat: Sequence[int]) -> int:
    """How many independent games a match is worth, given its distinct episodes in each seating.

    Where a seating's episodes are all the same, nothing in it is random: it is one game, replayed.
    Where they differ at all, repeats are independent draws that happen to coincide, as they must
    in a matrix game, and their frequencies are the evidence: every game counts.
    """
    seatings = zip(games_by_seat, distinct_by_seat, strict=True)
    return sum(games if distinct > 1 else distinct for games, distinct in seatings)


def verdict(interval: Interval | None, even: float) -> Verdict:
    """Where the interval lies from `even`: 0.5 for a score, 0 for a margin."""
    if interval is None or interval[0] <= even <= interval[1]:
        return "not yet decidable"
    return "better" if interval[0] > even else "worse"


def stakes_vary(margins: np.ndarray, leads: np.ndarray) -> bool:
    """Whether some wins are worth more than others, as in poker.

    Both arrays have a sum for each of some sets of games: of the margins, and of wins less losses.
    With one stake for all games, the first is a multiple of the second.
    """
    stake = margins @ leads / max(leads @ leads, 1e-9)
    return bool(np.linalg.norm(margins - stake * leads) > 1e-4 * np.linalg.norm(margins))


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
