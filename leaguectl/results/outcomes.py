"""Reads how a game ended from the words, score lines and numbers that people use for it."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from leaguectl.results.columns import Layout, label
from leaguectl.results.roster import identity
from leaguectl.results.spreadsheet import CellError, clean, parse_number

WIN, DRAW, LOSS, ZERO, UNFINISHED = range(5)
"""From the first player's side. ZERO is a loss, unless the file also has -1, when it is a draw."""

_DRAWS = {"draw", "drawn", "drew", "tie", "tied", "bothbad", "stalemate", "1/2", "1/2-1/2", "="}
_WORDS = {
    **dict.fromkeys(["win", "wins", "won", "w", "victory"], WIN),
    **dict.fromkeys([*_DRAWS, "d", "t", "x"], DRAW),
    **dict.fromkeys(["loss", "lost", "lose", "loses", "l", "defeat"], LOSS),
}
_CALLED_OFF = {
    *("unfinished", "unterminated", "ongoing", "inprogress", "pending", "scheduled", "notstarted"),
    *("aborted", "abandoned", "postponed", "cancelled", "canceled", "void", "notplayed"),
}
_NOT_FINISHED = {
    *_CALLED_OFF,
    *("", "*", "?", "-", "--", "p-p", "na", "n/a", "#n/a", "nan", "null", "none", "tbd"),
    "noresult",
}
_NUMBERS = {1.0: WIN, 0.5: DRAW, 0.0: ZERO, -1.0: LOSS, 2.0: LOSS}
_CODINGS = ({1.0, 0.5, 0.0}, {1.0, 0.0, -1.0}, {1.0, 2.0})
_FLAGS = {
    **dict.fromkeys(["true", "yes", "y", "t", "1", "1.0"], True),
    **dict.fromkeys(["false", "no", "n", "f", "0", "0.0", ""], False),
}
_SPELLINGS = str.maketrans(
    {"½": "1/2", ",": ".", " ": None, "_": None} | dict.fromkeys("\u2013\u2014\u2212:", "-")
)
_REMARK = re.compile(r"(?<=.)(\(.*\)|\{.*\})$|(?<=\d)(aet|ot)$")
_POINTS = r"(\d{0,3}1/2|\d{1,3}(?:\.\d\d?)?)"
_SCORE_LINE = re.compile(f"([wdlt])?{_POINTS}-{_POINTS}")


@lru_cache(maxsize=4096)
def spelling(cell: str) -> str:
    """One spelling of a result, without a remark such as (bothbad) or {White mates}."""
    return _REMARK.sub("", clean(cell).casefold().translate(_SPELLINGS))


def is_unfinished(cell: str) -> bool:
    return spelling(cell) in _NOT_FINISHED


def is_called_off(status: str) -> bool:
    return spelling(status) in _CALLED_OFF


@lru_cache(maxsize=64)
def is_true(cell: str) -> bool:
    if (flag := _FLAGS.get(spelling(cell))) is None:
        raise CellError(f"{clean(cell)[:40]!r} is neither true nor false")
    return flag


@lru_cache(maxsize=4096)
def word(cell: str) -> int | None:
    """The outcome that a word or a score line states."""
    text = spelling(cell)
    if text in _WORDS:
        return _WORDS[text]
    if line := _SCORE_LINE.fullmatch(text):
        ours, theirs = (float(points.replace("1/2", ".5")) for points in line.groups()[1:])
        return _WORDS[line[1]] if line[1] else _compare(ours, theirs)
    return UNFINISHED if text in _NOT_FINISHED else None


@lru_cache(maxsize=65_536)
def score(cell: str) -> float | None:
    """None if the game was not played."""
    return None if is_unfinished(cell) else parse_number(cell, signed=True)


class Outcomes:
    """`read` gives the outcome of a row. A file must keep to one way of writing them."""

    def __init__(self, layout: Layout) -> None:
        self._at, self._sides = layout.at, _side_words(layout)
        self._title = identity(layout.header[layout.at["player"]])
        self._known: dict[str, int] = {}
        self._numbers: set[float] = set()
        self._by_name = self._by_side = False
        self._either_way: str | None = None
        self._identity, self._side = lru_cache(200_000)(identity), lru_cache(200_000)(self._side_of)
        self.read: Callable[[list[str]], int] = self._from_scores
        if layout.sides == ("winner", "loser"):
            self.read = self._from_order
        elif "result" in self._at:
            self.read = partial(self._from_result, self._at["result"])
        elif "winner" in self._at:
            self.read = partial(self._from_winner, self._at["winner"])

    @property
    def zero(self) -> int:
        """What ZERO stands for, once every row has been read."""
        return DRAW if -1 in self._numbers else LOSS

    def check(self, names: list[str]) -> None:
        """Refuses a column of winners' names in which one was taken for a result, as D may be."""
        if self._by_name and (both := {*map(identity, self._known)} & {*map(identity, names)}):
            raise CellError(
                f"the result {min(both)!r} could be a player's name. "
                "If the column holds winners, say so: --column winner=NAME"
            )

    def notes(self) -> list[str]:
        if -1 in self._numbers:
            return ["Results of 1, 0 and -1 were read as win, draw and loss."]
        if 2 in self._numbers:
            return ["Results of 1 and 2 were read as wins for the first and the second player."]
        return []

    def _from_result(self, column: int, cells: list[str]) -> int:
        cell = cells[column]
        if (outcome := self._known.get(cell)) is not None:
            return outcome
        if (outcome := word(cell)) is None and (outcome := self._number(cell)) is None:
            outcome = self._winner(cell, cells)
            if outcome is None:
                raise CellError(
                    f"{clean(cell)[:40]!r} is not a result. Use win/draw/loss, W/D/L, 1/0.5/0, "
                    "a score line such as 1-0, 1/2-1/2 or 3:1, or the winner's name"
                )
        elif len(self._known) < 4096:
            self._known[cell] = outcome
        return outcome

    def _from_winner(self, column: int, cells: list[str]) -> int:
        cell = cells[column]
        if self._side(cell) is None:  # The usual case, and the quickest.
            if cell == cells[self._at["player"]] != "":
                return WIN
            if cell == cells[self._at["opponent"]] != "":
                return LOSS
        if (outcome := self._winner(cell, cells)) is not None:
            return outcome
        if spelling(cell) in _DRAWS or spelling(cell) == "x":
            return DRAW
        if is_unfinished(cell):
            return UNFINISHED
        raise CellError(
            f"the winner {clean(cell)[:40]!r} is neither player. Give a player's name, "
            "the name of its column, or 'draw'"
        )

    def _from_scores(self, cells: list[str]) -> int:
        return _higher(cells[self._at["score"]], cells[self._at["opponent_score"]])

    def _from_order(self, cells: list[str]) -> int:
        """The first player won, unless another column says that it was a draw."""
        at = self._at
        if (winner := self._identity(cells[at["player"]])) == self._title:
            raise CellError(f"the winner is named {winner!r}, as its column is. Rename one")
        if winner in ("draw", "tie"):
            raise CellError("a draw needs both names. Give them, and add a column named draw")
        drawn = (
            ("drawn" in at and is_true(cells[at["drawn"]]))
            or ("result" in at and word(cells[at["result"]]) == DRAW)
            or ("score" in at and self._from_scores(cells) == DRAW)
        )
        return DRAW if drawn else WIN

    def _number(self, cell: str) -> int | None:
        number = None
        with suppress(ValueError):
            number = float(spelling(cell))
        if number is None or number not in _NUMBERS:
            return None
        self._numbers.add(number)
        if not any(self._numbers <= coding for coding in _CODINGS):
            listed = ", ".join(f"{number:g}" for number in sorted(self._numbers))
            raise CellError(
                f"results of {listed} could be read in more than one way. "
                "Use 1/0.5/0, 1/0/-1 or win/draw/loss"
            )
        return _NUMBERS[number]

    def _winner(self, cell: str, cells: list[str]) -> int | None:
        """The outcome, if `cell` names one of the row's players, or else one of the sides."""
        name, side = self._identity(cell), self._side(cell)
        outcome = None
        if name == self._identity(cells[self._at["player"]]):
            outcome = WIN
        elif name == self._identity(cells[self._at["opponent"]]):
            outcome = LOSS
        if outcome is not None:
            self._by_name = True
        elif side is not None:
            outcome, self._by_side = side, True
        if side is not None and side != outcome:
            self._either_way = clean(cell)
        if self._by_side and self._either_way:
            raise CellError(
                f"the winner {self._either_way!r} could be a player's name or a side. "
                "Write results as win/draw/loss, from the first player's side"
            )
        return outcome

    def _side_of(self, cell: str) -> int | None:
        return self._sides.get(re.sub(r"(wins?|won)$", "", label(cell)))


def _side_words(layout: Layout) -> dict[str, int]:
    """What may stand for each side: `home_team`, `home` and `H`, or `model_a` and `a`."""
    words: dict[str, int] = {}
    a, b = layout.sides
    for side, role, outcome in (a, "player", WIN), (b, "opponent", LOSS):
        short = side[-1] if a[:-1] == b[:-1] else side[0] if layout.first_mover else side
        words |= dict.fromkeys([side, short, label(layout.header[layout.at[role]])], outcome)
    return words


@lru_cache(maxsize=65_536)
def _higher(our_cell: str, their_cell: str) -> int:
    ours, theirs = score(our_cell), score(their_cell)
    if ours is None and theirs is None:
        return UNFINISHED
    if ours is None or theirs is None:
        raise CellError("only one side has a score. Write 0 if the other scored nothing")
    return _compare(ours, theirs)


def _compare(ours: float, theirs: float) -> int:
    return WIN if ours > theirs else LOSS if ours < theirs else DRAW
