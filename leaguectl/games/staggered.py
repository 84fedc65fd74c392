"""Games whose episodes start and move at different times, as a vector environment's do."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from leaguectl.core.game import Game, Step
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Turn


class Staggered(Game):
    """After `reset` has set the number of episodes, each can wait, or give way to a new one."""

    can_restart = True

    @abstractmethod
    def step_some(self, actions: Sequence[np.ndarray], episodes: np.ndarray) -> Step:
        """Like `step`, in these running episodes alone. The other rows are ignored."""

    def plan(self, planner: Planner, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        return planner.plan(self, turn, rng)
