"""The graphs of the built-in games, read off their tables."""

import numpy as np

from leaguectl.core.policy import Turn
from leaguectl.games.builtin.matrix import MatrixGame
from leaguectl.games.builtin.tabular import TransitionTable, as_keys
from leaguectl.games.tree.graph import NOBODY, Graph


def matrix_graph(game: MatrixGame) -> Graph:
    """The root, then a node for each row, all alike to seat 1, then a leaf for each cell."""
    m, n, _ = game.payoffs.shape
    row_turn, column_turn = (Turn(seat, *game.observe(seat, np.arange(1))) for seat in (0, 1))
    nodes = 1 + m + m * n
    return Graph(
        turns=(row_turn, column_turn),
        owners=np.repeat([0, 1, NOBODY], [1, m, m * n]),
        rows=np.zeros(nodes, np.intp),
        infosets=np.zeros(nodes, np.intp),
        returns=np.vstack([np.zeros((1 + m, 2)), game.payoffs.reshape(-1, 2)]),
        parents=np.repeat(np.arange(1 + m), [m] + [n] * m),
        children=np.arange(1, nodes),
        actions=np.concatenate([np.arange(m), np.tile(np.arange(n), m)]),
        chances=np.ones(nodes - 1),
    )


def table_graph(table: TransitionTable) -> Graph:
    """The root deals, and position k is node k + 1. An observation is all that a seat knows."""
    owners = np.full(1 + len(table.positions), NOBODY)
    rows = np.zeros_like(owners)

    def turn_of(seat: int) -> Turn:
        mine = np.flatnonzero(table.acting[:, seat])
        seen = table.observations[seat, mine]
        _, first, rows[mine + 1] = np.unique(as_keys(seen), return_index=True, return_inverse=True)
        owners[mine + 1] = seat
        return Turn(seat, seen[first], table.masks[mine[first]])

    turns = turn_of(0), turn_of(1)
    deals = np.arange(table.starts)
    sources, actions = np.nonzero(table.masks)
    return Graph(
        turns=turns,
        owners=owners,
        rows=rows,
        infosets=rows,
        returns=np.vstack([np.zeros(2), table.payoffs]),
        parents=np.concatenate([np.zeros_like(deals), sources + 1]),
        children=np.concatenate([deals, table.successors[sources, actions]]) + 1,
        actions=np.concatenate([deals, actions]),
        chances=np.concatenate([np.full(len(deals), 1 / len(deals)), np.ones(len(actions))]),
    )
