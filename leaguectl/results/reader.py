"""Reads a CSV of results from anywhere into counts that are ready for the fit."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_PLAYERS
from leaguectl.rating.counts import PairCounts
from leaguectl.results.spreadsheet import CellError, clean, open_text, parse_number, table

_COLUMNS = "player, opponent and result, or player, opponent, wins, draws and losses"
_COUNTS = ("wins", "draws", "losses")
_WIN, _DRAW, _LOSS = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_SCORES = {1.0: _WIN, 0.5: _DRAW, 0.0: _LOSS}
_RESULTS = {
    **dict.fromkeys(["win", "won", "w", "1-0"], _WIN),
    **dict.fromkeys(["draw", "drawn", "tie", "d", "1/2", "1/2-1/2", "0.5-0.5"], _DRAW),
    **dict.fromkeys(["loss", "lost", "lose", "l", "0-1"], _LOSS),
}
_SPELLINGS = str.maketrans({"½": "1/2", ",": ".", " ": None} | dict.fromkeys("\u2013\u2212:", "-"))
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f]")
_MAX_COUNT = 1e12
_MAX_NAME = 1_000
_ROWS_AT_ONCE = 250_000


@dataclass(frozen=True, eq=False)
class Results:
    """`names` in alphabetical order, their `counts`, and `notes` to show to the user."""

    names: list[str]
    counts: PairCounts
    notes: list[str]


def read_results(path: Path | str) -> Results:
    """Reads one game a row (`result`) or many (`wins`, `draws`, `losses`), from `player`'s side.

    The order of rows does not matter, and memory grows with the number of pairs, not of rows.
    """
    path = Path(path)
    try:
        with open_text(path) as file:
            return _read(table(file, path, _is_header), path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"{path} is cut short or is not text. Save it as UTF-8 CSV.") from None


class _Roster(dict[str, int]):
    """Numbers players as they appear, by the text of their cell, ignoring case and width."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.names: list[str] = []
        self.respelled: dict[int, str] = {}

    def __missing__(self, cell: str) -> int:
        if not (name := clean(cell)):
            raise CellError("the player or the opponent has no name")
        if _CONTROL.search(cell.strip()) or len(name) > _MAX_NAME:
            raise CellError(f"the name {cell[:40]!r} is too long or holds a control character")
        key = unicodedata.normalize("NFKC", name).casefold()
        number = self.numbers.setdefault(key, len(self.names))
        if number == MAX_PLAYERS:
            raise CellError(f"there are more than {MAX_PLAYERS:,} players, which is the limit")
        if number == len(self.names):
            self.names.append(name)
        elif name != self.names[number]:
            self.names[number], self.respelled[number] = sorted([name, self.names[number]])
        if len(self) < 2 * MAX_PLAYERS:
            self[cell] = number
        return number


def _read(rows: Iterator[tuple[int, list[str]]], path: Path) -> Results:
    line, cells = next(rows, (0, []))
    if not cells:
        raise UsageError(f"{path} has no header. Start it with a line that names {_COLUMNS}.")
    roster, own_games = _Roster(), 0
    counts, pending = _no_counts(), list[float]()
    try:
        header = _labels(cells)
        player, opponent, result, tallies = _columns(header)
        width = len(cells)
        for line, cells in rows:  # noqa: B007 (the handler below reports the line)
            try:
                if len(cells) != width:
                    _check_width(cells, width, max(player, opponent, result, *tallies))
                outcome = _tally(cells, tallies) if tallies else _outcome(cells[result])
                a, b = roster[cells[player]], roster[cells[opponent]]
            except CellError:
                if _labels(cells) in ([], header):  # A blank row, or files joined end to end.
                    continue
                raise
            if a == b:
                _check_same(cells[player], cells[opponent])
                own_games += 1
            pending += (a, b, *outcome)
            if len(pending) > 5 * max(_ROWS_AT_ONCE, len(counts.first)):
                counts, pending = _added(counts, pending), []
    except CellError as error:
        raise UsageError(f"{path}, line {line}: {error}.") from None
    counts = _added(counts, pending)
    if not len(counts.first):
        raise UsageError(f"{path} holds no games between two different players.")
    return _alphabetical(roster, counts, own_games)


def _labels(cells: list[str]) -> list[str]:
    labels = [clean(cell).casefold() for cell in cells]
    while labels and not labels[-1]:
        labels.pop()
    return labels


def _is_header(cells: list[str]) -> bool:
    return {"player", "opponent"} <= set(_labels(cells))


def _columns(header: list[str]) -> tuple[int, int, int, list[int]]:
    """Where player, opponent, result and the three counts are; -1 for an absent one."""
    for label in ("player", "opponent", "result", *_COUNTS):
        if header.count(label) > 1:
            raise CellError(f"two columns are named {label!r}")
    tallies = [header.index(label) if label in header else -1 for label in _COUNTS]
    pair = header.index("player"), header.index("opponent")
    has_counts = "wins" in header and "losses" in header
    if "result" in header and has_counts:
        raise CellError("there are both a result column and counts. Keep one of them")
    if "result" in header:
        return *pair, header.index("result"), []
    if not has_counts:
        raise CellError(f"the columns must include {_COLUMNS}")
    if "draws" not in header and (near := {"draw", "drawn", "ties", "tie", "d"} & set(header)):
        raise CellError(f"if the column {min(near)!r} counts draws, name it 'draws'")
    return *pair, -1, tallies


def _check_width(cells: list[str], width: int, last_needed: int) -> None:
    if len(cells) <= last_needed:
        raise CellError(f"the row has {len(cells)} of the header's {width} columns")
    # An unquoted 0,5 shifts an empty last column out of the table, which looks harmless.
    split_half = len(cells) > width and ("0", "5") in pairwise(cells)
    if split_half or any(map(clean, cells[width:])):
        raise CellError(
            f"the row has {len(cells)} columns and the header {width}. "
            "Put quotes around a name or a number that holds the delimiter"
        )


def _check_same(player: str, opponent: str) -> None:
    if clean(player) != clean(opponent):
        raise CellError(f"{player!r} and {opponent!r} differ only in letter case. Rename one")


@lru_cache(maxsize=1024)
def _outcome(cell: str) -> tuple[float, ...]:
    if outcome := _RESULTS.get(clean(cell).casefold().translate(_SPELLINGS)):
        return outcome
    with suppress(KeyError, ValueError):
        return _SCORES[float(clean(cell).replace(",", "."))]
    raise CellError(
        f"{clean(cell)[:40]!r} is not a result. "
        "Use win/draw/loss, W/D/L, 1/0.5/0, or 1-0, 1/2-1/2 and 0-1"
    )


def _tally(cells: list[str], columns: list[int]) -> tuple[float, ...]:
    wins, draws, losses = columns
    return _count(cells[wins]), _count(cells[draws]) if draws >= 0 else 0.0, _count(cells[losses])


@lru_cache(maxsize=4096)
def _count(cell: str) -> float:
    if not clean(cell):
        raise CellError("a count is empty. Write 0 if there were no such games")
    count = parse_number(cell)
    if count > _MAX_COUNT:
        raise CellError(f"{count:g} is more games than the limit of {_MAX_COUNT:g} a row")
    return count


def _no_counts() -> PairCounts:
    return PairCounts.of(MAX_PLAYERS, [], [], [], [], [])


def _added(counts: PairCounts, rows: list[float]) -> PairCounts:
    """`counts` and flattened rows of (player, opponent, wins, draws, losses) together."""
    old = counts.first, counts.second, counts.wins, counts.draws, counts.losses
    new = np.fromiter(rows, np.float64, len(rows)).reshape(-1, 5).T
    return PairCounts.of(MAX_PLAYERS, *np.hstack([old, new]))


def _alphabetical(roster: _Roster, counts: PairCounts, own_games: int) -> Results:
    order = [roster.numbers[key] for key in sorted(roster.numbers)]
    rank = np.argsort(order)
    first, second = rank[counts.first], rank[counts.second]
    counts = PairCounts.of(len(order), first, second, counts.wins, counts.draws, counts.losses)
    notes = []
    if own_games:
        notes.append(f"Rows of a player against itself change no rating: skipped {own_games:,}.")
    if roster.respelled:
        number, other = next(iter(roster.respelled.items()))
        notes.append(
            "Names that differ only in letter case are one player, "
            f"such as {roster.names[number]!r} and {other!r}."
        )
    return Results([roster.names[number] for number in order], counts, notes)
