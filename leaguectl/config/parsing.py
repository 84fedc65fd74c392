"""Settings as people write them: a TOML file, or KEY=VALUE on the command line."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_CONFIG_BYTES

Layer = dict[str, Any]
"""Some settings, nested as in a config file and not yet validated."""

_HINTS = {
    "[\u201c\u201d\u2018\u2019]": "Use straight quotes.",
    "[\u00a0\u200b\u202f\ufeff]": "That line has a no-break or invisible space; type it again.",
    "^```": "Remove the lines with ```.",
    "": 'Write key = value, once for each key. Text needs "quotes", and decimals a point.',
}
_MAX_DEPTH = 32
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_MAX_DEPTH}}}"""
)


def read_config(file: Path) -> Layer:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the config {file}: {error.strerror}.") from error
    if len(data) > MAX_CONFIG_BYTES:
        raise UsageError(f"{file} is over the limit of 1 MB for a config. Is it the right file?")
    return parse_config(data, str(file))


def parse_config(data: bytes, origin: str) -> Layer:
    """Reads TOML in UTF-8, UTF-16 or UTF-32, with any line ends."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{origin}, line {line}: this is not UTF-8. Save it as UTF-8.") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return _parse(text)
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        culprit = text.split("\n")[int(at[1]) - 1] if at else ""
        hint = next(hint for pattern, hint in _HINTS.items() if re.search(pattern, culprit))
        raise UsageError(f"{origin} is not valid TOML: {error}. {hint}") from error


def parse_assignment(text: str) -> Layer:
    """`a.b=1` as {"a": {"b": 1}}. A value that is not TOML is text; an empty one unsets the key."""
    key, equals, raw = text.partition("=")
    try:
        is_key = equals and "\n" not in key and not key.lstrip().startswith("[")
        layer = _parse(f"{key} = 0") if is_key else {}
    except ValueError:
        layer = {}
    if not layer:
        raise UsageError(f"--set needs KEY=VALUE, as in learner.batch=8192, not {text!r}.")
    try:
        (value,) = _parse(f"value = {raw}").values()
    except ValueError:
        value = raw.strip() or None
    table = layer
    while isinstance(inner := next(iter(table.values())), dict):
        table = inner
    table[next(iter(table))] = value
    return layer


def _parse(text: str) -> Layer:
    """TOML of bounded depth: tomllib needs quadratic memory for a long dotted key."""
    too_deep = ValueError(f"it is nested more than {_MAX_DEPTH} deep")
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        layer = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [layer]
    for _ in range(_MAX_DEPTH):
        nests = (v.values() if isinstance(v, dict) else v for v in level)
        level = [value for nest in nests for value in nest if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return layer
