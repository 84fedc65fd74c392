"""Orchard as a batched Game: each call handles all episodes at once. The rules are in orchard.py.

    leaguectl train players/orchard_batched.py:game

Observations and actions equal those of orchard.py, so a player trained on one can play the other.
"""

import copy

import numpy as np
from gymnasium import spaces

from leaguectl import Game, Seat, Step

REACH = 4


class Orchard(Game):
    perfect_information = True  # This and `copy` are optional. They allow search.

    def __init__(self, trees):
        self.trees = trees
        seen, actions = spaces.Box(0, 9, (trees + REACH,), np.int8), spaces.Discrete(REACH)
        self.seats = [Seat("first", 0, seen, actions), Seat("second", 1, seen, actions)]

    def reset(self, seeds):
        # An episode's chance depends on its own seed alone, whichever others share the batch.
        apples = [np.random.default_rng(seed).integers(1, 10, self.trees) for seed in seeds]
        # Bare ground after the last tree lets the cart look and drive past the end.
        self.lane = np.pad(np.array(apples, np.int8), [(0, 0), (0, self.trees + REACH)])
        self.passed = np.zeros(len(seeds), int)
        self.barred = np.full(len(seeds), -1)
        self.baskets = np.zeros((len(seeds), 2), int)
        self.mover = 0  # Turns alternate, so all episodes have the same seat to move.

    def acting(self):
        return np.tile([self.mover == 0, self.mover == 1], (len(self.lane), 1))

    def observe(self, seat, episodes):
        ahead = self.lane[episodes[:, None], self.passed[episodes, None] + np.arange(self.trees)]
        allowed = self.barred[episodes, None] != np.arange(REACH)
        return np.hstack([ahead, allowed]), allowed

    def step(self, actions):
        # Episodes that have ended are still in the batch, with stale actions: leave them alone.
        running = np.flatnonzero(self.passed < self.trees)
        self.barred[running] = actions[self.mover][running]
        self.passed[running] += self.barred[running] + 1
        apples = self.lane[running, self.passed[running] - 1]
        self.baskets[running, self.mover] += apples
        rewards = np.zeros((len(self.lane), 2))
        rewards[running, self.mover], rewards[running, 1 - self.mover] = apples, -apples
        self.mover = 1 - self.mover
        return Step(rewards, terminated=self.passed >= self.trees)

    def copy(self, episodes, seeds):
        twin = copy.copy(self)  # No chance is left to draw, so the seeds are not needed.
        for name in ("lane", "passed", "barred", "baskets"):
            setattr(twin, name, getattr(self, name)[episodes])
        return twin

    def render(self, episode, seat):
        lane = " ".join(map(str, self.lane[episode, self.passed[episode] : self.trees]))
        first, second = self.baskets[episode]
        return f"cart > {lane}\nfirst has {first}, second {second}"

    def action_name(self, episode, seat, action):
        return f"drive {action + 1}"


def game(trees=16):
    return Orchard(trees)
