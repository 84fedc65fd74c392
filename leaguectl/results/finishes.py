"""Reads how one player finished, from a place, a score or a result. Lower numbers are better."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

from leaguectl.results import vocabulary
from leaguectl.results.spreadsheet import CellError, clean

LAST, ABSENT = 1e300, 2e300
"""For a player who did not finish, and one who did not start. NaN is no result."""

_PLACE = re.compile(r"[pt=#]?(\d{1,9})(?:\.0*|st|nd|rd|th|=)?")
_WORDS = {
    **dict.fromkeys(["dnf", "dsq", "dq", "ret", "nc", "ex", "otl", "r", "mc", "cut", "lap"], LAST),
    **dict.fromkeys(["didnotfinish", "disqualified", "retired", "notclassified", "n/c"], LAST),
    **dict.fromkeys(["dns", "dnq", "dnpq", "dnp", "wd", "didnotstart", "withdrawn"], ABSENT),
}


def _word(cell: str) -> float | None:
    return _WORDS.get(vocabulary.spelling(cell).replace(".", ""))


@lru_cache(maxsize=4096)
def _place(cell: str) -> float:
    text = vocabulary.spelling(cell)
    if ordinal := _PLACE.fullmatch(text):
        return float(ordinal[1])
    if (place := _word(cell)) is not None:
        return place
    if text.isalpha() and not vocabulary.is_unfinished(cell):
        raise CellError(
            f"{clean(cell)[:40]!r} is not a place. Number them from 1, the winner, and write DNF "
            "for last or DNS for absent"
        )
    return math.nan if (number := vocabulary.score(cell)) is None else number


@lru_cache(maxsize=65_536)
def _score(cell: str) -> float:
    return _word(cell) or (math.nan if (score := vocabulary.score(cell)) is None else -score)


@lru_cache(maxsize=4096)
def _result(cell: str) -> float:
    scores = {vocabulary.WIN: 1.0, vocabulary.DRAW: 0.5, vocabulary.LOSS: 0.0}
    if (outcome := vocabulary.word(cell)) is not None:
        return -scores.get(outcome, math.nan)
    if (place := _score(cell)) < -1:
        raise CellError(
            f"the result {clean(cell)[:40]!r} could be a place or a score. "
            "Say which with --column place=NAME or --column score=NAME"
        )
    return place


READERS: dict[str, Callable[[str], float]] = {"place": _place, "score": _score, "result": _result}
