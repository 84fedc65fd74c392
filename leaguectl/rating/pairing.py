"""Which games would teach the fit most."""

import numpy as np

from leaguectl.rating.fit import Fit
from leaguectl.rating.posterior import WIDE
from leaguectl.rating.probit import unit

_NEIGHBOURS = 16
# One game's information about a gap g is close to (2 / pi) exp(-g^2 / (2 * _REACH)).
_REACH = 2.4


def informative_pairs(
    fit: Fit, count: int, games: int, eligible: np.ndarray | None = None
) -> list[tuple[int, int]]:
    """Up to `count` distinct pairs to play `games` games each, most informative first.

    Greedy D-optimal design: a pair whose gap has variance R, and whose games carry information w,
    lowers the fit's entropy by log(1 + w R) / 2. The covariance is updated after each choice, so
    choices do not repeat one lesson. A group without a pin, or a player without games, could be
    anywhere, so those are linked first. `eligible` [players] marks who can play.
    """
    players = np.arange(len(fit.mu)) if eligible is None else np.flatnonzero(eligible)
    players = players[np.argsort(fit.mu[players], kind="stable")]
    if len(players) < 2:
        return []
    skill, factor = fit.mu[players] / unit(fit.scale), fit.factor[players] / unit(fit.scale)
    group, adrift = fit.group[players], WIDE**2 * ~fit.anchored[players]
    own = np.zeros(len(players))
    if not fit.exact:  # A sampled covariance has low rank, and would soon seem explained.
        own, factor = (factor**2).sum(axis=1) / 2, factor / np.sqrt(2)

    strides = _strides(len(players))
    a = np.concatenate([np.arange(len(players) - stride) for stride in strides])
    b = np.concatenate([np.arange(stride, len(players)) for stride in strides])
    squares = np.einsum("ij,ij->i", factor, factor)
    shared = np.concatenate([np.einsum("ij,ij->i", factor[s:], factor[:-s]) for s in strides])
    variance = np.maximum(squares[a] + squares[b] - 2 * shared, 0)
    variance += own[a] + own[b] + (adrift[a] + adrift[b]) * (group[a] != group[b])
    gap = np.maximum(abs(skill[a] - skill[b]) - fit.scale.draw_margin / unit(fit.scale), 0)

    pairs, taken = [], np.zeros(len(a), bool)
    learned = np.zeros((min(count, len(a)), len(players)))
    for turn in range(len(learned)):
        blur = _REACH + variance
        information = games * 2 / np.pi * np.sqrt(_REACH / blur) * np.exp(-(gap**2) / (2 * blur))
        best = np.where(taken, -1, information * variance).argmax()
        i, j, taken[best] = a[best], b[best], True
        pairs.append((int(players[j]), int(players[i])))

        covariance = factor @ (factor[i] - factor[j])
        covariance += adrift[i] * (group == group[i]) - adrift[j] * (group == group[j])
        covariance[[i, j]] += own[i], -own[j]
        covariance -= (learned[:turn, i] - learned[:turn, j]) @ learned[:turn]
        gain = information[best] / (1 + information[best] * variance[best])
        learned[turn] = covariance * np.sqrt(gain)
        variance = np.maximum(variance - (learned[turn, a] - learned[turn, b]) ** 2, 0)
    return pairs


def _strides(players: int) -> list[int]:
    """Distances in rank worth considering: every near one, then ever fewer."""
    far = {2**power for power in range(players.bit_length())}
    return sorted(stride for stride in far | set(range(1, _NEIGHBOURS)) if stride < players)
