"""The code that the stored leagues name. Like them, it must stay as it is."""

import numpy as np
from gymnasium.spaces import Box

from leaguectl import Game, Seat, Step


def first(observation, mask):
    return int(mask.argmax())


def load(file):
    """A snapshot holds a liking for each action."""
    liking = np.load(file)
    return lambda observation, mask: int(np.where(mask, liking, -np.inf).argmax())


class Dial(Game):
    """Each seat sets a dial for 20 to 39 ticks, and earns more the nearer that is to tick / 40."""

    seats = tuple(Seat(name, i, Box(0, 40, (1,)), Box(0, 1, (1,))) for i, name in enumerate("ab"))
    can_restart = True

    def reset(self, seeds):
        self.ticks, self.lengths = np.zeros(len(seeds), int), 20 + seeds % 20

    def restart(self, episodes, seeds):
        self.ticks[episodes], self.lengths[episodes] = 0, 20 + seeds % 20

    def acting(self):
        return np.ones((len(self.ticks), 2), bool)

    def observe(self, seat, episodes):
        return self.ticks[episodes, None].astype("f"), None

    def step(self, actions):
        self.ticks += 1
        return Step(-abs(np.hstack(actions) - self.ticks[:, None] / 40), self.ticks >= self.lengths)
