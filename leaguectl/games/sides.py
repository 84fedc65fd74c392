"""Which side each seat plays for."""

import json
import re
from collections.abc import Sequence

from leaguectl.core.errors import UsageError, unknown

Sides = tuple[list[str], list[str]]

# A name without its number (`adversary_0`), or failing that its first word (`red_archer_0`).
_SUFFIXES = (r"[\W_]*\d+$", r"[\W_].*")


def assign_sides(game: str, names: Sequence[str], sides: Sides | None = None) -> list[int]:
    """The side of each seat: as `sides` lists them, or else inferred from the names."""
    if sides is not None:
        return _as_listed(game, names, sides)
    if len(names) <= 2:
        return list(range(len(names)))
    for suffix in _SUFFIXES:
        prefixes = [re.sub(suffix, "", name) for name in names]
        if len(set(prefixes)) == 2:
            return [int(prefix != prefixes[0]) for prefix in prefixes]
    example = json.dumps([names[::2], names[1::2]])
    raise UsageError(
        f"{game} has {len(names)} players, and their names do not fall into two sides. "
        f"A league needs exactly two: group them in the config, as in game.sides = {example}."
    )


def _as_listed(game: str, names: Sequence[str], sides: Sides) -> list[int]:
    listed = [*sides[0], *sides[1]]
    for name in listed:
        if name not in names:
            raise unknown("seat in game.sides:", name, names)
    for name in names:
        if (times := listed.count(name)) != 1:
            raise UsageError(
                f"game.sides lists {name!r} {times} times. Put each seat of {game} on one side."
            )
    return [int(name in sides[1]) for name in names]
