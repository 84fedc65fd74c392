"""The most probable skills given all counts, in the units of `probit`.

The prior is on the gaps between players who met, not on skills. A prior on skills pulls every
player towards its mean, and on a long ladder those pulls add up to many sigmas at the top.

    log prior = -1/2 sum over pairs of (h / 2 + share / WIDE^2) gap^2

`h` is the pair's leverage, which makes that term Firth's (1993) correction for a probit: it undoes
the outward bias of maximum likelihood and keeps 100-0 finite, while a pair too far apart to be
informative pulls on nothing. `share` is the pair's part of its group's games: one faint
observation in all, which keeps whole clusters at a finite distance.

Two parameters are shared by all games: the draw margin, and the advantage of the side that moves
first, which is added to that player's skill and has a standard normal prior.
"""

from dataclasses import dataclass

import numpy as np

from leaguectl.rating.counts import PairCounts, degree
from leaguectl.rating.laplacian import Laplacian
from leaguectl.rating.probit import likelihood

WIDE = 10.0
_MAX_STEPS = 100
_PRIOR_GAME = np.array([[0.45], [0.1], [0.45]])  # Between equals; keeps the margin off 0 and inf.


@dataclass(frozen=True, eq=False)
class Point:
    """Skills [players] and the shared (margin, advantage), with the log-posterior around them.

    Curvatures are second derivatives, negated.
    """

    skill: np.ndarray
    shared: np.ndarray
    value: float
    gap_slope: np.ndarray
    """[pairs]"""
    gap_curvature: np.ndarray
    """[pairs]"""
    shared_slope: np.ndarray
    """[2]"""
    shared_curvature: np.ndarray
    """[2, 2]"""
    cross_curvature: np.ndarray
    """[2, pairs]"""


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is fitted: the `free` players [players], and the draw margin if `fit_margin`.

    With the margin, the advantage is fitted too, if the counts are split by side.
    """

    counts: PairCounts
    group: np.ndarray
    free: np.ndarray
    fit_margin: bool

    def mode(self, skill: np.ndarray, margin: float) -> Point:
        """Climbs from a start: roughly, to learn the leverages, then with the whole prior."""
        games, pair_group = self.counts.games, self.group[self.counts.first]
        share = games / np.bincount(pair_group, games)[pair_group]
        faint = np.maximum(share, 1e-6) / WIDE**2
        shared = np.array([margin, 0.0])
        rough = self._climb(skill, shared, faint, tolerance=0.1 + 1e-3 * self.free.sum())
        information = np.maximum(rough.gap_curvature - faint, 1e-9 * faint)
        precision = faint + leverage(self.counts, information, self.group, ~self.free) / 2
        return self._climb(rough.skill, rough.shared, precision, tolerance=1e-5)

    def laplacian(self, point: Point) -> Laplacian:
        """The precision of the skills, were the shared parameters known."""
        return Laplacian(self.counts.first, self.counts.second, point.gap_curvature, self.free)

    def shared_response(self, point: Point, laplacian: Laplacian) -> tuple[np.ndarray, np.ndarray]:
        """How the best skills move per unit of each shared parameter, [2, players], and F [2, k].

        F F^T is the covariance of the shared parameters (by Schur), of which k are fitted.
        """
        fitted = self.fit_margin * (1 if self.counts.by_side is None else 2)
        coupling, response = np.zeros((2, 2, len(point.skill)))
        for k in range(fitted):
            coupling[k] = laplacian.divergence(point.cross_curvature[k])
            response[k] = -laplacian.solve(coupling[k])
        curvature = point.shared_curvature[:fitted, :fitted]
        values, vectors = np.linalg.eigh(curvature + coupling[:fitted] @ response[:fitted].T)
        factor = np.zeros((2, fitted))
        factor[:fitted] = vectors / np.sqrt(np.maximum(values, 1e-9 * curvature.trace()))
        return response, factor

    def _climb(
        self, skill: np.ndarray, shared: np.ndarray, precision: np.ndarray, tolerance: float
    ) -> Point:
        """Newton's method with backtracking, until a step promises less than `tolerance`."""
        point = self._at(skill, shared, precision)
        for _ in range(_MAX_STEPS):
            step, shared_step, promise = self._newton_step(point)
            margin, margin_step = point.shared[0], shared_step[0]
            length = min(1.0, -0.9 * margin / margin_step) if margin_step < 0 else 1.0
            for _ in range(30):
                skill, shared = point.skill + length * step, point.shared + length * shared_step
                trial = self._at(skill, shared, precision)
                if trial.value >= point.value + 0.1 * length * promise:
                    break
                length /= 2
            else:
                break
            point = trial
            if promise < tolerance:
                break
        return point

    def _newton_step(self, point: Point) -> tuple[np.ndarray, np.ndarray, float]:
        laplacian = self.laplacian(point)
        slope = laplacian.divergence(point.gap_slope)
        response, factor = self.shared_response(point, laplacian)
        shared_step = factor @ factor.T @ (point.shared_slope + response @ slope)
        step = laplacian.solve(slope) + shared_step @ response
        return step, shared_step, step @ slope + shared_step @ point.shared_slope

    def _at(self, skill: np.ndarray, shared: np.ndarray, precision: np.ndarray) -> Point:
        counts, (margin, advantage) = self.counts, shared
        gap = skill[counts.first] - skill[counts.second]
        prior = likelihood(np.zeros(1), margin, *_PRIOR_GAME)
        value = prior.value - (precision @ gap**2 + advantage**2) / 2
        gap_slope, gap_curvature = -precision * gap, precision.copy()
        slope = np.array([prior.margin_slope, -advantage])
        curvature, cross = np.diag([prior.margin_curvature, 1.0]), np.zeros((2, len(gap)))
        for side, (wins, draws, losses) in counts.seatings:
            data = likelihood(gap + side * advantage, margin, wins, draws, losses)
            value += data.value
            gap_slope += data.gap_slope
            gap_curvature += data.gap_curvature
            slope += data.margin_slope, side * data.gap_slope.sum()
            both, own = side * data.cross_curvature.sum(), side**2 * data.gap_curvature.sum()
            curvature += (data.margin_curvature, both), (both, own)
            cross[0] += data.cross_curvature
            cross[1] += side * data.gap_curvature
        return Point(skill, shared, value, gap_slope, gap_curvature, slope, curvature, cross)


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
