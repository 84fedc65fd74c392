"""Small games of items and of dice, as users would write them."""

import copy

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from leaguectl import Game, Seat, Step
from leaguectl.games.chance import uniforms


class Market(Game):
    """Both seats see 20 offers, each with a price and a worth, and take one or none."""

    sight = Dict(cash=Box(0, 1, (1,)), offers=Box(0, 1, (20, 2)))

    def __init__(self, key="offers"):
        self.seats = [Seat(name, side, self.sight, Discrete(21)) for side, name in enumerate("ab")]
        self.item_facts = {"key": key, "actions": [1]}

    def reset(self, seeds):
        self.offers = np.array([np.random.default_rng(s).random((20, 2), "f") for s in seeds])

    def acting(self):
        return np.ones((len(self.offers), 2), bool)

    def observe(self, seat, episodes):
        return {"cash": np.ones((len(episodes), 1), "f"), "offers": self.offers[episodes]}, None

    def step(self, actions):
        profits = np.pad(self.offers[..., 1] - self.offers[..., 0], ((0, 0), (1, 0)))
        return Step(
            np.take_along_axis(profits, np.stack(actions, 1), 1), np.ones(len(profits), bool)
        )


class Race(Game):
    """Each seat has three runners, and moves one by a die. All three home wins."""

    perfect_information, HOME = True, 12

    def __init__(self):
        self.seats = [Seat(n, i, Box(0, 12, (7,)), Discrete(3)) for i, n in enumerate("ab")]

    def reset(self, seeds):
        self.seeds, self.time = seeds, 0
        self.runners = np.zeros((len(seeds), 2, 3))
        self.roll()

    def roll(self):
        self.dice = 1 + np.floor(6 * uniforms(self.seeds, np.full(len(self.seeds), self.time)))

    def acting(self):
        return np.tile(np.arange(2) == self.time % 2, (len(self.seeds), 1))

    def observe(self, seat, episodes):
        runners = self.runners[episodes]
        return self.view(runners, seat, self.dice[episodes]), runners[:, seat] < self.HOME

    def view(self, runners, seat, dice):
        return np.column_stack([runners[:, seat], runners[:, 1 - seat], dice]).astype("f")

    def moved(self, seat, episodes, actions):
        runners = self.runners[episodes]
        runners[np.arange(len(runners)), seat, actions] += self.dice[episodes]
        return runners.clip(max=self.HOME), (runners[:, seat] >= self.HOME).all(1)

    def afterstates(self, seat, episodes, actions):
        runners, won = self.moved(seat, episodes, actions)
        return self.view(runners, seat, np.zeros(len(won))), won.astype(float), won

    def step(self, actions):
        seat = self.time % 2
        self.runners, won = self.moved(seat, np.arange(len(self.seeds)), actions[seat])
        self.time += 1
        self.roll()
        return Step(won[:, None] * np.where(np.arange(2) == seat, 1.0, -1.0), won)

    def copy(self, episodes, seeds):
        twin = copy.copy(self)
        twin.seeds, twin.runners, twin.dice = seeds, self.runners[episodes], self.dice[episodes]
        return twin
