"""Games of three or more sides whose results are known."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from leaguectl import Game, Seat, Step


class Bids(Game):
    """Everyone names a number at once, and earns it.

    With `rigged`, seat 0 earns 1 and the rest nothing. With `lowest_wins`, the stated places go
    against the returns.
    """

    def __init__(self, sides=(0, 1, 2, 3), rigged=False, lowest_wins=False):
        sides = range(sides) if isinstance(sides, int) else sides
        self.seats = [Seat(f"s{i}", s, Box(0, 1, (1,)), Discrete(3)) for i, s in enumerate(sides)]
        self.rigged, self.lowest_wins = rigged, lowest_wins

    def reset(self, seeds):
        self.count = len(seeds)

    def acting(self):
        return np.ones((self.count, len(self.seats)), bool)

    def observe(self, seat, episodes):
        return np.ones((len(episodes), 1), np.float32), None

    def step(self, actions):
        bids = np.stack(actions, axis=1).astype(float)
        rewards = np.eye(1, len(self.seats)).repeat(self.count, 0) if self.rigged else bids
        return Step(rewards, np.ones(self.count, bool), places=bids if self.lowest_wins else None)


class Knockout(ParallelEnv):
    """Each round the lowest bidder leaves, the later seat on a tie. Everyone earns nothing."""

    def __init__(self, names=("ann", "bob", "cat"), says="place"):
        self.metadata, self.possible_agents, self.says = {}, list(names), says

    def observation_space(self, agent):
        return Box(0, 1, (1,))

    def action_space(self, agent):
        return Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self._views(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions):
        before = self.agents
        places = {min(reversed(before), key=actions.get): len(before)}
        if len(before) == 2:
            places |= {agent: 1 for agent in before if agent not in places}
        self.agents = [agent for agent in before if agent not in places]
        infos = {agent: self._info(places.get(agent)) for agent in before}
        ended = {agent: agent in places for agent in before}
        nothing = dict.fromkeys(before, 0)
        return self._views(before), nothing, ended, dict.fromkeys(before, False), infos

    def _info(self, place):
        if place is None or (self.says == "winner" and place > 1):
            return {}
        if self.says == "outcome":
            return {"outcome": "win" if place == 1 else "loss"}
        return {"place": place}

    def _views(self, agents):
        return {agent: np.ones(1, np.float32) for agent in agents}


def low(observation, mask):
    return 0


def middle(observation, mask):
    return 1


def high(observation, mask):
    return 2


def by_seat(observation, mask, seat):
    return min(seat, 2)
