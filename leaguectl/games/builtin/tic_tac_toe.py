"""Tic-tac-toe. Action k marks square k, which is `observation[k // 3, k % 3]`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from leaguectl.games.builtin.common import MARKS, draw_board
from leaguectl.games.builtin.tabular import TabularGame

SQUARES = range(9)
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
"""Sets of squares, as bits. In octal, each digit is a row."""


@cache
def _has_line(marks: int) -> bool:
    return any(marks & line == line for line in LINES)


class Board(NamedTuple):
    """The squares of each seat, as bits."""

    crosses: int = 0
    noughts: int = 0

    def mover(self) -> int:
        return (self.crosses | self.noughts).bit_count() % 2

    def legal(self) -> Sequence[int]:
        taken = self.crosses | self.noughts
        return () if self.payoff() else [k for k in SQUARES if not taken >> k & 1]

    def after(self, action: int) -> "Board":
        if self.mover() == 0:
            return Board(self.crosses | 1 << action, self.noughts)
        return Board(self.crosses, self.noughts | 1 << action)

    def payoff(self) -> float:
        return _has_line(self.crosses) - _has_line(self.noughts)

    def ones(self, seat: int) -> Iterable[int]:
        """[3, 3, 2]: the seat's own marks, then the other's."""
        planes = enumerate((self[seat], self[1 - seat]))
        return [2 * k + plane for plane, marks in planes for k in SQUARES if marks >> k & 1]


@cache
def minimax(board: Board) -> float:
    """Seat 0's payoff under perfect play."""
    values = [minimax(board.after(action)) for action in board.legal()]
    return (max, min)[board.mover()](values, default=board.payoff())


class TicTacToe(TabularGame[Board]):
    shape = (3, 3, 2)
    actions = 9
    perfect_information = True

    @staticmethod
    def starts() -> Iterable[Board]:
        return [Board()]

    @staticmethod
    def strategy(board: Board) -> Sequence[float]:
        """Any move that keeps the minimax value."""
        legal, value = board.legal(), minimax(board)
        return [k in legal and minimax(board.after(k)) == value for k in SQUARES]

    def render(self, episode: int, seat: int) -> str:
        """A free square shows its action."""
        cells = [str(k) for k in SQUARES]
        for one in self.position(episode).ones(0):
            cells[one // 2] = MARKS[one % 2]
        return draw_board([cells[0:3], cells[3:6], cells[6:9]], seat)

    def action_name(self, episode: int, seat: int, action: int) -> str:
        row, column = divmod(action, 3)
        name = f"{('top', 'middle', 'bottom')[row]} {('left', 'centre', 'right')[column]}"
        return name.replace("middle centre", "centre")
