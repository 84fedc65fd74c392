"""Reads who played, and who won, from the tags of a PGN file. The moves are not looked at."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from leaguectl.core.errors import UsageError
from leaguectl.results.columns import Layout
from leaguectl.results.spreadsheet import Rows

LAYOUT = Layout(
    ["White", "Black", "Result"], {"player": 0, "opponent": 1, "result": 2}, ("white", "black")
)
LONGEST_LINE = 10_000_000
"""Engines write a whole game on one line, with a comment on every move."""

_TAG = re.compile(r'\[\s*(\w+)\s*"([^"]*(?:"(?!\s*\]\s*(?:[\[{;\d*]|$))[^"]*)*)"\s*\]')
_ESCAPE = re.compile(r'\\(["\\])')
_BROKEN_TAG = re.compile(r"\[\s*(white|black|result)\s", re.IGNORECASE)
_SPACE = "\ufeff \t\r\n"
_UNKNOWN = ("?", "")


def is_tag(line: str) -> bool:
    return bool(_TAG.match(line.strip(_SPACE)))


def rows(lines: Iterable[str], start: int, path: Path) -> Rows:
    """A row of LAYOUT for each game in `lines`, of which the first is line number `start`."""
    for number, tags in _games(lines, start, path):
        if "white" not in tags or "black" not in tags:
            missing = "Black" if "white" in tags else "White"
            raise UsageError(f"{path}, line {number}: the game has no {missing} tag. Add one.")
        white, black, result = tags["white"], tags["black"], tags.get("result", "*")
        # A game of unknown players says no more than an unfinished one. 0-0 is a double forfeit.
        if white in _UNKNOWN or black in _UNKNOWN or result == "0-0":
            result = "*"
        yield number, [white, black, result]


def _games(lines: Iterable[str], start: int, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each game's first line and its three tags. One ends at its moves, or at a repeated tag."""
    tags: dict[str, str] = {}
    for number, line in enumerate(lines, start):
        if not (line := line.strip(_SPACE)):
            continue
        found = _TAG.findall(line) if line.startswith("[") else ()
        for name, value in found:
            if (name := name.lower()) in ("white", "black", "result"):
                if name in tags:
                    yield start, tags
                    tags = {}
                if not tags:
                    start = number
                tags[name] = _ESCAPE.sub(r"\1", value) if "\\" in value else value
        if not found:
            if _BROKEN_TAG.match(line):
                raise UsageError(f'{path}, line {number}: a tag must look like [White "name"].')
            if tags and not line.startswith(("[", "%", ";")):
                yield start, tags
                tags = {}
    if tags:
        yield start, tags
