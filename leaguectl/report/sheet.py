"""Tables for people and for programs. Users' text stays text in both."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

# Joiners are part of the spelling of Persian and Indic words and of emoji, as tags are of flags.
_KEPT = {"\n", "\u200c", "\u200d", *map(chr, range(0xE0020, 0xE0080))}


@dataclass(frozen=True)
class Column:
    title: str
    format: str | None = None
    """How its numbers are shown in a terminal; None for a column of text."""


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Sequence[Mapping[str, Any]]) -> "Sheet":
        """A row for each of one or more records, whose keys are the titles."""
        return cls(list(map(Column, records[0])), [list(record.values()) for record in records])

    def table(self) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column in self.columns:
            number = column.format is not None
            justify: Any = "right" if number else "left"
            table.add_column(text(column.title), justify=justify, no_wrap=number, overflow="fold")
        for row in self.rows:
            table.add_row(*map(_shown, row, self.columns))
        return table

    def csv(self) -> str:
        stream = io.StringIO()
        rows = ([column.title for column in self.columns], *self.rows)
        csv.writer(stream, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
        return stream.getvalue()


def text(value: object, style: str = "") -> Text:
    """`value` with no markup read into it, and with control characters written out."""
    return Text(printable(str(value)), style)


def printable(value: str) -> str:
    if value.isprintable():
        return value
    return "".join(c if c.isprintable() or c in _KEPT else repr(c)[1:-1] for c in value)


def to_json(document: Any) -> str:
    """JSON with null wherever a number is not finite."""
    if is_dataclass(document) and not isinstance(document, type):
        document = asdict(document)
    try:
        return json.dumps(document, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(document), parse_constant=lambda _: None))


def _missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def _shown(value: Any, column: Column) -> Text:
    if _missing(value):
        return Text("-", "dim")
    return text(value if isinstance(value, str) else format(value, column.format or ""))


def _csv_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless a quote comes first."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
    return "" if _missing(value) else value
