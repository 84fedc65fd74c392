"""Reads rows that each give one player's place in a game, perhaps in a team."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_PLAYERS_IN_A_GAME
from leaguectl.rating.teams import Placings
from leaguectl.results.entries import Entries, choose_player, earliest, read_entries
from leaguectl.results.finishes import ABSENT, LAST
from leaguectl.results.layout import Layout
from leaguectl.results.results import Results
from leaguectl.results.roster import Roster
from leaguectl.results.spreadsheet import Row, Rows
from leaguectl.results.vocabulary import is_bare_score_line

_SHOWN = 4


def read_places(rows: Rows, sample: list[Row], layout: Layout, path: Path) -> Results:
    """Games are in the order of their first rows. A game's rows need not be together."""
    roster, layout = Roster(), choose_player(layout, sample)
    entries, keys = read_entries(rows, layout, roster, path)
    notes, guesses = [], list(layout.guesses)
    if not set(keys) <= set(layout.choices["game"]):
        guesses.append(
            f"Games are told apart by {layout.title(*keys)}. If that is wrong, give "
            "--column game=NAME for each column that does."
        )
    if (absent := entries.finishes[0] == ABSENT).any():
        notes.append(f"Players who did not start are left out of those games: {absent.sum():,}.")
    entries = entries[~absent]
    _check_players(entries, path)
    _check_score_lines(entries, layout, sample, path)
    entries, disputed = _settle_finishes(entries, layout, guesses)
    entries = _settle_teams(entries, layout, guesses, path)

    game = entries.game
    sides = np.bincount(game, earliest(game, entries.team) == np.arange(len(game)))
    unfinished = np.bincount(game, np.isnan(entries.finishes[0])) > 0
    alone = (sides == 1) & ~unfinished
    left_out = {
        "with a result missing": unfinished,
        "with no opponent": alone,
        "whose columns contradict each other": disputed,
    }
    notes += [
        f"Games {what} are not rated: skipped {skipped.sum():,}."
        for what, skipped in left_out.items()
        if skipped.any()
    ]
    if not len(game) or not len((entries := entries[~(unfinished | alone | disputed)[game]]).game):
        raise UsageError(
            " ".join([f"{path} holds no games between two players.", *notes, *guesses])
        )

    names, rank = roster.alphabetical(entries.player)
    starts = np.flatnonzero(np.diff(entries.game, prepend=-1, append=-1))
    placings = Placings(starts, rank[entries.player], entries.team, entries.finishes[0])
    counts = placings.head_to_head(len(names))
    if guesses:
        notes += [*guesses, _example(placings, names, entries.line[0])]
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
    )
    return Results(names, counts, notes, placings=placings)


def _check_players(entries: Entries, path: Path) -> None:
    game, most = entries.game, MAX_PLAYERS_IN_A_GAME
    is_twice = earliest(game, entries.player) != np.arange(len(game))
    is_crowded = np.bincount(game)[game] > most
    faults = {
        "the player is in this game twice. Give each game an id of its own, or repeat "
        "--column game=NAME for the columns that tell games apart": is_twice,
        f"the game has more than {most:,} players, which is the limit": is_crowded,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise UsageError(f"{path}, line {entries.line[rows].min()}: {fault}.")


def _check_score_lines(entries: Entries, layout: Layout, sample: list[Row], path: Path) -> None:
    """Refuses a game's own result, such as 0-1, on each player's row. It would count as a draw."""
    if (column := layout.outcomes[0].get("result")) is None:
        return
    lines = [line for line, cells in sample if is_bare_score_line(cells[column])]
    game, finish = entries.game, entries.finishes[0]
    is_level = np.bincount(game, finish != finish[earliest(game, game)])[game] == 0
    if (rows := is_level & (np.bincount(game)[game] > 1) & np.isin(entries.line, lines)).any():
        raise UsageError(
            f"{path}, line {entries.line[rows].min()}: every player of the game has the same "
            "result, so it does not say who won. Write win or loss on each row, or name a column "
            "of places or scores."
        )


def _settle_finishes(
    entries: Entries, layout: Layout, guesses: list[str]
) -> tuple[Entries, np.ndarray]:
    """Keeps the finishes of one column. Also returns the games that its result column disputes."""
    roles, columns = zip(*(next(iter(at.items())) for at in layout.outcomes), strict=True)
    game, finishes = entries.game, entries.finishes

    def clashes(a: int, b: int) -> np.ndarray:
        """The games that two columns order differently. A score may run either way."""
        ways = [1, -1] if roles[b] == "score" else [1]
        return min((_clashes(game, finishes[a], way * finishes[b]) for way in ways), key=np.sum)

    # Of a `rank` and a `position`, one may be a seeding or a seat. A score or a result tells which.
    rivals = [k for k, role in enumerate(roles) if role == roles[0]]
    witnesses = range(len(rivals), len(roles))
    main = min(rivals, key=lambda k: sum(clashes(k, witness).sum() for witness in witnesses))
    disputed = np.zeros(game.max(initial=-1) + 1, bool)
    for other in (k for k in range(len(roles)) if k != main):
        if (games := clashes(main, other)).any():
            guesses.append(
                f"{layout.title(columns[main], columns[other])} disagree on {games.sum():,} "
                f"game(s), such as that on line {entries.line[games[game]].min()}, and "
                f"{layout.title(columns[main])} is used. To go by one alone, add "
                f"{layout.flags(**{roles[main]: columns[main]})} or "
                f"{layout.flags(**{roles[other]: columns[other]})}."
            )
            disputed |= games & (roles[other] == "result")
    if roles[main] == "score" and "score" not in layout.named:
        flag = layout.flags(place=columns[main])
        guesses.append(f"The higher score was taken to win. If the lower does, add {flag}.")
    elif roles[main] == "place" and "place" not in layout.named:
        without_zero = np.bincount(game, finishes[main] <= 0)[game] == 0
        if (finishes[main] < 0).any() or 0 < without_zero.sum() < len(game):
            guesses.append("A place under 1 was taken to be ahead of 1. For last, write DNF.")
    return replace(entries, finishes=finishes[[main]]), disputed


def _clashes(game: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether each game has a player who is ahead of another by `first`, and behind by `second`."""
    known = np.flatnonzero((abs(first) < LAST) & (abs(second) < LAST))
    order = known[np.lexsort((second[known], first[known], game[known]))]
    is_back = (np.diff(game[order]) == 0) & (np.diff(second[order]) < 0)
    return np.bincount(game[order][1:], is_back, game.max(initial=-1) + 1) > 0


def _settle_teams(entries: Entries, layout: Layout, guesses: list[str], path: Path) -> Entries:
    """Teammates who mostly finish apart, as in motor racing, are rated as rivals."""
    leader, place = earliest(entries.game, entries.team), entries.finishes[0]
    if not (apart := abs(place - place[leader]) > 0).any():
        return entries
    followers, column = np.count_nonzero(leader != np.arange(len(leader))), layout.at["team"]
    if "team" in layout.named or 2 * apart.sum() < followers:
        raise UsageError(
            f"{path}, line {entries.line[apart].min()}: the player's result differs from a "
            f"teammate's. Give them all the team's place, or add {layout.flags(ignore=column)}."
        )
    guesses.append(
        f"Teammates finish apart, so {layout.title(column)} is ignored and each plays alone."
    )
    return replace(entries, team=entries.player)


def _example(placings: Placings, names: list[str], line: int) -> str:
    """The first game in words."""
    teams: dict[int, list[int]] = {}
    for row in np.argsort(placings.place[: placings.starts[1]], kind="stable").tolist():
        teams.setdefault(placings.team[row], []).append(row)
    shown = list(teams.values())[:_SHOWN]
    first, *rest = (" and ".join(names[p] for p in placings.player[r[:_SHOWN]]) for r in shown)
    gaps = np.diff(placings.place[[rows[0] for rows in shown]])
    steps = (
        f"{'beat' if gap else 'drew with'} {team}" for gap, team in zip(gaps, rest, strict=True)
    )
    return f"The game on line {line} is read as: {first} {', who '.join(steps)}."
