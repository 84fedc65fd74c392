"""Best responses and NashConv, a whole layer of the tree at a time.

    NashConv(pi) = sum over seats i of  max_b u_i(b, pi_-i) - u_i(pi)

In an information set I the best response b plays

    argmax_a  sum over nodes h in I of  reach_-i(h) v(ha)

where reach_-i is the chance that the other seats and the dice lead to h, and v is the value of
playing b from there on (Lanctot et al. 2019, arXiv 1908.09453).
"""

from collections.abc import Callable

import numpy as np

from leaguectl.core.policy import Turn
from leaguectl.games.tree.graph import Graph


class _Choices:
    """The responder's edges in one layer, as cells of a table [information sets, actions]."""

    def __init__(self, graph: Graph, edges: np.ndarray) -> None:
        _, self.infosets = np.unique(graph.infosets[graph.parents[edges]], return_inverse=True)
        _, self.actions = np.unique(graph.actions[edges], return_inverse=True)
        self.penalty = np.full((self.infosets.max() + 1, self.actions.max() + 1), -np.inf)
        """The table: 0 where an edge exists, else minus infinity."""
        self.penalty[self.infosets, self.actions] = 0

    def best(self, gains: np.ndarray) -> np.ndarray:
        """[edges] bool: the edges of the action that gains most in each information set."""
        cells = self.infosets * self.penalty.shape[1] + self.actions
        totals = np.bincount(cells, gains, self.penalty.size).reshape(self.penalty.shape)
        return (totals + self.penalty).argmax(axis=1)[self.infosets] == self.actions


class _Layer:
    """Edges whose parents are reached only through earlier layers."""

    def __init__(self, graph: Graph, edges: np.ndarray, is_own: bool) -> None:
        self.edges, self.parents, self.children = edges, graph.parents[edges], graph.children[edges]
        self.choices = _Choices(graph, edges) if is_own else None


class Tree:
    """A game laid out for measuring policies exactly."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        seats = range(len(graph.turns))
        self.edges = [np.flatnonzero(graph.owners[graph.parents] == seat) for seat in seats]
        """By seat: those of its moves."""
        self._layers = [_layers(graph, seat) for seat in seats]

    def nash_conv(self, probabilities: Callable[[Turn], np.ndarray]) -> float:
        """What each seat would gain by a best response, summed; 0 at an equilibrium.

        `probabilities` is called once for each seat, and returns [rows, actions].
        """
        weights = self.weights(probabilities)
        values = self.reach(weights) @ self.graph.returns
        gains = [self._best_value(seat, weights) - value for seat, value in enumerate(values)]
        return float(np.maximum(gains, 0).sum())

    def weights(self, probabilities: Callable[[Turn], np.ndarray]) -> np.ndarray:
        """[edges]: the chance of each move. Rows are made to sum to 1 in double precision."""
        graph, weights = self.graph, self.graph.chances.copy()
        for turn, edges in zip(graph.turns, self.edges, strict=True):
            if len(edges):
                table = probabilities(turn) * np.asarray(turn.masks, np.float64)
                table /= table.sum(axis=1, keepdims=True)
                weights[edges] = table[graph.rows[graph.parents[edges]], graph.actions[edges]]
        return weights

    def reach(self, weights: np.ndarray, seat: int = 0) -> np.ndarray:
        """[nodes]: the product of the weights on the way to each node, summed over the ways.

        It goes through the layers of `seat`. Any seat's give the same result.
        """
        reach = np.zeros(len(self.graph.owners))
        reach[0] = 1
        for layer in self._layers[seat]:
            np.add.at(reach, layer.children, reach[layer.parents] * weights[layer.edges])
        return reach

    def values(self, seat: int, weights: np.ndarray) -> np.ndarray:
        """[nodes]: the seat's expected return from each, if all play by `weights`."""
        values = self.graph.returns[:, seat].astype(float)
        for layer in reversed(self._layers[0]):
            np.add.at(values, layer.parents, weights[layer.edges] * values[layer.children])
        return values

    def _best_value(self, seat: int, weights: np.ndarray) -> float:
        others = weights.copy()
        others[self.edges[seat]] = 1
        reach = self.reach(others, seat)
        values = self.graph.returns[:, seat].copy()
        for layer in reversed(self._layers[seat]):
            below = values[layer.children]
            if layer.choices:
                played = layer.choices.best(reach[layer.parents] * below)
            else:
                played = others[layer.edges]
            np.add.at(values, layer.parents, played * below)
        return float(values[0])


def _layers(graph: Graph, seat: int) -> list[_Layer]:
    """Orders the edges so that each information set of `seat` lies within one layer.

    Its nodes may differ in depth but not in how often the seat has moved. So the edges go by that
    count, and within it the others' moves go by depth and the seat's own come last, all together.
    """
    own = graph.owners[graph.parents] == seat
    moves, depths = _path_sums(graph, own), _path_sums(graph, np.ones_like(own))
    last = depths.max() + 1
    ranks = moves * (last + 1) + np.where(own, last, depths)
    order = np.argsort(ranks, kind="stable")
    layers = np.split(order, np.flatnonzero(np.diff(ranks[order])) + 1)
    return [_Layer(graph, edges, is_own=own[edges[0]]) for edges in layers]


def _path_sums(graph: Graph, counted: np.ndarray) -> np.ndarray:
    """[edges]: how many `counted` edges lie between the root and each edge's parent."""
    above = np.zeros(len(graph.owners), np.intp)
    sums = np.zeros(len(graph.owners), np.intp)
    above[graph.children], sums[graph.children] = graph.parents, counted
    while above.any():  # Each pass doubles the length of the paths summed.
        sums, above = sums + sums[above], above[above]
    return sums[graph.parents]
