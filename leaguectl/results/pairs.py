"""Reads rows that name two players: one game each, or counts of many.

The order of rows does not matter, and memory grows with the number of pairs, not of rows.
"""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_PLAYERS
from leaguectl.rating.counts import PairCounts
from leaguectl.results.cross_check import DISPUTED, CrossCheck
from leaguectl.results.layout import Layout
from leaguectl.results.openings import OpeningPairs
from leaguectl.results.results import Results
from leaguectl.results.roster import Roster
from leaguectl.results.spreadsheet import CellError, Row, Rows, clean, parse_number
from leaguectl.results.vocabulary import (
    DRAW,
    LOSS,
    UNFINISHED,
    WIN,
    ZERO,
    is_called_off,
    is_true,
)

_MAX_COUNT = 1e12
_ROWS_AT_ONCE = 500_000
_OUTCOMES = ZERO + 1
_TALLIES = {"wins": WIN, "draws": DRAW, "losses": LOSS}


def read_pairs(rows: Rows, sample: list[Row], layout: Layout, path: Path) -> Results:
    """The counts are split by side, with the layout's `player` on the first side."""
    at, width = layout.at, len(layout.header)
    player, opponent = at["player"], at["opponent"]
    neutral, opening = at.get("neutral"), at.get("opening")
    columns = layout.outcomes[0]
    tallies = [(columns[role], outcome) for role, outcome in _TALLIES.items() if role in columns]
    check = None if tallies else CrossCheck(layout, sample)
    read = check.read if check else partial(_has_counts, at.get("status"))
    roster, totals, openings = Roster(), _Totals(), OpeningPairs()
    keys, games = totals.new_keys, totals.new_games
    own_games = unfinished = 0
    for line, cells in rows:
        try:
            if len(cells) != width:
                layout.complete(cells)
            if (outcome := read(cells)) == UNFINISHED:
                unfinished += not layout.is_filler(cells)
                continue
            if check and outcome == DISPUTED:
                check.dispute(line, cells)
                continue
            if tallies:
                counts = [_count(cells[column]) for column, _ in tallies]
            a, b = roster[cells[player]], roster[cells[opponent]]
            if a == b:
                _check_same(cells[player], cells[opponent])
                own_games += 1
            is_neutral = neutral is not None and is_true(cells[neutral])
        except CellError as error:
            if layout.is_filler(cells):
                continue
            raise UsageError(f"{path}, line {line}: {error}.") from None
        key = ((a * MAX_PLAYERS + b) * 2 + is_neutral) * _OUTCOMES
        if tallies:
            keys += (key + outcome for _, outcome in tallies)
            games += counts
        else:
            keys.append(key + outcome)
            if opening is not None:
                openings.add(cells[opening], a, b, outcome)
        if len(keys) > totals.room:
            totals.add_up()

    zero = check.main.zero if check else LOSS
    names, pair_counts = totals.counts(roster, zero)
    try:
        if check:
            check.main.check(names)
    except CellError as error:
        raise UsageError(f"{path}: {error}.") from None
    notes = []
    if unfinished:
        notes.append(
            f"Unfinished games are not rated: skipped {unfinished:,}."
            + " If no winner means a draw, write 'draw' there." * ("winner" in columns)
        )
    reading = check.notes() if check else layout.guesses
    if not len(pair_counts.first):
        raise UsageError(
            " ".join([f"{path} holds no games between two different players.", *notes, *reading])
        )
    if own_games:
        notes.append(f"Rows of a player against itself change no rating: skipped {own_games:,}.")
    if (effect := openings.design_effect(zero)) != 1:
        notes.append(
            "The games come in pairs from one opening, with sides swapped. The intervals take the "
            f"pair as the unit, which makes them {effect**0.5:.2f} times as wide."
        )
    notes += [*reading, *roster.notes()]
    return Results(names, pair_counts, notes, design_effect=effect)


class _Totals:
    """Games by key, which packs the player, the opponent, neutral ground and the outcome."""

    def __init__(self) -> None:
        self._keys: np.ndarray = np.zeros(0, np.int64)
        self._games: np.ndarray = np.zeros(0)
        self.new_keys: list[int] = []
        self.new_games: list[float] = []
        """Of each new key. It stays empty where a row is one game."""
        self.room = _ROWS_AT_ONCE

    def add_up(self) -> None:
        keys = np.r_[self._keys, np.array(self.new_keys, np.int64)]
        games = np.r_[self._games, np.array(self.new_games or np.ones(len(self.new_keys)))]
        self._keys, index = np.unique(keys, return_inverse=True)
        self._games, self.room = np.bincount(index, games), max(self.room, len(self._keys))
        self.new_keys.clear()
        self.new_games.clear()

    def counts(self, roster: Roster, zero: int) -> tuple[list[str], PairCounts]:
        self.add_up()
        shape = MAX_PLAYERS, MAX_PLAYERS, 2, _OUTCOMES
        a, b, neutral, outcome = np.unravel_index(self._keys, shape)
        names, rank = roster.alphabetical(a, b)
        outcome = np.where(outcome == ZERO, zero, outcome)
        wins, draws, losses = (self._games * (outcome == each) for each in _TALLIES.values())
        return names, PairCounts.of(len(names), rank[a], rank[b], wins, draws, losses, 1 - neutral)


def _has_counts(status: int | None, cells: list[str]) -> int:
    """Stands in for the outcome of a row of counts: UNFINISHED if it was called off."""
    return UNFINISHED if status is not None and is_called_off(cells[status]) else WIN


def _check_same(player: str, opponent: str) -> None:
    if clean(player) != clean(opponent):
        raise CellError(f"{player!r} and {opponent!r} differ only in letter case. Rename one")


@lru_cache(maxsize=4096)
def _count(cell: str) -> float:
    if not clean(cell):
        raise CellError("a count is empty. Write 0 if there were no such games")
    count = parse_number(cell)
    if count > _MAX_COUNT:
        raise CellError(f"{count:g} is more games than the limit of {_MAX_COUNT:g} a row")
    return count
