"""The most probable skills given all counts, in the units of `probit`.

The prior is on the gaps between players who met, not on skills. A prior on skills pulls every
player towards its mean, and on a long ladder those pulls add up to many sigmas at the top.

    log prior = -1/2 sum over pairs of (h / 2 + share / WIDE^2) gap^2

`h` is the pair's leverage, which makes that term Firth's (1993) correction for a probit: it undoes
the outward bias of maximum likelihood and keeps 100-0 finite, while a pair too far apart to be
informative pulls on nothing. `share` is the pair's part of its group's games: one faint
observation in all, which keeps whole clusters at a finite distance.
"""

from dataclasses import dataclass, replace

import numpy as np

from leaguectl.rating.counts import PairCounts, degree
from leaguectl.rating.laplacian import Laplacian
from leaguectl.rating.probit import Likelihood, likelihood

WIDE = 10.0
_MAX_STEPS = 100
_PRIOR_GAME = np.array([[0.45], [0.1], [0.45]])  # Between equals; keeps the margin off 0 and inf.


@dataclass(frozen=True, eq=False)
class Point:
    """Skills [players] and a draw margin, with the log-posterior around them."""

    skill: np.ndarray
    margin: float
    density: Likelihood


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is fitted: the `free` players [players], and the draw margin if `fit_margin`."""

    counts: PairCounts
    group: np.ndarray
    free: np.ndarray
    fit_margin: bool

    def mode(self, skill: np.ndarray, margin: float) -> Point:
        """Climbs from a start: roughly, to learn the leverages, then with the whole prior."""
        games, pair_group = self.counts.games, self.group[self.counts.first]
        share = games / np.bincount(pair_group, games)[pair_group]
        faint = np.maximum(share, 1e-6) / WIDE**2
        rough = self._climb(skill, margin, faint, tolerance=0.1 + 1e-3 * self.free.sum())
        information = np.maximum(rough.density.gap_curvature - faint, 1e-9 * faint)
        precision = faint + leverage(self.counts, information, self.group, ~self.free) / 2
        return self._climb(rough.skill, rough.margin, precision, tolerance=1e-5)

    def laplacian(self, point: Point) -> Laplacian:
        """The precision of the skills, were the margin known."""
        weight = point.density.gap_curvature
        return Laplacian(self.counts.first, self.counts.second, weight, self.free)

    def margin_response(self, point: Point, laplacian: Laplacian) -> tuple[np.ndarray, float]:
        """How the best skills move per unit of margin, and the margin's variance (by Schur)."""
        if not self.fit_margin:
            return np.zeros(len(point.skill)), 0.0
        coupling = laplacian.divergence(point.density.cross_curvature)
        response, curvature = -laplacian.solve(coupling), point.density.margin_curvature
        return response, 1 / max(curvature + coupling @ response, 1e-9 * curvature)

    def _climb(
        self, skill: np.ndarray, margin: float, precision: np.ndarray, tolerance: float
    ) -> Point:
        """Newton's method with backtracking, until a step promises less than `tolerance`."""
        point = self._at(skill, margin, precision)
        for _ in range(_MAX_STEPS):
            step, margin_step, promise = self._newton_step(point)
            length = min(1.0, -0.9 * point.margin / margin_step) if margin_step < 0 else 1.0
            for _ in range(30):
                skill, margin = point.skill + length * step, point.margin + length * margin_step
                trial = self._at(skill, margin, precision)
                if trial.density.value >= point.density.value + 0.1 * length * promise:
                    break
                length /= 2
            else:
                break
            point = trial
            if promise < tolerance:
                break
        return point

    def _newton_step(self, point: Point) -> tuple[np.ndarray, float, float]:
        laplacian = self.laplacian(point)
        slope = laplacian.divergence(point.density.gap_slope)
        response, variance = self.margin_response(point, laplacian)
        margin_step = variance * (point.density.margin_slope + response @ slope)
        step = laplacian.solve(slope) + margin_step * response
        return step, margin_step, step @ slope + margin_step * point.density.margin_slope

    def _at(self, skill: np.ndarray, margin: float, precision: np.ndarray) -> Point:
        counts = self.counts
        gap = skill[counts.first] - skill[counts.second]
        data = likelihood(gap, margin, counts.wins, counts.draws, counts.losses)
        prior = likelihood(np.zeros(1), margin, *_PRIOR_GAME)
        density = replace(
            data,
            value=data.value + prior.value - precision @ gap**2 / 2,
            gap_slope=data.gap_slope - precision * gap,
            gap_curvature=data.gap_curvature + precision,
            margin_slope=data.margin_slope + prior.margin_slope,
            margin_curvature=data.margin_curvature + prior.margin_curvature,
        )
        return Point(skill, margin, density)


def leverage(
    counts: PairCounts, information: np.ndarray, group: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """How far each pair's own games decide its fitted gap, from 0 to 1, [pairs].

    Exactly, it is information times effective resistance. The resistance is taken to be
    1 / I_first + 1 / I_second - 1 / I_group, where I sums information: exact for a star or an even
    triangle, and close on any well-mixed schedule. A group's `held` players act as one.
    """
    total = degree(counts.players, counts.first, counts.second, information)
    total = np.where(held, np.bincount(group, total * held)[group], total)
    pair_group = group[counts.first]
    in_group = np.bincount(pair_group, information)[pair_group]
    resistance = 1 / total[counts.first] + 1 / total[counts.second] - 1 / in_group
    return np.clip(information * resistance, 0, 1)
