"""The maximum-entropy Nash equilibrium of an antisymmetric game, in NumPy alone."""

import numpy as np

_TIE = 1e-9
_FIRST_CANDIDATES = 32
_MAX_STEPS = 100


def nash_mixture(payoff: np.ndarray) -> np.ndarray:
    """The p [n] of greatest entropy with payoff @ p <= 0, for `payoff` [n, n], row against column.

    This is the mixture of Nash averaging (Balduzzi et al. 2018), and payoff @ p is each player's
    Nash-averaged skill. Only the antisymmetric part of `payoff` counts. Exact copies are solved as
    one player and share its weight: where equilibria are many, entropy would otherwise favour
    whoever was copied, and move the skills of others.
    """
    payoff = np.asarray(payoff, np.float64)
    if payoff.ndim != 2 or payoff.shape[0] != payoff.shape[1] or not payoff.size:
        raise ValueError(f"A payoff must be a square matrix, not of shape {payoff.shape}.")
    if not np.isfinite(payoff).all():
        raise ValueError("A payoff must be finite: fill its unplayed cells first.")
    payoff = payoff - payoff.T + 0.0  # Adding 0 gives -0.0 the bytes of 0.0.
    seen: dict[bytes, int] = {}
    original = [seen.setdefault(row.tobytes(), index) for index, row in enumerate(payoff)]
    distinct, kind, copies = np.unique(original, return_inverse=True, return_counts=True)
    if len(distinct) < len(payoff):
        payoff = payoff[np.ix_(distinct, distinct)]
    return (_double_oracle(payoff / (abs(payoff).max() or 1)) / copies)[kind]


def _double_oracle(payoff: np.ndarray) -> np.ndarray:
    """Solves among a growing set until everyone outside it loses (McMahan et al. 2003).

    Whoever loses to one equilibrium has no weight in any, so the answer is that of the whole game.
    """
    players = len(payoff)
    inside, margin = np.zeros(players, bool), payoff.mean(axis=1)
    while True:
        outside = np.flatnonzero(~inside)
        more = max(_FIRST_CANDIDATES, inside.sum()) if inside.sum() < players / 4 else players
        inside[outside[np.argsort(-margin[outside], kind="stable")[:more]]] = True
        game = payoff[np.ix_(inside, inside)]
        mixture = np.zeros(players)
        mixture[inside] = _raise_entropy(game, *_central_equilibrium(game))
        margin = payoff @ mixture
        if (margin[~inside] < -_TIE).all():
            return mixture


def _central_equilibrium(payoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An equilibrium p of the widest support, and by how much each player loses to it.

    A primal-dual interior-point method on: minimise t, with slack = t - payoff @ p >= 0. The
    program is its own dual, and p . slack = t. At the end of the central path each player has
    either weight or slack, never neither (Goldman and Tucker 1956).
    """
    n = len(payoff)
    p = np.full(n, 1 / n)
    slack = 2 * (payoff @ p).max() + 1e-3 - payoff @ p
    system = np.block([[-payoff, np.ones((n, 1))], [np.ones((1, n)), np.zeros((1, 1))]])
    for _ in range(_MAX_STEPS):
        if (gap := p @ slack) < 1e-13:
            break
        # One factorisation gives the direction that closes the gap and the one that centres.
        system[range(n), range(n)] = slack / p
        targets = np.vstack([np.column_stack([-slack, gap / n / p]), np.zeros(2)])
        solved = np.linalg.solve(system, targets)
        moves = np.vstack([solved[:n], solved[n] - payoff @ solved[:n]])
        point = np.r_[p, slack]
        steps = [moves @ (1, centring) for centring in (1e-3, 0.03, 0.1, 0.2, 0.4, 0.7)]
        trials = [point + _reach(point, step) * step for step in steps]
        p, slack = np.split(min(trials, key=_potential), 2)
    return p, slack


def _potential(point: np.ndarray) -> float:
    """Falls with the gap and rises near the boundary (Tanabe, Todd and Ye)."""
    p, slack = np.split(point, 2)
    return 2 * np.log(p @ slack) - np.log(p * slack).mean()


def _raise_entropy(payoff: np.ndarray, p: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Moves p to the equilibrium of greatest entropy, by a barrier method.

    Moves stay in the null space of the support's own payoff; the barrier keeps the others losing.
    """
    support = p > slack
    weights, slack = p[support], slack[~support]
    equalities = np.vstack([payoff[np.ix_(support, support)], np.ones(len(weights))])
    if (np.linalg.svd(equalities, compute_uv=False) < _TIE).any():
        _, singular, directions = np.linalg.svd(equalities, full_matrices=False)
        moves = directions[singular < _TIE].T
        effects = -payoff[np.ix_(~support, support)] @ moves
        for barrier in 10.0 ** -np.arange(1, 11):
            for _ in range(_MAX_STEPS):
                slope = barrier * effects.T @ (1 / slack) - moves.T @ np.log(weights)
                curvature = (moves.T / weights) @ moves + barrier * (effects.T / slack**2) @ effects
                step = np.linalg.solve(curvature, slope)
                length = _reach(np.r_[weights, slack], np.r_[moves @ step, effects @ step])
                weights, slack = weights + length * moves @ step, slack + length * effects @ step
                if slope @ step < barrier / 100:
                    break
    mixture = np.zeros(len(p))
    mixture[support] = weights / weights.sum()
    return mixture


def _reach(point: np.ndarray, step: np.ndarray) -> float:
    """The part of `step` that keeps `point` clearly positive."""
    return 0.95 / max(0.95, (-step / point).max())
