"""Results per pair of players: the sparse graph that every fit starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

SIDES = (1, 0, -1)
"""Who had the first move or the home ground: a pair's `first`, neither, or its `second`."""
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
    by_side: np.ndarray | None = None
    """The same counts for each of SIDES, [sides, 3, pairs]. With it, an advantage is fitted."""

    @classmethod
    def of(
        cls,
        players: int,
        first: ArrayLike,
        second: ArrayLike,
        wins: ArrayLike,
        draws: ArrayLike,
        losses: ArrayLike,
        side: ArrayLike | None = None,
    ) -> "PairCounts":
        """Adds up rows given in any order and from either side. Self-play is dropped.

        `side` holds one of SIDES for each row.
        """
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
        by_side = None
        if side is not None:
            cell = (1 - np.sign(b - a) * np.asarray(side, np.int64))[kept] * len(keys) + pair
            sums = [np.bincount(cell, row, 3 * len(keys)).reshape(3, -1) for row in results]
            by_side = np.stack(sums, axis=1, dtype=np.float64)
        won, drawn, lost = totals
        return cls(players, keys // players, keys % players, won, drawn, lost, by_side)

    @property
    def games(self) -> np.ndarray:
        """Games of each pair, [pairs]."""
        return self.wins + self.draws + self.losses

    @cached_property
    def seatings(self) -> list[tuple[int, np.ndarray]]:
        """Each of SIDES that has games, with its wins, draws and losses, [3, pairs]."""
        if self.by_side is None:
            return [(0, np.array([self.wins, self.draws, self.losses]))]
        return [(s, table) for s, table in zip(SIDES, self.by_side, strict=True) if table.any()]

    @property
    def games_by_player(self) -> np.ndarray:
        """Games of each player, [players]."""
        return degree(self.players, self.first, self.second, self.games)


def degree(nodes: int, first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The total weight of the edges at each node, [nodes]."""
    return np.add(np.bincount(first, weight, nodes), np.bincount(second, weight, nodes), dtype="d")


def all_but_leaders(group: np.ndarray) -> np.ndarray:
    """Whether each node comes after the first member of its group, [nodes]."""
    rest = np.ones(len(group), bool)
    rest[np.unique(group, return_index=True)[1]] = False
    return rest


def connected_groups(
    nodes: int, first: np.ndarray, second: np.ndarray, directed: bool = False
) -> np.ndarray:
    """Each node's connected component, numbered from 0 in order of first member, [nodes].

    If edges are `directed` from first to second, these are the strong components, in any order.
    """
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(first)), np.array([first, second], np.int32)), (nodes, nodes))
    return csgraph.connected_components(graph, directed, "strong")[1].astype(np.intp)
