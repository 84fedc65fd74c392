"""A league manager for self-play reinforcement learning.

The names in `__all__` are the whole public API. They load on first use, so that importing the
package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leaguectl.api import evaluate, load_player, open_league, train
    from leaguectl.core.game import Game, Seat, Step
    from leaguectl.core.policy import Policy, Turn
    from leaguectl.core.records import Outcomes
    from leaguectl.league.league import League

__version__ = "0.1.0"
__all__ = [
    "Game",
    "League",
    "Outcomes",
    "Policy",
    "Seat",
    "Step",
    "Turn",
    "evaluate",
    "load_player",
    "open_league",
    "train",
]

_HOMES = {
    "Game": "core.game",
    "League": "league.league",
    "Outcomes": "core.records",
    "Policy": "core.policy",
    "Seat": "core.game",
    "Step": "core.game",
    "Turn": "core.policy",
    "evaluate": "api",
    "load_player": "api",
    "open_league": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leaguectl' has no attribute {name!r}")
    return getattr(import_module(f"leaguectl.{_HOMES[name]}"), name)
