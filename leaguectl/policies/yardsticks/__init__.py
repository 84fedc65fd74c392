"""Yardsticks: opponents of a known strength that need no training and no code."""

from collections.abc import Callable

from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.policies.yardsticks.equilibrium import equilibrium
from leaguectl.policies.yardsticks.openspiel import ismcts, named_bot
from leaguectl.search import RolloutSearch, examine


def _mcts(simulations: int, game: Game) -> Policy:
    policy = RolloutSearch(simulations)
    examine(game)
    return policy


_SEARCHES: dict[str, Callable[[int, Game], Policy]] = {"mcts": _mcts, "ismcts": ismcts}


def is_yardstick(source: str) -> bool:
    """With a name after its colon, `mcts:` is a user's module."""
    kind, colon, rest = source.partition(":")
    is_search = kind in _SEARCHES and not rest.isidentifier()
    return is_search or (kind == "openspiel" and bool(colon)) or source == "equilibrium"


def load_yardstick(source: str, game: Game) -> Policy:
    """Raises with the reason if it cannot play this game. It may reset the game."""
    kind, _, rest = source.partition(":")
    if kind == "equilibrium":
        return equilibrium(game)
    if kind == "openspiel":
        return named_bot(rest, game)
    if not (rest.isdecimal() and len(rest) < 10):
        raise UsageError(f"{source!r} needs a whole number of simulations, as in {kind}:100.")
    return _SEARCHES[kind](int(rest), game)
