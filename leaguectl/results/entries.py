"""Reads rows of one player each into arrays, and settles which columns name players and games."""

import math
import unicodedata
from array import array
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.results.finishes import READERS
from leaguectl.results.layout import Layout, label
from leaguectl.results.roster import Roster, identity
from leaguectl.results.spreadsheet import CellError, Row, Rows, clean
from leaguectl.results.vocabulary import is_unfinished


@dataclass(frozen=True, eq=False)
class Entries:
    """An entry is one player in one game. The last axis of each array has one for every row."""

    line: np.ndarray
    game: np.ndarray
    player: np.ndarray
    team: np.ndarray
    """One who plays alone is a team of its own."""
    finishes: np.ndarray
    """A row for each of the layout's `outcomes`."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, each.name)[..., rows] for each in fields(self)))


def choose_player(layout: Layout, sample: list[Row]) -> Layout:
    """Picks the first of the candidate columns that names nobody twice in a game of `sample`."""
    keys = [*layout.choices["game"], *layout.choices["occasion"]]
    first, *others = layout.choices["player"]
    if label(layout.header[first]).startswith("team"):
        others = [at for at in others if all(_is_a_name(cells[at]) for _, cells in sample)]
    fitting = [
        at
        for at in (first, *others)
        if len({tuple(cells[i] for i in (at, *keys)) for _, cells in sample}) == len(sample)
    ]
    player = next(iter(fitting), first)
    at = {role: i for role, i in layout.at.items() if i != player} | {"player": player}
    rivals = [*(i for i in fitting if i != player), *(i for i in at.values() if i != player)]
    rivals += [first] * (player != first)
    is_plain = "player" in layout.named or label(layout.header[player]).startswith("player")
    if is_plain or not rivals:
        return replace(layout, at=at)
    guess = (
        f"Those in {layout.title(player)} are rated. To rate {layout.title(rivals[0])}, add "
        f"{layout.flags(player=rivals[0])}."
    )
    return replace(layout, at=at, guesses=(guess,))


def read_entries(
    rows: Rows, layout: Layout, roster: Roster, path: Path
) -> tuple[Entries, list[int]]:
    """The entries with each game's together, and the columns that told the games apart."""
    (main, main_at), *others = (next(iter(at.items())) for at in layout.outcomes)
    read, attempts = READERS[main], [(_lenient(READERS[role]), at) for role, at in others]
    player_at, team_at, ids = layout.at["player"], layout.at.get("team"), layout.choices["game"]
    keys = [(_Numbers(_id), at) for at in (*ids, *layout.choices["occasion"])]
    teams, numbers, finishes, width = _Numbers(_team), array("q"), array("d"), len(layout.header)
    for line, cells in rows:
        try:
            if len(cells) != width:
                layout.complete(cells)
            finish, player = read(cells[main_at]), roster[cells[player_at]]
            key = [numbered[cells[at]] for numbered, at in keys]
            if max(key[: len(ids) or None]) < 0:
                raise CellError("the row names no game. Fill in its id on every row")
        except CellError as error:
            if layout.is_filler(cells):
                continue
            raise UsageError(f"{path}, line {line}: {error}.") from None
        numbers.fromlist([line, player, -1 if team_at is None else teams[cells[team_at]], *key])
        finishes.append(finish)
        for attempt, at in attempts:
            finishes.append(attempt(cells[at]))
    lines, players, team_of, *parts = np.array(numbers, np.int64).reshape(-1, 3 + len(keys)).T
    team_of = np.where(team_of < 0, len(teams) + players, team_of)
    table = np.array(finishes).reshape(-1, len(layout.outcomes)).T
    is_best = table[0] == np.nanmin(table[0], initial=math.inf) if main != "score" else None
    game, used = _games(parts, len(ids), players, is_best)
    entries = Entries(lines, game, players, team_of, table)
    return entries[np.argsort(game, kind="stable")], [keys[part][1] for part in used]


def earliest(group: np.ndarray, member: np.ndarray) -> np.ndarray:
    """For each row, the first row of the same member in the same group."""
    keys = group * (member.max(initial=0) + 2) + member
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return first[index]


def _games(
    parts: list[np.ndarray], ids: int, player: np.ndarray, is_best: np.ndarray | None
) -> tuple[np.ndarray, list[int]]:
    """Each row's game, as its first row, and which of `parts` name it. The first `ids` always do.

    Another joins them if that keeps a player from being in a game twice, or if it divides games
    into ones that each have a winner and an opponent, as a season divides the races numbered 1.
    """

    def faults(game: np.ndarray) -> tuple[int, int]:
        sizes = np.bincount(game)
        has_a_winner = sizes > 0 if is_best is None else np.bincount(game, is_best) > 0
        twice = np.count_nonzero(earliest(game, player) != np.arange(len(game)))
        return int(twice), int(np.count_nonzero((sizes == 1) | ((sizes > 0) & ~has_a_winner)))

    game, used = np.zeros(len(player), np.int64), []
    for number, part in enumerate(parts):
        if np.array_equal(divided := earliest(game, part), game):
            continue
        if number >= ids:
            (twice, broken), (twice_now, broken_now) = faults(game), faults(divided)
            is_sound = broken_now <= broken and (is_best is not None or not ids)
            if not (twice_now < twice or is_sound):
                continue
        game = divided
        used.append(number)
    return game, used


class _Numbers(dict[str, int]):
    """Gives games or teams rising numbers as they appear. A blank cell is -1."""

    def __init__(self, spelling: Callable[[str], str]) -> None:
        self._spelling = spelling

    def __missing__(self, cell: str) -> int:
        if not (name := self._spelling(cell)):
            return -1
        number = self[cell] = self.setdefault(name, len(self))
        return number


def _lenient(read: Callable[[str], float]) -> Callable[[str], float]:
    @lru_cache(maxsize=4096)
    def attempt(cell: str) -> float:
        try:
            return read(cell)
        except CellError:
            return math.nan

    return attempt


def _id(cell: str) -> str:
    return unicodedata.normalize("NFKC", clean(cell))


def _team(cell: str) -> str:
    return "" if is_unfinished(cell) else identity(cell).rstrip(".")


def _is_a_name(cell: str) -> bool:
    return any(map(str.isalpha, cell))
