"""For games small enough to enumerate: exact NashConv, and play by look-ups."""

from leaguectl.core.game import Game
from leaguectl.games.adapters.openspiel import OpenSpielGame
from leaguectl.games.builtin.matrix import MatrixGame
from leaguectl.games.builtin.tabular import TabularGame
from leaguectl.games.tree.best_response import Tree
from leaguectl.games.tree.builtin import matrix_graph, table_graph
from leaguectl.games.tree.game import TreeGame
from leaguectl.games.tree.graph import PlayableGraph
from leaguectl.games.tree.openspiel import openspiel_graph

__all__ = ["MAX_NODES", "Tree", "played_from", "tree_of"]

MAX_NODES = 600_000
"""Enough for OpenSpiel's tic-tac-toe and its six-sided liar's dice, in several seconds."""


def tree_of(game: Game, max_nodes: int = MAX_NODES) -> Tree | None:
    """The game's tree; None if it is too large, has teams, or cannot be walked."""
    match game:
        case MatrixGame():
            graph = matrix_graph(game)
        case TabularGame():
            graph = table_graph(game.table)
        case OpenSpielGame() if walked := openspiel_graph(game, max_nodes):
            graph = walked
        case _:
            return None
    return Tree(graph) if len(graph.owners) <= max_nodes else None


def played_from(tree: Tree | None, game: Game) -> Game:
    """`game`, or a faster one with the same episodes if its `tree` can stand in for it."""
    if tree and isinstance(tree.graph, PlayableGraph) and isinstance(game, OpenSpielGame):
        return TreeGame(game, tree.graph)
    return game
