"""The words and score lines that people use for how a game ended. Each fills one cell."""

import re
from functools import lru_cache

from leaguectl.results.spreadsheet import CellError, clean, parse_number

WIN, DRAW, LOSS, ZERO, UNFINISHED = range(5)
"""From the first player's side. ZERO is a loss, unless the file also has -1, when it is a draw."""

DRAWS = {
    "draw",
    "drawn",
    "drew",
    "tie",
    "tied",
    "bothbad",
    "stalemate",
    "jigo",
    "1/2",
    "1/2-1/2",
    "=",
}
WORDS = {
    **dict.fromkeys(["win", "wins", "won", "w", "victory"], WIN),
    **dict.fromkeys([*DRAWS, "d", "t", "x"], DRAW),
    **dict.fromkeys(["loss", "lost", "lose", "loses", "l", "defeat"], LOSS),
}
_CALLED_OFF = {
    *("unfinished", "unterminated", "ongoing", "inprogress", "pending", "scheduled", "notstarted"),
    *("aborted", "abandoned", "postponed", "cancelled", "canceled", "void", "notplayed"),
}
_NOT_FINISHED = {
    *_CALLED_OFF,
    *("", "*", "?", "-", "--", "p-p", "na", "n/a", "#n/a", "nan", "null", "none", "tbd"),
    *("noresult", "\\n"),
}
_FLAGS = {
    **dict.fromkeys(["true", "yes", "y", "t", "1", "1.0"], True),
    **dict.fromkeys(["false", "no", "n", "f", "0", "0.0", ""], False),
}
_SPELLINGS = str.maketrans(
    {"½": "1/2", ",": ".", " ": None, "_": None} | dict.fromkeys("\u2013\u2014\u2212:", "-")
)
_REMARK = re.compile(r"(?<=.)(\(.*\)|\{.*\})$|(?<=\d)(aet|ot)$")
_POINTS = r"(\d{0,3}1/2|\d{1,3}(?:\.\d\d?)?)"
SCORE_LINE = re.compile(f"([wdlt])?{_POINTS}-{_POINTS}")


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
    if text in WORDS:
        return WORDS[text]
    if line := SCORE_LINE.fullmatch(text):
        ours, theirs = (float(points.replace("1/2", ".5")) for points in line.groups()[1:])
        return WORDS[line[1]] if line[1] else _compare(ours, theirs)
    return UNFINISHED if text in _NOT_FINISHED else None


def is_bare_score_line(cell: str) -> bool:
    """Whether it has a winner but does not say whose points come first, as 0-1 and unlike L 0-1."""
    line = SCORE_LINE.fullmatch(spelling(cell))
    return line is not None and not line[1] and word(cell) != DRAW


@lru_cache(maxsize=65_536)
def score(cell: str) -> float | None:
    """None if the game was not played."""
    return None if is_unfinished(cell) else parse_number(cell, signed=True)


@lru_cache(maxsize=65_536)
def higher_score(our_cell: str, their_cell: str) -> int:
    ours, theirs = score(our_cell), score(their_cell)
    if ours is None and theirs is None:
        return UNFINISHED
    if ours is None or theirs is None:
        raise CellError("only one side has a score. Write 0 if the other scored nothing")
    return _compare(ours, theirs)


def _compare(ours: float, theirs: float) -> int:
    return WIN if ours > theirs else LOSS if ours < theirs else DRAW
