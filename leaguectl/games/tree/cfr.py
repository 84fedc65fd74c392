"""CFR+ (Tammelin 2014) for two seats, a whole layer of the tree at a time.

The seats update in turn. Each adds its counterfactual regrets, floors them at zero, and plays in
proportion to them. The result is the average strategy, in which iteration t weighs t squared, as in
Brown and Sandholm (2019).
"""

import numpy as np

from leaguectl.games.tree.best_response import Tree

_NASH_CONV = 5e-4
_CHECK_EVERY, _MOST_ITERATIONS, _MOST_EDGES = 50, 5000, 10**8


def cfr_plus(tree: Tree) -> list[np.ndarray]:
    """For each seat, [rows of its turn, actions]. A large tree gets fewer iterations."""
    graph = tree.graph
    masks = [np.asarray(turn.masks, float) for turn in graph.turns]
    regrets, sums = ([np.zeros_like(legal) for legal in masks] for _ in range(2))
    weights = tree.weights(lambda turn: masks[turn.seat])

    for iteration in range(1, 1 + min(_MOST_ITERATIONS, _MOST_EDGES // len(weights))):
        for seat, edges in enumerate(tree.edges):
            parents, actions = graph.parents[edges], graph.actions[edges]
            cells = np.ravel_multi_index((graph.rows[parents], actions), masks[seat].shape)
            own = np.ones_like(weights)
            own[edges], others = weights[edges], weights.copy()
            others[edges] = 1
            values = tree.values(seat, weights)
            gains = tree.reach(others)[parents] * (values[graph.children[edges]] - values[parents])
            played = tree.reach(own)[parents] * weights[edges]
            sums[seat] += iteration**2 * _by_cell(cells, played, masks[seat])
            regrets[seat] = np.maximum(regrets[seat] + _by_cell(cells, gains, masks[seat]), 0)
            weights[edges] = _normalised(regrets[seat], masks[seat]).flat[cells]
        if iteration % _CHECK_EVERY == 0:
            nash_conv = tree.nash_conv(lambda turn: _normalised(sums[turn.seat], masks[turn.seat]))
            if nash_conv <= _NASH_CONV:
                break
    return list(map(_normalised, sums, masks))


def _by_cell(cells: np.ndarray, values: np.ndarray, like: np.ndarray) -> np.ndarray:
    return np.bincount(cells, values, like.size).reshape(like.shape)


def _normalised(table: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. A row of zeros becomes uniform over its legal actions."""
    table = np.where(table.any(axis=1, keepdims=True), table, masks)
    return table / table.sum(axis=1, keepdims=True)
