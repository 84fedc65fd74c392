"""The built-in games, by name. A game's module is imported only when the game is made."""

import importlib
from dataclasses import dataclass

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game


@dataclass(frozen=True)
class BuiltIn:
    """`factory` is `module.name` within this package. It is called with the `options` settings."""

    summary: str
    factory: str
    options: tuple[str, ...] = ()

    def make(self, settings: GameSettings) -> Game:
        """The game. Settings that it would ignore are refused."""
        for key in ("args", "matrix", "column_matrix"):
            if getattr(settings, key) and key not in self.options:
                hint = "" if key == "args" else ", or choose the game 'matrix'"
                raise UsageError(f"{settings.name} takes no game.{key}. Remove it{hint}.")
        module, _, name = self.factory.partition(".")
        create = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        return create(*(getattr(settings, key) for key in self.options))


BUILT_IN = {
    "zero_sum": BuiltIn("A 2 x 2 zero-sum game with equilibrium (3/8, 5/8)", "matrix.zero_sum"),
    "prisoners_dilemma": BuiltIn("One round of the prisoner's dilemma", "matrix.prisoners_dilemma"),
    "rock_paper_scissors": BuiltIn(
        "One round of rock, paper, scissors", "matrix.rock_paper_scissors"
    ),
    "matrix": BuiltIn(
        "Your own payoffs, from game.matrix and game.column_matrix",
        "matrix.from_payoffs",
        options=("matrix", "column_matrix"),
    ),
    "kuhn_poker": BuiltIn(
        "Poker with three cards and one bet, encoded as in OpenSpiel", "kuhn_poker.KuhnPoker"
    ),
    "leduc_poker": BuiltIn(
        "Poker with six cards and two rounds, encoded as in OpenSpiel", "leduc_poker.LeducPoker"
    ),
    "tic_tac_toe": BuiltIn(
        "Three in a row on a 3 x 3 board, encoded as in PettingZoo", "tic_tac_toe.TicTacToe"
    ),
    "connect_four": BuiltIn(
        "Four in a row on an upright 6 x 7 board, encoded as in PettingZoo",
        "connect_four.ConnectFour",
    ),
}
