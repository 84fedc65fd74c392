"""The maximum-entropy Nash equilibrium of an antisymmetric game."""

from hashlib import sha256

import numpy as np

_TEMPERATURE = 1e-9
_TIE = 1e-7
_FIRST_CANDIDATES = 32
_MAX_STEPS = 100
_BLENDS = np.array([(1, centring) for centring in (1e-3, 0.03, 0.1, 0.2, 0.4, 0.7)])


def nash_mixture(payoff: np.ndarray, candidates: int | None = None) -> np.ndarray:
    """The p [n] of greatest entropy with payoff @ p <= 0, for `payoff` [n, n], row against column.

    This is the mixture of Nash averaging (Balduzzi et al. 2018), and payoff @ p is each player's
    Nash-averaged skill. Only the antisymmetric part of `payoff` counts. Exact copies are solved as
    one player and share its weight: where equilibria are many, entropy would otherwise favour
    whoever was copied, and move the skills of others. Weights are good to about 1e-6.

    Time is cubic in the size of the mixture. With `candidates`, the search ends at that many
    players, and the result is their equilibrium: payoff @ p shows whether anyone else beats it.
    """
    payoff = np.asarray(payoff, np.float64)
    if payoff.ndim != 2 or payoff.shape[0] != payoff.shape[1] or not payoff.size:
        raise ValueError(f"A payoff must be a square matrix, not of shape {payoff.shape}.")
    if not np.isfinite(payoff).all():
        raise ValueError("A payoff must be finite: fill its unplayed cells first.")
    payoff = np.subtract(payoff, payoff.T, order="C")
    payoff /= payoff.max() or 1
    payoff += 0.0  # This gives -0.0 the bytes of 0.0.
    seen: dict[bytes, int] = {}
    original = [seen.setdefault(sha256(row).digest(), i) for i, row in enumerate(payoff)]
    distinct, kind, copies = np.unique(original, return_inverse=True, return_counts=True)
    if len(distinct) < len(payoff):
        payoff = payoff[np.ix_(distinct, distinct)]
    mixture = _double_oracle(payoff, candidates or len(payoff))
    return (mixture / copies)[kind]


def _double_oracle(payoff: np.ndarray, candidates: int) -> np.ndarray:
    """Solves among a growing set until everyone outside it loses (McMahan et al. 2003).

    Whoever loses to one equilibrium has no weight in any, so the answer is that of the whole game.
    """
    players = len(payoff)
    inside, margin = np.zeros(players, bool), payoff.mean(axis=1)
    while True:
        outside = np.flatnonzero(~inside)
        more = max(_FIRST_CANDIDATES, inside.sum()) if inside.sum() < players / 4 else players
        more = min(more, candidates - inside.sum())
        inside[outside[np.argsort(-margin[outside], kind="stable")[:more]]] = True
        mixture = np.zeros(players)
        mixture[inside] = _logit_equilibrium(payoff[np.ix_(inside, inside)])
        margin = payoff @ mixture
        if (margin[~inside] < -_TIE).all() or inside.sum() >= candidates:
            return mixture


def _logit_equilibrium(payoff: np.ndarray) -> np.ndarray:
    """p = softmax(payoff @ p / T) at a tiny temperature T.

    As T falls to 0 this tends to the equilibrium of greatest entropy, and no player beats it by
    more than T log n. It is found by a primal-dual interior-point method, which drives p * slack
    to 0, where slack = level - payoff @ p + T log p, and `level` is what keeps sum(p) = 1.
    """
    n = len(payoff)
    p = np.full(n, 1 / n)
    slack = 2 * (payoff @ p).max() + 1e-3 - payoff @ p
    system = np.block([[-payoff, np.ones((n, 1))], [np.ones((1, n)), np.zeros((1, 1))]])
    for _ in range(_MAX_STEPS):
        if (gap := p @ slack) < 1e-7 * _TEMPERATURE:
            break
        # One factorisation gives the direction that closes the gap and the one that centres.
        drift = _TEMPERATURE * np.log(p) - payoff @ p - slack
        products = np.column_stack([-slack, gap / n / p])
        targets = products - np.outer(drift - drift @ p, [1, 0])
        system[range(n), range(n)] = (slack + _TEMPERATURE) / p
        moves = np.linalg.solve(system, np.vstack([targets, np.zeros(2)]))[:n]
        moves = np.vstack([moves, products - (slack / p)[:, None] * moves])
        p, slack = _best_step(np.array([p, slack]), (_BLENDS @ moves.T).reshape(-1, 2, n))
    p[p < _TIE] = 0
    return p / p.sum()


def _best_step(point: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Takes each of `steps` [k, 2, n] as far as keeps `point` [2, n] positive; returns the best.

    The potential of Tanabe, Todd and Ye judges: it falls with the gap and rises near the boundary.
    """
    overshoot = np.maximum(0.95, (-steps / point).max(axis=(1, 2), keepdims=True))
    trials = point + steps * (0.95 / overshoot)
    products = trials.prod(axis=1)
    return trials[np.argmin(2 * np.log(products.sum(axis=1)) - np.log(products).mean(axis=1))]


def potentials(
    players: int, first: np.ndarray, second: np.ndarray, margins: np.ndarray
) -> np.ndarray:
    """[players]: r with r[first] - r[second] nearest to `margins`: HodgeRank, Jiang et al. 2011."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import lsqr

    identity = eye_array(players, format="csr")
    return lsqr(identity[first] - identity[second], margins)[0]
