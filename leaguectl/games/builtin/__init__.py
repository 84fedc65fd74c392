"""The built-in games, by name. A game's module is imported only when the game is made."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game


@dataclass(frozen=True)
class BuiltIn:
    summary: str
    make: Callable[[GameSettings], Game]


def _maker(module: str, factory: str, *options: str) -> Callable[[GameSettings], Game]:
    """Calls `module.factory` with the settings named in `options`, refusing those it ignores."""

    def make(settings: GameSettings) -> Game:
        for key in ("args", "matrix", "column_matrix"):
            if getattr(settings, key) and key not in options:
                hint = "" if key == "args" else ", or choose the game 'matrix'"
                raise UsageError(f"{settings.name} takes no game.{key}. Remove it{hint}.")
        create = getattr(importlib.import_module(f"{__name__}.{module}"), factory)
        return create(*(getattr(settings, key) for key in options))

    return make


BUILT_IN: dict[str, BuiltIn] = {
    "zero_sum": BuiltIn(
        "A 2 x 2 zero-sum game with equilibrium (3/8, 5/8)",
        _maker("matrix", "zero_sum"),
    ),
    "prisoners_dilemma": BuiltIn(
        "One round of the prisoner's dilemma",
        _maker("matrix", "prisoners_dilemma"),
    ),
    "rock_paper_scissors": BuiltIn(
        "One round of rock, paper, scissors",
        _maker("matrix", "rock_paper_scissors"),
    ),
    "matrix": BuiltIn(
        "Your own payoffs, from game.matrix and game.column_matrix",
        _maker("matrix", "from_payoffs", "matrix", "column_matrix"),
    ),
    "kuhn_poker": BuiltIn(
        "Poker with three cards and one bet, encoded as in OpenSpiel",
        _maker("kuhn_poker", "KuhnPoker"),
    ),
    "leduc_poker": BuiltIn(
        "Poker with six cards and two rounds, encoded as in OpenSpiel",
        _maker("leduc_poker", "LeducPoker"),
    ),
    "tic_tac_toe": BuiltIn(
        "Three in a row on a 3 x 3 board, encoded as in PettingZoo",
        _maker("tic_tac_toe", "TicTacToe"),
    ),
    "connect_four": BuiltIn(
        "Four in a row on an upright 6 x 7 board, encoded as in PettingZoo",
        _maker("connect_four", "ConnectFour"),
    ),
}
