"""Which side each seat plays for."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise

from leaguectl.core.errors import UsageError, unknown
from leaguectl.core.remarks import remark

Sides = tuple[list[str], list[str]]

_WORDS = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])|\d+")
_TEAM_WORDS = ("team", "side")


def assign_sides(game: str, names: Sequence[str], sides: Sides | None = None) -> list[int]:
    """The side of each seat: as `sides` lists them, or else as the names show beyond doubt."""
    if sides is not None:
        return _as_listed(game, names, sides)
    if len(names) <= 2:
        return list(range(len(names)))
    groupings = _groupings(names)
    settings = [f"game.sides = {json.dumps(listed(names, grouping))}" for grouping in groupings]
    if len(groupings) == 1:
        remark("sides", f"The sides are guessed from the seats' names: {settings[0]}")
        return list(groupings[0])
    if groupings:
        raise UsageError(
            f"The names in {game} fall into two sides in more than one way. Put the true one in "
            "the config, or give it with --set:\n  " + "\n  ".join(settings)
        )
    raise UsageError(
        f"{game} has {len(names)} players, and their names do not show two sides: "
        f"{', '.join(names)}. If they play in two teams, list each team's names in game.sides = "
        "[[...], [...]]. A game in which three or more play for themselves is not supported."
    )


def listed(names: Sequence[str], sides: Sequence[int]) -> Sides:
    first, second = ([n for n, s in zip(names, sides, strict=True) if s == side] for side in (0, 1))
    return first, second


def _groupings(names: Sequence[str]) -> list[tuple[int, ...]]:
    """The ways in which one word of the names, or all their words, part them in two."""
    split = [[word.lower() for word in _WORDS.findall(name)] or [name] for name in names]
    teams = [next((b for a, b in pairwise(words) if a in _TEAM_WORDS), None) for words in split]
    if None not in teams:
        return _in_two([teams])
    # A name's only number counts the seats of its kind, as in `adversary_0`.
    if all(sum(map(str.isdigit, words)) <= 1 for words in split):
        split = [[word for word in words if not word.isdigit()] or [""] for words in split]
    shortest = min(map(len, split))
    columns = [[words[i] for words in split] for i in range(-shortest, shortest)]
    return _in_two([[tuple(words) for words in split], *columns])


def _in_two(labellings: Sequence[Sequence[object]]) -> list[tuple[int, ...]]:
    pairs = (labels for labels in labellings if len(set(labels)) == 2)
    return list(dict.fromkeys(tuple(int(x != labels[0]) for x in labels) for labels in pairs))


def _as_listed(game: str, names: Sequence[str], sides: Sides) -> list[int]:
    given = [*sides[0], *sides[1]]
    for name in given:
        if name not in names:
            raise unknown("seat in game.sides:", name, names)
    for name in names:
        if (times := given.count(name)) != 1:
            raise UsageError(
                f"game.sides lists {name!r} {times} times. Put each seat of {game} on one side."
            )
    return [int(name in sides[1]) for name in names]
