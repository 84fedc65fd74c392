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

_HOMES = "core.game", "core.policy", "core.records", "league.league", "api"
"""The modules that define those names, the quickest to import first."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'leaguectl' has no attribute {name!r}")
    modules = (import_module(f"leaguectl.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
