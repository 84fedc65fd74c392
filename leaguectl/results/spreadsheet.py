"""Reads CSV as people and spreadsheets save it: any usual encoding, delimiter or number format."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from leaguectl.core.encodings import encoding_by_mark
from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_RESULTS_BYTES

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 100
_MAX_LINE = 100_000
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F])
_UNDECODED = re.compile("[\udc80-\udcff]")
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([ ',.\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


class CellError(ValueError):
    """A fault in the row being read. Whoever knows the line reports it."""


def open_text(path: Path) -> TextIO:
    """Opens UTF-8, UTF-16 or UTF-32. Other bytes are kept for `clean` to read as Windows-1252."""
    if path.stat().st_size > MAX_RESULTS_BYTES:
        raise _too_large(path)
    raw = path.open("rb")
    head = raw.peek(256)[:256]
    if head.startswith(_ARCHIVES):
        raw.close()
        raise UsageError(f"{path} is a workbook or an archive, not text. Save it as CSV.")
    encoding = encoding_by_mark(head)
    if encoding == "utf-8-sig" and head.count(0) > len(head) / 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return io.TextIOWrapper(raw, encoding, errors="surrogateescape", newline="")


def table(
    file: TextIO, path: Path, is_header: Callable[[list[str]], bool]
) -> Iterator[tuple[int, list[str]]]:
    """Yields (line number, cells) from the header on; nothing if there is no header.

    The header decides the delimiter, and whatever stands above it is skipped.
    """
    lines = _lines(file, path)
    for start, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS:
            if is_header(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))):
                rest = chain([line], lines)
                reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
                number = start
                try:
                    for cells in reader:
                        yield number, cells
                        number = start + reader.line_num
                except csv.Error as error:
                    message = f"{path}, line {number}: a quote is not closed properly ({error})."
                    raise UsageError(message) from None
                return


def clean(cell: str) -> str:
    """The text that a person sees in a cell: one spelling of accents, and single spaces."""
    if not cell.isascii():
        if _UNDECODED.search(cell):
            cell = cell.encode("utf-8", "surrogateescape").decode("cp1252", "replace")
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    return " ".join(cell.split())


def parse_number(cell: str) -> float:
    """A number that is not negative, with a decimal point or comma and any thousands marks."""
    text = clean(cell)
    if grouped := _GROUPED.fullmatch(text):
        mark = grouped[1]
        if mark in ".," and len(re.findall("[.,]", text)) == 1:
            thousands, decimal = text.replace(mark, ""), float(text.replace(",", "."))
            raise CellError(
                f"{text!r} could mean {thousands} or {decimal:g}. "
                "Save numbers without thousands separators, and not with exactly three decimals"
            )
        text = text.replace(mark, "")
    if _NUMBER.fullmatch(text) and math.isfinite(value := float(text.replace(",", "."))):
        return value
    raise CellError(f"{text[:40]!r} is not a number of 0 or more")


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    """The file's lines, within the limits even if it is a pipe or has no line breaks."""
    number = size = 0
    while line := file.readline(_MAX_LINE):
        number, size = number + 1, size + len(line)
        if len(line) == _MAX_LINE:
            raise UsageError(f"{path}, line {number}: over {_MAX_LINE:,} characters. Is it a CSV?")
        if size > MAX_RESULTS_BYTES:
            raise _too_large(path)
        yield line


def _too_large(path: Path) -> UsageError:
    return UsageError(
        f"{path} is over the limit of {MAX_RESULTS_BYTES:,} bytes. "
        "Add up each pair's games into wins, draws and losses columns."
    )
