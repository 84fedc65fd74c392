"""The libraries whose games are named by a prefix, as in `openspiel:hex`.

To add one, give it a line in LIBRARIES, and write `games/adapters/PREFIX.py` with a function
`load(name, settings)` that returns a Game. The table lies here, below `games`, because `usercode`
must not take `PREFIX:name` for a user's `module:name`.
"""

from typing import NamedTuple


class Library(NamedTuple):
    """How messages write what follows the prefix, and the library's line in `leaguectl games`."""

    placeholder: str
    summary: str


LIBRARIES = {
    "pettingzoo": Library(
        "ID", "A game in PettingZoo's registry, as in pettingzoo:classic/chess-v6"
    ),
    "openspiel": Library("STRING", "An OpenSpiel game, as in openspiel:liars_dice(dice_sides=4)"),
}
PREFIXES = tuple(f"{name}:" for name in LIBRARIES)
FORMS = {f"{name}:{library.placeholder}": library.summary for name, library in LIBRARIES.items()}
