"""Orchard, a small game to copy, as a PettingZoo AEC environment.

    leaguectl train players/orchard.py:env

Two pickers share a cart in a lane of trees, each of which bears 1 to 9 apples. They take turns to
drive 1 to 4 trees ahead and pick the tree where they stop. Nobody may drive the distance that the
other has just driven. Once the cart reaches or passes the last tree, whoever has more apples wins.
The fullest tree in reach is often a mistake: each move also decides what the other can reach.

orchard_batched.py is the same game on whole arrays, and much faster.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

REACH = 4


class Orchard(AECEnv):
    def __init__(self, trees=16, render_mode=None):
        self.metadata = {"name": "orchard", "render_modes": ["ansi"], "perfect_information": True}
        self.trees, self.render_mode = trees, render_mode
        self.possible_agents = ["first", "second"]
        self._actions = spaces.Discrete(REACH)  # Action 0 drives one tree ahead.
        self._observations = spaces.Dict(
            observation=spaces.Box(0, 9, (trees + REACH,), np.int8),
            action_mask=spaces.Box(0, 1, (REACH,), np.int8),
        )

    def observation_space(self, agent):
        return self._observations

    def action_space(self, agent):
        return self._actions

    def reset(self, seed=None, options=None):
        # All chance comes from the seed, so that any episode can be played again.
        self.ahead = np.random.default_rng(seed).integers(1, 10, self.trees).tolist()
        self.barred = None
        self.agents = list(self.possible_agents)
        self.agent_selection = "first"
        self.baskets = dict.fromkeys(self.agents, 0)
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        """The apples on the trees ahead, nearest first, then a 1 for each distance allowed."""
        lane = self.ahead + [0] * (self.trees - len(self.ahead))
        allowed = [action != self.barred for action in range(REACH)]
        return {
            "observation": np.array(lane + allowed, np.int8),
            "action_mask": np.array(allowed, np.int8),
        }

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        other = "second" if mover == "first" else "first"
        apples = self.ahead[action] if action < len(self.ahead) else 0
        self.ahead, self.barred = self.ahead[action + 1 :], action
        self.baskets[mover] += apples
        # The higher return wins. A game with shaped rewards can set info["outcome"] instead.
        self.rewards = {mover: apples, other: -apples}
        self.terminations = dict.fromkeys(self.agents, not self.ahead)
        self._cumulative_rewards[mover] = 0
        self._accumulate_rewards()
        self.agent_selection = other

    def render(self):
        """What `leaguectl play` shows."""
        lane = " ".join(map(str, self.ahead))
        return f"cart > {lane}\nfirst has {self.baskets['first']}, second {self.baskets['second']}"

    def close(self):
        pass


def env(trees=16, render_mode=None):
    """Arguments come from the config: `--set game.args.trees=24`."""
    return Orchard(trees, render_mode)
