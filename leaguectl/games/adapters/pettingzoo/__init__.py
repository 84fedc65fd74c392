"""PettingZoo's AEC and parallel environments as batched games."""

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import require
from leaguectl.core.game import Game


def load(env_id: str, settings: GameSettings) -> Game:
    """The game `pettingzoo:env_id`."""
    require("pettingzoo", "pettingzoo")
    from leaguectl.games.adapters.pettingzoo.registry import registered_game

    return registered_game(env_id, settings)
