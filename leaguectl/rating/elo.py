"""Elo as engine testers count it: a draw is half a win, and a score s is 400 log10(s / (1 - s))."""

import math

import numpy as np

from leaguectl.rating.counts import PairCounts, all_but_leaders, connected_groups
from leaguectl.rating.laplacian import Laplacian
from leaguectl.rating.online import Scale
from leaguectl.rating.probit import chances
from leaguectl.rating.sides import seated_chances

ELO_PER_LOGIT = 400 / math.log(10)
_SUREST = 1 - 1e-9
_MAX_STEPS = 100
_LONGEST_STEP = 4.0
"""In a gap's logit. Far in a tail, Newton's step is astronomical."""


def log_odds(win: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """log(s / (1 - s)) for the score s of these chances. It is finite even for a sure win."""
    return 2 * np.arctanh(np.clip(win - loss, -_SUREST, _SUREST))


def typical_lead(counts: PairCounts, mu: np.ndarray, scale: Scale) -> float | None:
    """The root mean square of the leads in mu, over the games that were in doubt."""
    lead = mu[counts.first] - mu[counts.second]
    win, loss = chances(lead, scale)
    doubt = counts.games * (1 - (win - loss) ** 2)
    return math.sqrt(doubt @ lead**2 / doubt.sum()) if doubt.any() else None


def fit_elo(counts: PairCounts, mu: np.ndarray, scale: Scale, advantage: float = 0.0) -> np.ndarray:
    """The ratings [players] at which each player's expected score is its real one.

    That is Bradley and Terry's (1952) model, by maximum likelihood, with each group's mean at 0.
    The probit fit, `mu`, stands in for results that would put players infinitely far apart. It
    also corrects for the `advantage`, in pairs that did not take turns on the sides.
    """
    played, even = seated_chances(counts, mu, scale, advantage)
    observed = (counts.wins - counts.losses) / counts.games
    predicted = np.clip(played[0] - played[1], -_SUREST, _SUREST)
    score = (1 + np.where(_unbounded(counts), predicted, observed)) / 2
    group = connected_groups(counts.players, counts.first, counts.second)
    offset = log_odds(*played) - log_odds(*even)
    strength = _maximise(counts, score, offset, all_but_leaders(group))
    return ELO_PER_LOGIT * (strength - (np.bincount(group, strength) / np.bincount(group))[group])


def _unbounded(counts: PairCounts) -> np.ndarray:
    """The pairs whose loser has no chain of wins and draws that leads back to the winner."""
    scored, conceded = counts.wins + counts.draws > 0, counts.losses + counts.draws > 0
    a, b = counts.first, counts.second
    tails, heads = np.r_[a[scored], b[conceded]], np.r_[b[scored], a[conceded]]
    component = connected_groups(counts.players, tails, heads, directed=True)
    return component[a] != component[b]


def _maximise(
    counts: PairCounts, score: np.ndarray, offset: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """Logistic regression of `score` on the gaps, by Newton's method with backtracking."""
    games = counts.games

    def at(strength: np.ndarray) -> tuple[float, np.ndarray]:
        gap = strength[counts.first] - strength[counts.second] + offset
        log_expected = -np.logaddexp(0, -gap)
        return games @ (log_expected - (1 - score) * gap), np.exp(log_expected)

    strength = np.zeros(counts.players)
    value, expected = at(strength)
    for _ in range(_MAX_STEPS):
        information = games * expected * (1 - expected)
        information += 1e-9 + 1e-13 * information.max()
        laplacian = Laplacian(counts.first, counts.second, information, free)
        slope = laplacian.divergence(games * (score - expected))
        step = laplacian.solve(slope)
        longest = np.abs(step[counts.first] - step[counts.second]).max()
        step *= _LONGEST_STEP / max(longest, _LONGEST_STEP)
        if (promise := step @ slope) < 1e-5:
            return strength + step
        for length in 0.5 ** np.arange(30):
            trial, expected = at(strength + length * step)
            if trial >= value + 0.1 * length * promise:
                break
        else:
            break
        strength, value = strength + length * step, trial
    return strength
