"""Looking ahead at play time, with a trained network or with random rollouts."""

from leaguectl.search.network import NetworkSearch
from leaguectl.search.rollouts import RolloutSearch
from leaguectl.search.searcher import Searcher
from leaguectl.search.suitability import examine

__all__ = ["NetworkSearch", "RolloutSearch", "Searcher", "examine"]
