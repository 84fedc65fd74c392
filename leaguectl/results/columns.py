"""Tells from a header what each column holds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from leaguectl.core.errors import UsageError, unknown
from leaguectl.results.spreadsheet import CellError, clean, is_undecoded

ROLES = (
    *("player", "opponent", "result", "winner", "loser", "score", "opponent_score"),
    *("wins", "draws", "losses", "game", "place", "team"),
)

# Names are as `label` gives them, and the likelier come first.
_NOUNS = ("player", "team", "model", "engine", "bot", "agent", "name", "side", "p")
_FIRST_MOVERS = {
    ("white", "black"): "White",
    ("home", "away"): "the home side",
    ("home", "visitor"): "the home side",
    ("first", "second"): "the first player",
}
_SIDES = [
    ("player", "opponent"),
    *_FIRST_MOVERS,
    *((noun + a, noun + b) for noun in _NOUNS for a, b in ("01", "12", "ab", ("one", "two"))),
    *((noun, "opponent") for noun in _NOUNS[1:]),
    ("winner", "loser"),
]
_NAMED = ("team", "teamname", "name", "player", "engine", "username", "", "id", "teamid")
_POINTS = ("score", "goals", "points", "pts")
_SCORES = [
    *(("fthg", "ftag"), ("hg", "ag"), ("gf", "ga"), ("goalsfor", "goalsagainst")),
    *((word, "opponent" + word) for word in _POINTS),
]
_TALLIES = {
    "wins": ("wins", "won", "win", "w"),
    "draws": ("draws", "drawn", "draw", "ties", "tied", "tie", "d", "t", "winnertie"),
    "losses": ("losses", "lost", "loss", "l"),
}
_GAME = (
    *(noun + key for key in ("id", "number", "no") for noun in ("game", "match", "race")),
    *("episodeid", "match", "game", "race", "episode", "id"),
)
_PLACE = ("place", "placement", "placing", "finish", "rank", "position", "pos")
_RESULT = ("result", "outcome", "ftr", "res")
_DRAWN = ("draw", "isdraw", "drawn", "tie", "istie", "tied")
_ABOUT_DRAWS = re.compile(r"draw|(?<![a-z])tie[sd]?(?![a-z])")


@dataclass(frozen=True)
class Layout:
    """A header, and where each role's column is.

    Besides ROLES, there may be `drawn` beside a winner and a loser, `neutral` and `status`.
    """

    header: list[str]
    at: dict[str, int]
    sides: tuple[str, str] = ("", "")
    """What the header calls the two players of a row, such as home and away."""

    @property
    def first_mover(self) -> str | None:
        """The first side in words, if the header says that it moves first or is at home."""
        return _FIRST_MOVERS.get(self.sides)

    def is_filler(self, cells: list[str]) -> bool:
        """Whether a row is blank, or the header again, as in files joined end to end."""
        return _trimmed(cells) in ([], _trimmed(self.header))

    def check_width(self, cells: list[str]) -> None:
        width = len(self.header)
        if len(cells) <= max(self.at.values()):
            raise CellError(f"the row has {len(cells)} of the header's {width} columns")
        # An unquoted 0,5 shifts an empty last column out of the table, which looks harmless.
        split_half = len(cells) > width and ("0", "5") in pairwise(cells)
        if split_half or any(map(clean, cells[width:])):
            raise CellError(
                f"the row has {len(cells)} columns and the header {width}. "
                "Put quotes around a name or a number that holds the delimiter"
            )

    def notes(self) -> list[str]:
        if "wins" not in self.at or "draws" in self.at:
            return []
        return [
            f"The column {name!r} was not read. If it counts draws, add --column draws={name!r}."
            for name in map(clean, self.header)
            if _ABOUT_DRAWS.search(name.casefold())
        ]


def label(cell: str) -> str:
    """One spelling for `Home Team`, `home_team` and `HomeTeam`."""
    return re.sub(r"[\s_.\-\"]", "", clean(cell).casefold())


def parse_roles(assignments: Iterable[str]) -> dict[str, str]:
    """Each role's column, from the texts of --column."""
    roles: dict[str, str] = {}
    for assignment in assignments:
        role, _, name = (part.strip() for part in assignment.partition("="))
        if not label(name):
            raise UsageError(f"--column takes ROLE=NAME, as in player=Bot, not {assignment!r}.")
        if (role := role.lower()) not in ROLES:
            raise unknown("role", role, ROLES)
        if role in roles or label(name) in map(label, roles.values()):
            raise UsageError(f"--column {assignment} repeats a role or a column. Give each once.")
        roles[role] = name
    return roles


def find_layout(header: list[str], roles: Mapping[str, str]) -> Layout | None:
    """None if the row is no header. `roles` are the columns that the user named."""
    labels = list(map(label, header))
    if any(label(name) not in labels for name in roles.values()):
        return None
    columns = _Columns(labels, roles)
    layout = _of_pairs(header, columns) or _of_places(header, columns)
    if layout is not None and (unused := [role for role in roles if columns.is_left(role, layout)]):
        raise CellError(f"--column {unused[0]} has no use with these columns. {advice(header)}")
    return layout


def advice(header: Sequence[str]) -> str:
    """The columns that were found, and how to say what they hold."""
    names = [repr(name[:40]) for name in map(clean, header) if name]
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    garbled = " (if these are garbled, set --encoding)" * any(map(is_undecoded, header))
    return (
        f"Found: {listed}{garbled}. Say what they hold, as in --column player=NAME "
        f"--column opponent=NAME --column result=NAME. The roles are {', '.join(ROLES)}"
    )


class _Columns:
    """Finds columns by the user's word, or else by their usual names."""

    def __init__(self, labels: list[str], roles: Mapping[str, str]) -> None:
        self.labels = labels
        self.given = {role: self._index(label(name)) for role, name in roles.items()}

    def find(self, **names: Iterable[str]) -> dict[str, int]:
        """A column for every role that is asked for, or else none at all."""
        at = {}
        for role, usual in names.items():
            present = (self._index(name) for name in usual if name in self.labels)
            free = (index for index in present if index not in self.given.values())
            if (index := self.given[role] if role in self.given else next(free, None)) is None:
                return {}
            at[role] = index
        return at

    def first(self, choices: Iterable[dict[str, int]]) -> dict[str, int]:
        """The choice with most of the user's columns, and of those the first."""
        given = set(self.given.items())
        return max(filter(None, choices), key=lambda at: len(given & at.items()), default={})

    def is_left(self, role: str, layout: Layout) -> bool:
        return self.given[role] not in layout.at.values()

    def _index(self, name: str) -> int:
        if self.labels.count(name) > 1:
            raise CellError(f"two columns are named {name!r}. Rename one")
        return self.labels.index(name)


def _of_pairs(header: list[str], columns: _Columns) -> Layout | None:
    """For rows that each name two players."""
    if columns.given.keys() & {"place", "team", "game"}:
        return None
    for a, b in [("winner", "loser")] if "loser" in columns.given else _SIDES:
        roles = (a, b) if a == "winner" else ("player", "opponent")
        names = ([side + suffix for suffix in _NAMED] for side in (a, b))
        if players := columns.find(**dict(zip(roles, names, strict=True))):
            break
    else:
        return None
    first, second = players.values()
    at = {"player": first, "opponent": second} | columns.find(status=["status"])
    if a == "winner":
        at |= columns.find(drawn=_DRAWN) | columns.find(result=_RESULT) | _scores(columns, a, b)
        return Layout(header, at, (a, b))
    if players.keys() <= columns.given.keys():
        named = columns.labels[first], columns.labels[second]
        a, b = named if named != ("winner", "loser") else (a, b)
    elif _has_a_third(columns.labels, a, b):
        raise CellError(
            "a row has more than two players. Give each player of a game a row of its own, with "
            "the columns game, player and place, and team if there are teams"
        )
    if not (outcome := _outcome(columns, a, b)):
        raise CellError(
            "the columns must include a result, a winner, two scores, or wins and losses. "
            + advice(header)
        )
    return Layout(header, at | outcome | columns.find(neutral=["neutral", "neutralsite"]), (a, b))


def _has_a_third(labels: list[str], a: str, b: str) -> bool:
    """As in player1, player2, player3, or in first, second, third."""
    third = "third" if a == "first" else b[:-1] + chr(ord(b[-1]) + 1) if a[:-1] == b[:-1] else None
    return third is not None and any(third + suffix in labels for suffix in _NAMED)


def _outcome(columns: _Columns, a: str, b: str) -> dict[str, int]:
    if {"result", "wins", "losses"} <= set(columns.labels) and not columns.given:
        raise CellError(
            "there are both a result column and counts. "
            "Choose with --column result=result or --column wins=wins"
        )
    won = ([side + "wins", "wins" + side, "winner" + side, "wins" + side[-1]] for side in (a, b))
    tallies = columns.find(wins=next(won), losses=next(won))
    tallies = tallies or columns.find(wins=_TALLIES["wins"], losses=_TALLIES["losses"])
    return columns.first(
        [
            columns.find(result=["result"]),
            tallies and tallies | columns.find(draws=_TALLIES["draws"]),
            columns.find(result=_RESULT),
            columns.find(winner=["winner", "winnername", "winnerid", "winningteam"]),
            _scores(columns, a, b),
            columns.find(result=["score", "ft"]),
        ]
    )


def _scores(columns: _Columns, a: str, b: str) -> dict[str, int]:
    pairs = list(_SCORES)
    for word in _POINTS:
        pairs += [(a + word, b + word), (word + a, word + b), (f"{a}team{word}", f"{b}team{word}")]
        if a[:-1] == b[:-1]:
            pairs.append((word + a[-1], word + b[-1]))
    return columns.first(columns.find(score=[x], opponent_score=[y]) for x, y in pairs)


def _of_places(header: list[str], columns: _Columns) -> Layout | None:
    """For rows that each name one player of a game."""
    nouns = ("player", "playername", "name", "playerid", "bot", "agent", "model", "engine", "team")
    if not (at := columns.find(game=_GAME, player=nouns)):
        return None
    choices = {"place": _PLACE, "result": _RESULT, "score": _POINTS}
    outcome = columns.first(columns.find(**{role: names}) for role, names in choices.items())
    if not outcome:
        raise CellError(f"the columns must include a place, a score or a result. {advice(header)}")
    team = columns.find(team=["team", "teamid", "teamname", "side"])
    return Layout(header, at | outcome | (team if team.get("team") != at["player"] else {}))


def _trimmed(cells: list[str]) -> list[str]:
    return list(filter(None, map(label, cells)))
