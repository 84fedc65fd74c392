"""Reads rows that each give one player's place in a game, perhaps in a team."""

import math
import re
from array import array
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_PLAYERS_IN_A_GAME
from leaguectl.rating.teams import Placings
from leaguectl.results import outcomes
from leaguectl.results.columns import Layout
from leaguectl.results.results import Results
from leaguectl.results.roster import Roster, identity
from leaguectl.results.spreadsheet import CellError, Rows, clean

_PLACE = re.compile(r"[t=#]?(\d{1,9})(?:\.0*|st|nd|rd|th|=)?")
_DID_NOT_FINISH = {"dnf", "dsq", "dq", "ret"}
_LAST = 1e300
_SLOW_ROWS = 20_000


def read_places(rows: Rows, layout: Layout, path: Path) -> Results:
    """Games are in the order of their first rows. A game's rows need not be together."""
    roster = Roster()
    columns = _columns(rows, layout, roster, path)
    by_game = np.argsort(columns[1], kind="stable")
    line, game, player, team, place = (column[by_game] for column in columns)
    own_row = _earliest(game, player)
    team_row = _earliest(game, team) if "team" in layout.at else own_row
    _check(line, game, own_row, place - place[team_row], path)

    sides = np.bincount(game, team_row == np.arange(len(game)))
    unfinished = np.bincount(game, np.isnan(place)) > 0
    alone = (sides == 1) & ~unfinished
    left_out = {"with a result missing": unfinished, "with no opponent": alone}
    notes = [
        f"Games {what} are not rated: skipped {skipped.sum():,}."
        for what, skipped in left_out.items()
        if skipped.any()
    ]
    kept = ~(unfinished | alone)[game]
    if not kept.any():
        raise UsageError(" ".join([f"{path} holds no games between two players.", *notes]))
    game, player, team, place = game[kept], player[kept], team[kept], place[kept]

    names, rank = roster.alphabetical(player)
    starts = np.flatnonzero(np.diff(game, prepend=-1, append=-1))
    placings = Placings(starts, rank[player], team, place)
    counts = placings.head_to_head(len(names))
    if "score" in layout.at:
        notes.append("The higher score was taken to win. If the lower does, name it as the place.")
    notes += roster.notes()
    if np.diff(starts).max() == 2:
        return Results(names, counts, notes)
    if "team" not in layout.at and counts.draws.any():
        notes.append(
            "Players with the same place tied. If they were a team, say which column holds it: "
            "--column team=NAME."
        )
    notes.append(
        "Games of teams or of three or more are rated by TrueSkill, from 25, in the file's order."
        + " With this many, that takes a while." * (len(game) > _SLOW_ROWS)
    )
    return Results(names, counts, notes, placings=placings)


class _Numbers(dict[str, int]):
    """Gives games or teams rising numbers as they appear. A blank cell is -1."""

    def __init__(self, spelling: Callable[[str], str]) -> None:
        self._spelling = spelling

    def __missing__(self, cell: str) -> int:
        if not (name := self._spelling(cell)):
            return -1
        number = self[cell] = self.setdefault(name, len(self))
        return number


def _columns(rows: Rows, layout: Layout, roster: Roster, path: Path) -> list[np.ndarray]:
    """Each row's line, game, player, team and place. One who plays alone is a team of its own."""
    at, width = layout.at, len(layout.header)
    role = next(role for role in _READERS if role in at)
    read, place_at = _READERS[role], at[role]
    game_at, player_at, team_at = at["game"], at["player"], at.get("team")
    games, teams, numbers, places = _Numbers(clean), _Numbers(_team), array("q"), array("d")
    for line, cells in rows:
        try:
            if len(cells) != width:
                layout.check_width(cells)
            place, player = read(cells[place_at]), roster[cells[player_at]]
            if (game := games[cells[game_at]]) < 0:
                raise CellError("the row names no game. Fill in its id on every row")
        except CellError as error:
            if layout.is_filler(cells):
                continue
            raise UsageError(f"{path}, line {line}: {error}.") from None
        numbers.fromlist([line, game, player, -1 if team_at is None else teams[cells[team_at]]])
        places.append(place)
    lines, game_of, player_of, team_of = np.array(numbers, np.int64).reshape(-1, 4).T
    team_of = np.where(team_of < 0, len(teams) + player_of, team_of)
    return [lines, game_of, player_of, team_of, np.array(places)]


def _check(
    line: np.ndarray, game: np.ndarray, own_row: np.ndarray, behind_team: np.ndarray, path: Path
) -> None:
    most, differs, sizes = MAX_PLAYERS_IN_A_GAME, abs(behind_team) > 0, np.bincount(game)[game]
    faults = {
        "the player is in this game twice. Give each game an id of its own, or say which column "
        "holds it: --column game=NAME": own_row != np.arange(len(game)),
        "the player's result differs from a teammate's. Give them all the team's place": differs,
        f"the game has more than {most:,} players, which is the limit": sizes > most,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise UsageError(f"{path}, line {line[rows].min()}: {fault}.")


def _earliest(game: np.ndarray, member: np.ndarray) -> np.ndarray:
    """For each row, the first row of the same player or team in the same game."""
    keys = game * (member.max(initial=0) + 1) + member
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return first[index]


def _team(cell: str) -> str:
    return "" if outcomes.is_unfinished(cell) else identity(cell).rstrip(".")


@lru_cache(maxsize=4096)
def _place(cell: str) -> float:
    """Lower is better, and NaN is no result."""
    text = outcomes.spelling(cell)
    if ordinal := _PLACE.fullmatch(text):
        return float(ordinal[1])
    if text in _DID_NOT_FINISH:
        return _LAST
    if text.isalpha() and not outcomes.is_unfinished(cell):
        raise CellError(f"{clean(cell)[:40]!r} is not a place. Number them from 1, the winner")
    return math.nan if (number := outcomes.score(cell)) is None else number


def _score(cell: str) -> float:
    return math.nan if (score := outcomes.score(cell)) is None else -score


@lru_cache(maxsize=4096)
def _result(cell: str) -> float:
    scores = {outcomes.WIN: 1.0, outcomes.DRAW: 0.5, outcomes.LOSS: 0.0}
    if (outcome := outcomes.word(cell)) is not None:
        return -scores.get(outcome, math.nan)
    if (place := _score(cell)) < -1:
        raise CellError(
            f"the result {clean(cell)[:40]!r} could be a place or a score. "
            "Say which with --column place=NAME or --column score=NAME"
        )
    return place


_READERS: dict[str, Callable[[str], float]] = {"place": _place, "score": _score, "result": _result}
