"""Reads a file of results from anywhere, PGN or CSV, into counts that are ready for the fit."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from leaguectl.core.errors import UsageError
from leaguectl.results import pgn, spreadsheet
from leaguectl.results.columns import Layout, advice, find_layout, label
from leaguectl.results.order import settle_order
from leaguectl.results.pairs import read_pairs
from leaguectl.results.places import read_places
from leaguectl.results.results import Results
from leaguectl.results.spreadsheet import CellError, Rows

_HEADER_WITHIN = 100


def read_results(
    path: Path | str,
    roles: Mapping[str, str] | None = None,
    encoding: str | None = None,
    advantage: bool | None = None,
    mirrored: bool | None = None,
) -> Results:
    """`roles` name columns by what they hold. What is left as None is told from the file."""
    path = Path(path)
    try:
        with spreadsheet.open_text(path, encoding) as file:
            layout, rows = _table(file, path, roles or {})
            if "opponent" in layout.at:
                results = settle_order(read_pairs(rows, layout, path), layout, advantage, mirrored)
            elif advantage or mirrored:
                flag = "--advantage" if advantage else "--mirrored"
                raise UsageError(f"{flag} is for rows that name two players. Leave it out.")
            else:
                results = read_places(rows, layout, path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        if encoding is not None:
            raise UsageError(f"{path} is not {encoding} text. Try another --encoding.") from None
        raise UsageError(f"{path} is cut short or is not text. Save it as UTF-8 CSV.") from None
    return replace(results, notes=[*results.notes, *layout.notes()])


def _table(file: TextIO, path: Path, roles: Mapping[str, str]) -> tuple[Layout, Rows]:
    """Skips whatever stands above the header or the first PGN tag. A header sets the delimiter."""
    lines = spreadsheet.lines(file, path)
    widest: list[str] = []
    fault = None
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        if pgn.is_tag(line):
            if roles:
                raise UsageError(f"{path} is PGN, which has no columns. Leave out --column.")
            rest = spreadsheet.lines(file, path, number, pgn.LONGEST_LINE)
            return pgn.LAYOUT, pgn.rows(chain([line], rest), number, path)
        for delimiter, cells in spreadsheet.splits(line):
            try:
                if layout := find_layout(cells, roles):
                    return layout, spreadsheet.rows(lines, number + 1, delimiter, path)
            except CellError as error:
                fault = fault or f"{path}, line {number}: {error}."
            widest = max(widest, cells, key=lambda cells: sum(map(bool, cells)))
    raise UsageError(fault or _no_header(path, widest, roles))


def _no_header(path: Path, widest: list[str], roles: Mapping[str, str]) -> str:
    if sum(map(bool, widest)) < 2:
        return f"{path} has no header and is not PGN. Start it with a line: player,opponent,result"
    missing = [name for name in roles.values() if label(name) not in map(label, widest)]
    what = f"no column {missing[0]!r}" if missing else "no header that says who played whom"
    return f"{path} has {what}. {advice(widest)}."
