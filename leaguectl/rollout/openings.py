"""Random first moves, so that players who never vary still meet in many positions."""

from collections.abc import Sequence

import numpy as np

from leaguectl.core.game import Seat
from leaguectl.core.policy import Policy, Turn
from leaguectl.games.uniform import Uniform
from leaguectl.policies.bots import copy_rows

OPENING = "the opening"


class OpeningMove(Policy):
    """Plays a random move that depends only on the seed and `tick`, so equal seeds open alike."""

    def __init__(self, seats: Sequence[Seat], seeds: np.ndarray, tick: int) -> None:
        self._uniform, self._seeds, self._tick = Uniform(seats), seeds, tick

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        actions = []
        for row, seed in enumerate(self._seeds[turn.episodes].tolist()):
            one = copy_rows(turn, np.array([row]))
            own_rng = np.random.default_rng([seed, self._tick, turn.seat])
            actions.append(self._uniform.act(one, own_rng)[0][0])
        return np.array(actions), turn.state
