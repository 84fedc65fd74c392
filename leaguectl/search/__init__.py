"""Monte Carlo tree search at play time, with a trained network or with random rollouts."""

from leaguectl.search.network import NetworkSearch
from leaguectl.search.rollouts import RolloutSearch, is_mcts, load_mcts
from leaguectl.search.suitability import examine

__all__ = ["NetworkSearch", "RolloutSearch", "examine", "is_mcts", "load_mcts"]
