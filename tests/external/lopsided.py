"""A game whose seats differ, and in which the second often never moves."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from leaguectl import Game, Seat, Step


class Ambush(Game):
    """The host's first move pays the guest 1, and if it is 0, ends the game.

    Else the guest moves, and the host's reply takes 10 from it.
    """

    seats = (
        Seat("host", 0, Box(0, 1, (3,)), Discrete(2)),
        Seat("guest", 1, Box(0, 1, (1,)), Discrete(3)),
    )

    def reset(self, seeds):
        self.count, self.move = len(seeds), 0

    def acting(self):
        return np.tile([self.move != 1, self.move == 1], (self.count, 1))

    def observe(self, seat, episodes):
        return np.ones((len(episodes), 1 if seat else 3), np.float32), None

    def step(self, actions):
        paid = np.tile([[-1, 1], [0, 0], [10, -10]][self.move], (self.count, 1))
        ended = actions[0] == 0 if self.move == 0 else np.full(self.count, self.move == 2)
        self.move += 1
        return Step(paid, ended)
