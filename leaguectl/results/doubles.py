"""Reads rows that each name the members of two teams, by giving every member a row of its own."""

from dataclasses import replace
from pathlib import Path

from leaguectl.core.errors import UsageError
from leaguectl.results.cross_check import DISPUTED, CrossCheck
from leaguectl.results.layout import Layout
from leaguectl.results.places import read_places
from leaguectl.results.results import Results
from leaguectl.results.spreadsheet import CellError, Row, Rows
from leaguectl.results.vocabulary import DRAW, LOSS, WIN, ZERO, is_unfinished

_MEMBERS = Layout(
    ["game", "player", "team", "place"],
    {"player": 1, "team": 2},
    [{"place": 3}],
    named=frozenset(["game", "player", "team", "place"]),
    choices={"game": [0], "occasion": [], "player": [1]},
)
_PLACES = {WIN: ("1", "2"), DRAW: ("1", "1"), LOSS: ("2", "1")}


def read_doubles(rows: Rows, sample: list[Row], layout: Layout, path: Path) -> Results:
    if layout.has_counts:
        raise UsageError(
            f"{path} counts the games of teams, which are rated one by one. List each."
        )
    check = CrossCheck(layout, sample)
    results = read_places(_members(rows, layout, check, path), [], _MEMBERS, path)
    return replace(results, notes=[*results.notes, *check.notes()])


def _members(rows: Rows, layout: Layout, check: CrossCheck, path: Path) -> Rows:
    for line, cells in rows:
        if layout.is_filler(cells):
            continue
        try:
            layout.complete(cells)
            outcome = check.read(cells)
        except CellError as error:
            raise UsageError(f"{path}, line {line}: {error}.") from None
        if outcome == DISPUTED:
            check.dispute(line, cells)
            continue
        places = _PLACES.get(check.main.zero if outcome == ZERO else outcome, ("", ""))
        for side, place in zip(("player", "opponent"), places, strict=True):
            first, *partners = (cells[column] for column in layout.choices[side])
            for name in first, *(name for name in partners if not is_unfinished(name)):
                yield line, [str(line), name, side, place]
