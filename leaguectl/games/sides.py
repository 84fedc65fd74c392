"""Which side each seat plays for."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from leaguectl.core.errors import UsageError, unknown
from leaguectl.core.remarks import remark

Sides = Sequence[Sequence[str]] | Literal["each"]
"""The seats of each side by name, or every seat for itself."""

_WORDS = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])|\d+")
_TEAM_WORDS = ("team", "side")
_EACH = 'game.sides = "each"'


def assign_sides(game: str, names: Sequence[str], sides: Sides | None = None) -> list[int]:
    """The side of each seat: as `sides` lists them, or else as the names show beyond doubt."""
    if sides == "each" or (sides is None and len(names) <= 2):
        return list(range(len(names)))
    if sides is not None:
        return _as_listed(game, names, sides)
    groupings = _groupings(names)
    settings = [as_setting(names, grouping) for grouping in groupings]
    if len(groupings) > 1:
        raise UsageError(
            f"The names in {game} fall into sides in more than one way. Put the true one in the "
            "config, or give it with --set:\n  " + "\n  ".join([*settings, _EACH])
        )
    if groupings:
        remark(
            "sides",
            f"The sides are guessed from the seats' names: {settings[0]}\n"
            f"If every seat plays for itself, set {_EACH}.",
        )
        return list(groupings[0])
    remark(
        "sides",
        f"The {len(names)} seats' names show no teams, so each plays for itself. If there are "
        "teams, list each one's names in game.sides = [[...], [...]].",
    )
    return list(range(len(names)))


def listed(names: Sequence[str], sides: Sequence[int]) -> list[list[str]]:
    seats = list(zip(names, sides, strict=True))
    return [[name for name, own in seats if own == side] for side in range(max(sides) + 1)]


def as_setting(names: Sequence[str], sides: Sequence[int]) -> str:
    return f"game.sides = {json.dumps(listed(names, sides), ensure_ascii=False)}"


def _groupings(names: Sequence[str]) -> list[tuple[int, ...]]:
    """The ways in which one word of the names, or all their words, part them into teams."""
    split = [[word.lower() for word in _WORDS.findall(name)] or [name] for name in names]
    teams = [next((b for a, b in pairwise(words) if a in _TEAM_WORDS), None) for words in split]
    if None not in teams:
        return _partitions([teams])
    # A name's only number counts the seats of its kind, as in `adversary_0`.
    if all(sum(map(str.isdigit, words)) <= 1 for words in split):
        split = [[word for word in words if not word.isdigit()] or [""] for words in split]
    shortest = min(map(len, split))
    columns = [[words[i] for words in split] for i in range(-shortest, shortest)]
    return _partitions([[tuple(words) for words in split], *columns])


def _partitions(labellings: Sequence[Sequence[object]]) -> list[tuple[int, ...]]:
    """Those in two, if there are any; else those in more, but for every seat on its own."""
    found = dict.fromkeys(
        tuple(map(list(dict.fromkeys(labels)).index, labels)) for labels in labellings
    )
    in_two = [sides for sides in found if max(sides) == 1]
    return in_two or [sides for sides in found if 1 < max(sides) < len(sides) - 1]


def _as_listed(game: str, names: Sequence[str], sides: Sequence[Sequence[str]]) -> list[int]:
    given = [name for side in sides for name in side]
    for name in given:
        if name not in names:
            raise unknown("seat in game.sides:", name, names)
    for name in names:
        if (times := given.count(name)) != 1:
            raise UsageError(
                f"game.sides lists {name!r} {times} times. Put each seat of {game} on one side."
            )
    side_of = {name: side for side, members in enumerate(sides) for name in members}
    return [side_of[name] for name in names]
