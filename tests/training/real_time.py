"""Small games of many small steps, as users would write them."""

import math
import time

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from leaguectl import Game, Seat, Step


class Chase(ParallelEnv):
    """Each steers a dot towards a swinging target, and the nearer one gains. Lengths vary."""

    metadata = {"name": "chase"}  # noqa: RUF012
    possible_agents = ("a", "b")

    def __init__(self, seeded=True, breaks_at=None, pause=0):
        self.seeded, self.breaks_at, self.pause = seeded, breaks_at, pause

    def observation_space(self, agent):
        return Box(-9, 9, (3,))

    def action_space(self, agent):
        return Discrete(3)

    def reset(self, seed=None, options=None):
        rng = np.random.default_rng(seed if self.seeded else None)
        self.length, self.phase, self.tick = int(rng.integers(60, 150)), 7 * rng.random(), 0
        self.agents, self.dots = list(self.possible_agents), [0, 0]
        return self.views(), {"a": {}, "b": {}}

    def step(self, actions):
        self.tick += 1
        if self.pause:
            time.sleep(self.pause)
        if self.tick == self.breaks_at and self.length == 149:
            raise RuntimeError("The chase broke.")
        for index, agent in enumerate("ab"):
            self.dots[index] = min(max(self.dots[index] + 0.1 * (actions[agent] - 1), -2), 2)
        lead = 0.01 * (abs(self.dots[1] - self.target) - abs(self.dots[0] - self.target))
        ended = dict.fromkeys("ab", self.tick >= self.length)
        self.agents = [] if ended["a"] else self.agents
        return self.views(), {"a": lead, "b": -lead}, ended, dict.fromkeys("ab", False), {}

    @property
    def target(self):
        return math.sin(self.phase + self.tick / 15)

    def views(self):
        a, b = self.dots
        return {"a": np.float32([a, b, self.target]), "b": np.float32([b, a, self.target])}


class Follower:
    """A bot with a memory of its own: it steers for where the target was at its last move."""

    target = 0

    def act(self, observation, mask):
        action, self.target = 1 + int(np.sign(self.target - observation[0])), observation[2]
        return action


class Throws(Game):
    """A hundred rounds of rock-paper-scissors. Each seat sees two scores, which wander slowly."""

    seats = tuple(Seat(name, i, Box(-200, 200, (2,)), Discrete(3)) for i, name in enumerate("ab"))

    def reset(self, seeds):
        self.scores, self.round = np.zeros((len(seeds), 2), "f"), 0

    def acting(self):
        return np.ones(self.scores.shape, bool)

    def observe(self, seat, episodes):
        return self.scores[episodes], None

    def step(self, actions):
        rewards = np.outer(2 * ((actions[0] - actions[1] + 1) % 3 - 1), [1, -1])
        self.scores, self.round = self.scores + rewards, self.round + 1
        return Step(rewards, np.full(len(rewards), self.round == 100))


class Tally(Game):
    """Lasts 4 moves for an even seed and 40 for an odd one, and pays each seat its mean action.

    With `cooldown`, action 2 is illegal on every fourth move.
    """

    seats = tuple(Seat(name, i, Box(0, 40, (1,)), Discrete(3)) for i, name in enumerate("ab"))

    def __init__(self, can_restart=True, cooldown=False):
        self.can_restart, self.cooldown = can_restart, cooldown
        self.played, self.observed = [], []

    def reset(self, seeds):
        self.lengths, self.ticks = np.zeros((2, len(seeds)), int)
        self.restart(np.arange(len(seeds)), seeds)

    def restart(self, episodes, seeds):
        self.lengths[episodes], self.ticks[episodes] = np.where(seeds % 2, 40, 4), 0

    def acting(self):
        return np.ones((len(self.ticks), 2), bool)

    def observe(self, seat, episodes):
        self.observed += self.ticks[episodes].tolist()
        masks = (np.arange(3) < 2) | (self.ticks[episodes, None] % 4 != 3)
        return self.ticks[episodes, None].astype(
            "f"
        ), masks if self.cooldown and not masks.all() else None

    def step(self, actions):
        self.played.append(np.stack(actions, 1))
        self.ticks += 1
        return Step(self.played[-1] / self.lengths[:, None], self.ticks >= self.lengths)
