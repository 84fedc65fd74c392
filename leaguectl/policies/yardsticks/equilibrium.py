"""`equilibrium`: a small zero-sum game for two, solved."""

import numpy as np

from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import MixedStrategy, Turn
from leaguectl.core.remarks import remark
from leaguectl.core.spaces import flatten
from leaguectl.games.loading import innermost
from leaguectl.games.tree import MAX_NODES, Tree, tree_of
from leaguectl.games.tree.cfr import cfr_plus


def equilibrium(game: Game) -> "Table":
    if (tree := tree_of(innermost(game))) is None or not is_solvable(tree):
        raise UsageError(
            "`equilibrium` needs a zero-sum game for two, built-in or OpenSpiel's, of up to "
            f"{MAX_NODES:,} histories. Use mcts:N or ismcts:N."
        )
    table = Table(game, tree.graph.turns, cfr_plus(tree))
    nash_conv = tree.nash_conv(table.probabilities)
    remark("equilibrium", f"`equilibrium` was found by CFR+. Its NashConv is {nash_conv:.2g}.")
    return table


def is_solvable(tree: Tree) -> bool:
    """Whether it has two seats, whose returns always have the same sum."""
    leaves = np.bincount(tree.graph.parents, minlength=len(tree.graph.owners)) == 0
    return len(tree.edges) == 2 and bool(np.ptp(tree.graph.returns[leaves].sum(axis=1)) < 1e-6)


class Table(MixedStrategy):
    """A row of probabilities for each observation and mask on which a seat can act."""

    def __init__(self, game: Game, turns: tuple[Turn, ...], tables: list[np.ndarray]) -> None:
        self._seats, self._tables = game.seats, tables
        self._rows = [{key: row for row, key in enumerate(self._keys(turn))} for turn in turns]

    def probabilities(self, turn: Turn) -> np.ndarray:
        try:
            rows = [self._rows[turn.seat][key] for key in self._keys(turn)]
        except KeyError:
            raise LeagueError("`equilibrium` met a position outside the game's tree.") from None
        return self._tables[turn.seat][rows]

    def _keys(self, turn: Turn) -> list[bytes]:
        seen = flatten(self._seats[turn.seat].observation_space, turn.observations)
        return [row.tobytes() for row in np.hstack([seen, np.asarray(turn.masks)], dtype="f")]
