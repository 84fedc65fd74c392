"""The advantage of the first move or the home ground: what results say of it, and what it does."""

import math

import numpy as np

from leaguectl.rating.counts import PairCounts, all_but_leaders, connected_groups
from leaguectl.rating.laplacian import Laplacian
from leaguectl.rating.online import Scale
from leaguectl.rating.probit import chances


def seated_chances(
    counts: PairCounts, mu: np.ndarray, scale: Scale, advantage: float
) -> tuple[np.ndarray, np.ndarray]:
    """P(win) and P(loss) of each pair's `first`, [2, pairs], twice.

    First on the sides that the pair really had, then had they taken turns.
    """
    lead = mu[counts.first] - mu[counts.second]
    if not advantage:
        both = np.array(chances(lead, scale))
        return both, both
    sides = {sign * side for side, _ in counts.seatings for sign in (1, -1)}
    on = {side: np.array(chances(lead + side * advantage, scale)) for side in sides}
    played, even = np.zeros((2, 2, len(lead)))
    for side, table in counts.seatings:
        share = table.sum(axis=0) / counts.games
        played += share * on[side]
        even += share * (on[side] + on[-side]) / 2
    return played, even


def is_identifiable(counts: PairCounts) -> bool:
    """Whether the schedule tells an advantage from skill. It does not if A is always at home to B.

    The test is how much of the games' sides is left after regressing them on who played.
    """
    assert counts.by_side is not None
    as_first, _, as_second = counts.by_side.sum(axis=1)
    group = connected_groups(counts.players, counts.first, counts.second)
    laplacian = Laplacian(counts.first, counts.second, counts.games, all_but_leaders(group))
    surplus, games = laplacian.divergence(as_first - as_second), (as_first + as_second).sum()
    return bool(games - surplus @ laplacian.solve(surplus, 1e-6) > 0.5 + 1e-9 * games)


def side_evidence(counts: PairCounts) -> float:
    """How much better players did on the first side than on the second, in standard errors.

    Mantel's (1963) test, with each pair as a stratum. It compares only games of the same two
    players, so neither skill nor a cycle can pass for an advantage.
    """
    assert counts.by_side is not None
    here, there = counts.by_side[0], counts.by_side[2]
    kept = (here.sum(axis=0) >= 1) & (there.sum(axis=0) >= 1)
    here, (wins, draws, losses) = here[:, kept], (here + there)[:, kept]
    games, games_here = wins + draws + losses, here.sum(axis=0)
    mean = (wins - losses) / games
    excess = here[0] - here[2] - games_here * mean
    variance = games_here * (games - games_here) / (games - 1) * ((wins + losses) / games - mean**2)
    return float(excess.sum()) / math.sqrt(max(variance.sum(), 1e-9))
