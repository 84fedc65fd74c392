"""Games that tempt a search to cheat, or to assume that turns alternate."""

import random
import threading

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Small(AECEnv):
    possible_agents = ["a", "b"]  # noqa: RUF012

    def __init__(self, declared=True):
        self.metadata = {"perfect_information": True} if declared else {}

    def observation_space(self, agent):
        return spaces.Box(0, 1, (8,), np.int8)

    def action_space(self, agent):
        return spaces.Discrete(3, start=1)

    def observe(self, agent):
        return np.eye(8, dtype=np.int8)[self.place]

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.place = ["a", "b"], "a", 0
        self.rewards, self._cumulative_rewards = {"a": 0, "b": 0}, {"a": 0, "b": 0}
        self.terminations, self.truncations = {"a": False, "b": False}, {"a": False, "b": False}
        self.infos = {"a": {}, "b": {}}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        self.move(action)

    def end(self, a, b):
        self.rewards, self.terminations = {"a": a, "b": b}, {"a": True, "b": True}
        self._accumulate_rewards()


class Coin(Small):
    """`a` calls a coin with 1 or 2 for a stake of 1, or takes a sure 0.5 with 3."""

    def __init__(self, chance="numpy", declared=True):
        super().__init__(declared)
        self.chance = chance
        self.lock = threading.Lock() if chance == "locked" else None

    def reset(self, seed=None, options=None):
        super().reset()
        kinds = {"python": random.Random, "legacy": np.random.RandomState}
        self.rng = kinds.get(self.chance, np.random.default_rng)(seed)
        self.early = self.rng.random()

    def move(self, action):
        draw = random.random() if self.chance == "global" else self.rng.random()
        coin = 1 + ((self.early if self.chance == "early" else draw) < 0.5)
        won = 0.5 if action == 3 else 1 if action == coin else -1
        self.end(won, -won)


class Leaky(Coin):
    """A copy shares this closure, and so moves the original."""

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.advance = lambda: setattr(self, "place", 1)

    def move(self, action):
        self.advance()
        super().move(action)


class Twice(Small):
    """After 1, `a` moves again, and wins only by 3. After 2, `b` moves, and loses but for 3.

    3 draws at once. So the best start is 1, and a search that flips sides each move would play 2.
    """

    def __init__(self, win=1, loss=-1):
        super().__init__()
        self.win, self.loss = win, loss

    def move(self, action):
        win, loss = self.win, self.loss
        if self.place == 0 and action == 3:
            self.end((win + loss) / 2, (win + loss) / 2)
        elif self.place == 0:
            self.place, self.agent_selection = action, "ab"[action - 1]
        elif (action == 3) == (self.agent_selection == "a"):
            self.end(win, loss)
        else:
            self.end(loss, win)
