"""Results per pair of players: the sparse graph that every fit starts from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_DECAYED_AWAY = 1e-9


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Wins, draws and losses of `first` against `second`, each [pairs]. Build it with `of`.

    Players are numbered from 0. Each pair that met appears once, in order, with first < second.
    """

    players: int
    first: np.ndarray
    second: np.ndarray
    wins: np.ndarray
    draws: np.ndarray
    losses: np.ndarray

    @classmethod
    def of(
        cls,
        players: int,
        first: ArrayLike,
        second: ArrayLike,
        wins: ArrayLike,
        draws: ArrayLike,
        losses: ArrayLike,
    ) -> "PairCounts":
        """Adds up rows given in any order and from either side. Self-play is dropped."""
        a, b = np.asarray(first, np.int64), np.asarray(second, np.int64)
        results = np.array([wins, draws, losses], np.float64)
        if not (np.isfinite(results) & (results >= 0)).all():
            raise ValueError("Counts of games must be finite and not negative.")
        low, high = np.minimum(a, b), np.maximum(a, b)
        if (low < 0).any() or (high >= players).any():
            raise ValueError(f"Players must be numbered from 0 to {players - 1}.")
        kept = (a != b) & (results.sum(axis=0) > _DECAYED_AWAY)
        results = np.where(a < b, results, results[::-1])[:, kept]
        keys, pair = np.unique((low * players + high)[kept], return_inverse=True)
        totals = (np.bincount(pair, row, len(keys)).astype(np.float64) for row in results)
        return cls(players, keys // players, keys % players, *totals)

    @property
    def games(self) -> np.ndarray:
        """Games of each pair, [pairs]."""
        return self.wins + self.draws + self.losses

    @property
    def games_by_player(self) -> np.ndarray:
        """Games of each player, [players]."""
        return degree(self.players, self.first, self.second, self.games)


def degree(nodes: int, first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The total weight of the edges at each node, [nodes]."""
    return np.add(np.bincount(first, weight, nodes), np.bincount(second, weight, nodes), dtype="d")


def connected_groups(nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each node's connected component, numbered from 0 in order of first member, [nodes].

    Hooking and pointer jumping (Shiloach and Vishkin 1982).
    """
    root = np.arange(nodes)
    while (apart := first != second).any():
        first, second = first[apart], second[apart]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(jumped := root[root], root):
            root = jumped
        first, second = root[first], root[second]
    return np.unique(root, return_inverse=True)[1]
