"""The players of a file, told apart by their names."""

import re
import unicodedata

import numpy as np

from leaguectl.core.limits import MAX_PLAYERS
from leaguectl.results.spreadsheet import CellError, clean, is_undecoded

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f]")
_MAX_NAME = 1_000


def identity(cell: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", clean(cell)).casefold()


class Roster(dict[str, int]):
    """Numbers players as they appear, by the text of their cell, ignoring case and width."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._names: list[str] = []
        self._respelled: dict[int, str] = {}
        self._undecoded: str | None = None

    def __missing__(self, cell: str) -> int:
        if not (name := clean(cell)):
            raise CellError("a player has no name")
        if _CONTROL.search(cell.strip()) or len(name) > _MAX_NAME:
            raise CellError(f"the name {cell[:40]!r} is too long or holds a control character")
        number = self._numbers.setdefault(identity(name), len(self._names))
        if number == MAX_PLAYERS:
            raise CellError(f"there are more than {MAX_PLAYERS:,} players, which is the limit")
        if number == len(self._names):
            self._names.append(name)
        elif name != self._names[number]:
            self._names[number], self._respelled[number] = sorted([name, self._names[number]])
        if self._undecoded is None and is_undecoded(cell):
            self._undecoded = name
        if len(self) < 2 * MAX_PLAYERS:
            self[cell] = number
        return number

    def alphabetical(self, *played: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The names of those who `played`, in order, and each number's place among them."""
        present = set(np.flatnonzero(np.bincount(np.concatenate(played))).tolist())
        order = [number for _, number in sorted(self._numbers.items()) if number in present]
        rank = np.full(len(self._names), -1)
        rank[order] = np.arange(len(order))
        return [self._names[number] for number in order], rank

    def notes(self) -> list[str]:
        notes = []
        if self._respelled:
            number, other = next(iter(self._respelled.items()))
            notes.append(
                "Names that differ only in letter case are one player, "
                f"such as {self._names[number]!r} and {other!r}."
            )
        if twins := [
            key for key in self._numbers if key[-1] in ".,;" and key[:-1] in self._numbers
        ]:
            one, other = (self._names[self._numbers[key]] for key in (twins[0][:-1], twins[0]))
            notes.append(f"{one!r} and {other!r} are rated as two players. If not, rename one.")
        if self._undecoded is not None:
            notes.append(
                "The file is not UTF-8, so it was read as Windows-1252, which gives names such as "
                f"{self._undecoded!r}. If that is wrong, name the encoding, as in "
                "--encoding cp1251."
            )
        return notes
