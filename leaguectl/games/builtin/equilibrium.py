"""A Nash equilibrium of any two-player matrix game, by the method of Lemke and Howson (1964).

With payoffs A and B [m, n] made positive, the equilibria are, up to scale, the nonzero solutions of

    B'x + s = 1,    r + Ay = 1,    x, y, r, s >= 0,    x . r = y . s = 0.

Variables x_i and r_i carry the label i; s_j and y_j carry m + j. From x = y = 0, one label enters
the basis, and the two systems pivot in turn on the label that just left until that one leaves.
"""

from itertools import product

import numpy as np

from leaguectl.core.errors import LeagueError

TOLERANCE = 1e-11


class _Tableau:
    """One system, with a column for each label and then its right-hand side."""

    def __init__(self, coefficients: np.ndarray, slack: np.ndarray) -> None:
        self.cells = np.column_stack([coefficients, np.ones(len(slack))])
        self.basis = slack.copy()
        self._tie_breaks = [-1, *slack]

    def pivot(self, entering: int) -> int:
        """Returns the label that leaves. Ties break lexicographically, so no basis recurs."""
        column = self.cells[:, entering].copy()
        rows = np.flatnonzero(column > TOLERANCE)
        for tie_break in self._tie_breaks:
            ratios = self.cells[rows, tie_break] / column[rows]
            rows = rows[ratios <= ratios.min() + TOLERANCE]
            if len(rows) == 1:
                break
        row = rows[0]
        scaled = self.cells[row] / column[row]
        self.cells -= np.outer(column, scaled)
        self.cells[row] = scaled
        leaving, self.basis[row] = self.basis[row], entering
        return int(leaving)

    def strategy(self, labels: np.ndarray) -> np.ndarray:
        values = np.zeros(self.cells.shape[1])
        values[self.basis] = np.where(self.cells[:, -1] > TOLERANCE, self.cells[:, -1], 0)
        return values[labels] / values[labels].sum()


def equilibrium(row: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strategies [m] and [n] of one equilibrium, given each player's payoffs [m, n].

    Paths from different labels differ greatly in length, so short ones are sought first.
    """
    a, b = (1 + (payoffs - payoffs.min()) / (np.ptp(payoffs) or 1) for payoffs in (row, column))
    labels = sum(row.shape)
    for patience, label in product((8, 256), range(labels)):
        if strategies := _follow(a, b, label, max_pivots=patience * labels):
            return strategies
    raise LeagueError("No equilibrium of this matrix was found. Name a bot as game.fixed.")


def _follow(
    a: np.ndarray, b: np.ndarray, label: int, max_pivots: int
) -> tuple[np.ndarray, np.ndarray] | None:
    m, n = a.shape
    rows, columns = np.arange(m), np.arange(m, m + n)
    x = _Tableau(np.hstack([b.T, np.eye(n)]), slack=columns)
    y = _Tableau(np.hstack([np.eye(m), a]), slack=rows)
    systems, entering = (x, y) if label < m else (y, x), label
    for pivots in range(max_pivots):
        entering = systems[pivots % 2].pivot(entering)
        if entering == label:
            return x.strategy(rows), y.strategy(columns)
    return None
