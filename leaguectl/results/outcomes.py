"""Reads how each game ended, from columns whose way of writing it shows in their first rows."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache, partial

from leaguectl.results.layout import Columns, Layout, label
from leaguectl.results.roster import identity
from leaguectl.results.spreadsheet import CellError, clean
from leaguectl.results.vocabulary import (
    DRAW,
    DRAWS,
    LOSS,
    SCORE_LINE,
    UNFINISHED,
    WIN,
    WORDS,
    ZERO,
    higher_score,
    is_bare_score_line,
    is_called_off,
    is_true,
    is_unfinished,
    spelling,
    word,
)

_NUMBERS = {1.0: WIN, 0.5: DRAW, 0.0: ZERO, -1.0: LOSS, 2.0: LOSS}
_CODINGS = ({1.0, 0.5, 0.0}, {1.0, 0.0, -1.0}, {1.0, 2.0})
_BY_A_MARGIN = re.compile(r"(b|w|black|white)\+.*")
"""As Go players write it: B+R, W+2.5."""
_CHESS = {"1-0", "0-1"}
_SECOND_SIDES = {"black", "b", "away", "a", "@"}
_OPPOSITE = {WIN: LOSS, LOSS: WIN}


class Doubt(IntEnum):
    """How far a column's meaning is a guess."""

    NONE = 0
    """It names the winner or the winning side."""
    FIRST_SIDE = 1
    """It is from one player's side, and the header leaves little doubt whose."""
    LOWER_MAY_WIN = 2
    EITHER_SIDE = 3


class Outcomes:
    """`read` gives a row's outcome by the columns `at`, which must keep to one way of writing it.

    The first rows, `sample`, show which way that is.
    """

    def __init__(self, layout: Layout, at: Columns, sample: list[list[str]]) -> None:
        self.at, self._layout, self._at = at, layout, layout.at | at
        self._sides, self._header = (
            _side_words(layout),
            identity(layout.header[layout.at["player"]]),
        )
        self._known: dict[str, int] = {}
        """The cells that are from one player's side, and their outcomes."""
        self._numbers: set[float] = set()
        self._by_name = self._by_side = self._by_margin = self._is_reversed = False
        self._either_way: str | None = None
        self._identity, self._side = lru_cache(200_000)(identity), lru_cache(200_000)(self._side_of)
        self._kind, column = next(iter(at.items()))
        self.title = layout.title(*(at.values() if self._kind == "score" else [column]))
        self.is_named = not layout.named.isdisjoint(at if self._kind == "score" else ["player"])
        """Whether the user has said whose side the columns are from."""
        readers: dict[str, Callable[[list[str]], int]] = {
            "order": self._from_order,
            "result": partial(self._from_result, column),
            "winner": partial(self._from_winner, column),
            "score": self._from_scores,
        }
        self.read = readers[self._kind]
        spellings = {spelling(cells[column]) for cells in sample}
        self._w_is_white = "b" in spellings and {*layout.sides} == {"white", "black"}
        outcomes = [self._outcome_or_none(cells) for cells in sample]
        self.is_readable = outcomes.count(None) < sum(o not in (None, UNFINISHED) for o in outcomes)
        decisive = {spelling(cell) for cell, outcome in self._known.items() if outcome in _OPPOSITE}
        lines = {text for text in decisive if SCORE_LINE.fullmatch(text)} - _CHESS
        self.puts_the_higher_score_first = bool(lines) and LOSS not in outcomes
        self.doubt = self._doubt(has_score_lines=bool(lines))
        # Chess's 1-0 is White's and the pools' 1 is the home side's, whichever is listed first.
        is_chess = decisive <= _CHESS and not self._numbers and "white" in layout.sides
        is_backwards = layout.first_mover and layout.at["opponent"] < layout.at["player"]
        if (
            self.doubt == Doubt.EITHER_SIDE
            and is_backwards
            and not (is_chess or 2 in self._numbers)
        ):
            self.reverse()
        turned = [cells for cells in sample if self.may_be_turned(cells)]
        self.may_follow_side = bool(turned)
        """Whether its score lines may start with White or the home side, whoever that is."""
        self.follows_side = "side" in layout.named or any(
            spelling(cells[column]) in _CHESS and label(cells[self._at["side"]])[0] == "b"
            for cells in turned
        )
        if self._kind == "result" and "side" in self._at:
            self.read = partial(self._from_result_and_side, column)

    @property
    def zero(self) -> int:
        """What ZERO stands for. It is certain once every row has been read."""
        if -1 in self._numbers or self._by_margin:
            return DRAW
        return WIN if self._is_reversed else LOSS

    def attempt(self, cells: list[str]) -> int:
        """As `read`, but what cannot be read is UNFINISHED, and ZERO is what it seems so far."""
        outcome = self._outcome_or_none(cells)
        return UNFINISHED if outcome is None else self.zero if outcome == ZERO else outcome

    def is_a_score(self, cells: list[str]) -> bool:
        """Whether the row gives points here. A game that is level on points may have a winner."""
        if self._kind != "result":
            return self._kind == "score"
        text = spelling(cells[self.at["result"]])
        return text not in WORDS and text not in _CHESS and bool(SCORE_LINE.fullmatch(text))

    def names_no_winner(self, cells: list[str]) -> bool:
        return self._kind == "winner" and not is_called_off(cells[self.at["winner"]])

    def reverse(self) -> None:
        """From now on, results are from the other player's side, or the other score wins."""
        self._is_reversed = not self._is_reversed
        self._known = {cell: _OPPOSITE.get(each, each) for cell, each in self._known.items()}

    def reading(self) -> str:
        """How the columns are read, as a clause."""
        if self._kind == "score":
            return f"the {'lower' if self._is_reversed else 'higher'} of {self.title} wins"
        side = self._layout.title(self._at["opponent" if self._is_reversed else "player"])
        return f"{self.title} is from the side of {side}"

    def how_to_reverse(self) -> str:
        roles = ("score", "opponent_score") if self._kind == "score" else ("player", "opponent")
        columns = [self._at[role] for role in roles][:: 1 if self._is_reversed else -1]
        flags = self._layout.flags(**dict(zip(roles, columns, strict=True)))
        return f"For the reverse, add {flags}."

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

    def _doubt(self, has_score_lines: bool) -> Doubt:
        layout = self._layout
        if self._kind == "score":
            return Doubt.LOWER_MAY_WIN
        if self._by_name or self._by_side or {*self._known.values()} <= {DRAW, UNFINISHED}:
            return Doubt.NONE
        is_backwards = layout.at["opponent"] < layout.at["player"]
        if layout.sides[1] == "opponent":
            is_unsure = is_backwards and has_score_lines
        elif "white" in layout.sides:  # Othello gives Black's discs first, whatever the header.
            is_unsure = is_backwards or has_score_lines
        else:  # Between numbered players, a 0 or a 1 may be the winner's number.
            is_unsure = is_backwards or ({*self._numbers} == {0, 1} and not layout.first_mover)
        return Doubt.EITHER_SIDE if is_unsure and not self.is_named else Doubt.FIRST_SIDE

    def _outcome_or_none(self, cells: list[str]) -> int | None:
        try:
            return self.read(cells)
        except CellError:
            return None

    def _from_result(self, column: int, cells: list[str]) -> int:
        cell = cells[column]
        if (outcome := self._known.get(cell)) is not None:
            return outcome
        outcome = None if self._w_is_white and spelling(cell) == "w" else word(cell)
        if outcome is None and (outcome := self._number(cell)) is None:
            if (outcome := self._winner(cell, cells)) is None:
                raise CellError(
                    f"{clean(cell)[:40]!r} is not a result. Use win/draw/loss, W/D/L, 1/0.5/0, "
                    "a score line such as 1-0, 1/2-1/2 or 3:1, or the winner's name"
                )
            return outcome
        outcome = _OPPOSITE.get(outcome, outcome) if self._is_reversed else outcome
        if len(self._known) < 4096:
            self._known[cell] = outcome
        return outcome

    def _from_result_and_side(self, column: int, cells: list[str]) -> int:
        outcome = self._from_result(column, cells)
        return _OPPOSITE[outcome] if self.follows_side and self.may_be_turned(cells) else outcome

    def may_be_turned(self, cells: list[str]) -> bool:
        """Whether the player was Black or away, and the result is a score line with a winner."""
        if self._kind != "result" or "side" not in self._at:
            return False
        is_second = label(cells[self._at["side"]]) in _SECOND_SIDES
        return is_second and is_bare_score_line(cells[self._at["result"]])

    def _from_winner(self, column: int, cells: list[str]) -> int:
        cell = cells[column]
        if self._side(cell) is None:  # The usual case, and the quickest.
            if cell == cells[self._at["player"]] != "":
                return WIN
            if cell == cells[self._at["opponent"]] != "":
                return LOSS
        if (outcome := self._winner(cell, cells)) is not None:
            return outcome
        if spelling(cell) in DRAWS or spelling(cell) == "x":
            return DRAW
        if is_unfinished(cell):
            return UNFINISHED
        raise CellError(
            f"the winner {clean(cell)[:40]!r} is neither player. Give a player's name, "
            "the name of its column, or 'draw'"
        )

    def _from_scores(self, cells: list[str]) -> int:
        ours, theirs = cells[self._at["score"]], cells[self._at["opponent_score"]]
        return higher_score(theirs, ours) if self._is_reversed else higher_score(ours, theirs)

    def _from_order(self, cells: list[str]) -> int:
        """The first player won, unless another column says that it was a draw."""
        at = self._at
        if (winner := self._identity(cells[at["player"]])) == self._header:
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
        numbers = self._numbers | {number}
        if not any(numbers <= coding for coding in _CODINGS):
            listed = ", ".join(f"{number:g}" for number in sorted(numbers))
            raise CellError(
                f"results of {listed} could be read in more than one way. "
                "Use 1/0.5/0, 1/0/-1 or win/draw/loss"
            )
        self._numbers = numbers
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
        if self._by_side and self._either_way and side is not None:
            raise CellError(
                f"the winner {self._either_way!r} could be a player's name or a side. "
                "Write results as win/draw/loss, from the first player's side"
            )
        return outcome

    def _side_of(self, cell: str) -> int | None:
        if margin := _BY_A_MARGIN.fullmatch(label(cell)):
            self._by_margin = True
            return self._sides.get("black" if margin[1][0] == "b" else "white")
        return self._sides.get(re.sub(r"(wins?|won)$", "", label(cell)))


def _side_words(layout: Layout) -> dict[str, int]:
    """What may stand for each side: `home_team`, `home` and `H`, or `model_a` and `a`."""
    words: dict[str, int] = {}
    a, b = layout.sides
    for side, role, outcome in (a, "player", WIN), (b, "opponent", LOSS):
        short = side[-1] if a[:-1] == b[:-1] else side[0] if layout.first_mover else side
        words |= dict.fromkeys([side, short, label(layout.header[layout.at[role]])], outcome)
    return words
