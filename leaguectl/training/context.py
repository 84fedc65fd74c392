"""What the parts of one training run share."""

from dataclasses import dataclass

from leaguectl.config.settings import Settings
from leaguectl.core.game import Game
from leaguectl.games.tree import Tree
from leaguectl.league.league import League
from leaguectl.learning.device import DeviceConfig
from leaguectl.policies.cache import PolicyCache
from leaguectl.store.database import Checkpoint
from leaguectl.store.writer import Writer


@dataclass(frozen=True)
class TrainingContext:
    """A league that is open for training, with its game and its folder."""

    settings: Settings
    device_config: DeviceConfig
    game: Game
    tree: Tree | None
    """None unless the game is small enough to enumerate."""
    league: League
    checkpoint: Checkpoint
    """What the next commit stores. Its `state` is the league's own."""
    store: Writer
    policies: PolicyCache
    """Loads and caches the frozen players' policies."""
