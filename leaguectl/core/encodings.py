"""Telling a text file's encoding."""

import codecs

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def encoding_by_mark(head: bytes) -> str:
    """The encoding that a byte-order mark names. Otherwise UTF-8, which may have one too."""
    for encoding, marks in _BYTE_ORDER_MARKS.items():
        if head.startswith(marks):
            return encoding
    return "utf-8-sig"
