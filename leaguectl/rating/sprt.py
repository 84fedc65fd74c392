"""A sequential test of whether one player is stronger: Wald's (1945), in its generalised form.

The unit is a pair of games, one from each side, and a pair's score x lies in [0, 1]. For each
hypothesis the likelihood is that of the likeliest distribution of x with its mean score s, which is

    p(x) = f(x) / (1 + t (x - s))

for the observed frequencies f and the one t that makes it sum to 1 (Owen 1988; Van den Bergh's
GSPRT). So nothing is assumed about draws, or about how a pair's two games depend on each other.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

ERROR_RATE = 0.05
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_PRIOR = 1e-3
"""Pairs added at each end of the scale, so that every mean score is possible."""


@dataclass(frozen=True)
class Sprt:
    elo0: float
    elo1: float
    pairs: int
    llr: float
    """The log of the likelihood ratio of `elo1` to `elo0`. The test ends beyond `bound`."""
    bound: float
    accepted: Literal["elo0", "elo1"] | None


def sprt(pair_scores: Mapping[float, int], elo0: float, elo1: float) -> Sprt:
    """`pair_scores` has the number of pairs with each score."""
    scores = np.array([0.0, 1.0, *pair_scores])
    counts = np.array([_PRIOR, _PRIOR, *pair_scores.values()])
    low, high = (_log_likelihood(scores, counts, expected_score(elo)) for elo in (elo0, elo1))
    accepted: Literal["elo0", "elo1"] | None = None
    if abs(high - low) >= BOUND:
        accepted = "elo1" if high > low else "elo0"
    return Sprt(elo0, elo1, sum(pair_scores.values()), high - low, BOUND, accepted)


def expected_score(elo: float) -> float:
    return 1 / (1 + 10 ** (-elo / 400))


def _log_likelihood(scores: np.ndarray, counts: np.ndarray, mean: float) -> float:
    """Up to a term that does not depend on `mean`."""
    from scipy.optimize import brentq

    gaps, inside = scores - mean, 1 - 1e-13
    t = brentq(lambda t: counts @ (gaps / (1 + t * gaps)), inside / (mean - 1), inside / mean)
    return -float(counts @ np.log1p(t * gaps))
