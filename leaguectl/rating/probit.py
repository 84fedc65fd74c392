"""TrueSkill's model of one game, on arrays.

Gaps in skill and the draw margin are in units of sqrt(2) beta, the noise of one game, so that

    P(win) = Phi(gap - margin)      P(loss) = Phi(-gap - margin)      P(draw) = the rest.
"""

import math
from dataclasses import dataclass

import numpy as np

from leaguectl.rating.online import Scale

_LOG_SQRT_2PI = math.log(2 * math.pi) / 2


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A log-likelihood, its slopes and its curvatures (second derivatives, negated).

    Arrays hold one entry for each pair's gap.
    """

    value: float
    gap_slope: np.ndarray
    margin_slope: float
    gap_curvature: np.ndarray
    cross_curvature: np.ndarray
    margin_curvature: float


def unit(scale: Scale) -> float:
    """The gap in mu that is one unit here."""
    return math.sqrt(2) * scale.beta


def chances(lead: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """P(win) and P(loss) of a player whose mu is `lead` above the opponent's."""
    from scipy.special import log_ndtr

    gap, margin = lead / unit(scale), scale.draw_margin / unit(scale)
    return np.exp(log_ndtr(gap - margin)), np.exp(log_ndtr(-gap - margin))


def likelihood(
    gap: np.ndarray, margin: float, wins: np.ndarray, draws: np.ndarray, losses: np.ndarray
) -> Likelihood:
    """Of the counts [pairs]. It is concave in gaps and margin together (Pratt 1981)."""
    from scipy.special import log_ndtr

    value = margin_slope = margin_curvature = 0.0
    slope, curvature, cross = np.zeros((3, len(gap)))
    for sign, counts in (1, wins), (-1, losses):
        at = np.flatnonzero(counts)
        games, x = counts[at], sign * gap[at] - margin
        log_chance = log_ndtr(x)
        hazard = np.exp(_log_pdf(x) - log_chance)
        bend = games * np.clip(hazard * (hazard + x), 0, 1)
        value += games @ log_chance
        slope[at] += sign * games * hazard
        margin_slope -= games @ hazard
        curvature[at] += bend
        cross[at] -= sign * bend
        margin_curvature += bend.sum()

    # A draw is even in the gap; on the negative side its chance does not cancel to zero.
    at = np.flatnonzero(draws)
    games, sign = draws[at], np.sign(gap[at])
    upper, lower = margin - abs(gap[at]), -margin - abs(gap[at])
    log_upper = log_ndtr(upper)
    log_chance = log_upper + np.log(-np.expm1(log_ndtr(lower) - log_upper))
    a, b = np.exp(_log_pdf(upper) - log_chance), np.exp(_log_pdf(lower) - log_chance)
    value += games @ log_chance
    slope[at] += sign * games * (b - a)
    margin_slope += games @ (a + b)
    curvature[at] += games * np.clip((a - b) ** 2 + upper * a - lower * b, 0, 1)
    cross[at] -= sign * games * (a * a - b * b + upper * a + lower * b)
    margin_curvature += games @ ((a + b) ** 2 + upper * a - lower * b)
    return Likelihood(value, slope, margin_slope, curvature, cross, margin_curvature)


def _log_pdf(x: np.ndarray) -> np.ndarray:
    return -x * x / 2 - _LOG_SQRT_2PI
