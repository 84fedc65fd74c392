"""Small games that each do what some real game does, faults included."""

import ctypes
import os
import sys
import time
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from leaguectl import Game, Seat, Step

HERE = Path(__file__)
SHARED_BUFFER = np.zeros(2, np.float32)


class Scripted(AECEnv):
    """Follows `script`, a dict for each move. Every agent sees (seed, moves made) in one buffer."""

    def __init__(self, script, agents=("a", "b")):
        self.script, self.possible_agents, self.metadata = script, list(agents), {}

    def observation_space(self, agent):
        return spaces.Box(0, 100, (2,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.seed, self.moves = seed, 0
        late = [agent for move in self.script for agent in move.get("join", ())]
        self.agents, self.rewards, self._cumulative_rewards = [], {}, {}
        self.terminations, self.truncations, self.infos = {}, {}, {}
        self._join(agent for agent in self.possible_agents if agent not in late)
        self.agent_selection = self.script[0]["by"]

    def _join(self, agents):
        for agent in agents:
            self.agents.append(agent)
            self.rewards[agent] = self._cumulative_rewards[agent] = 0
            self.terminations[agent] = self.truncations[agent] = False
            self.infos[agent] = {"action_mask": np.array([1, 0, 1], np.int8)}

    def observe(self, agent):
        assert agent in self.agents
        SHARED_BUFFER[:] = self.seed, self.moves
        return SHARED_BUFFER

    def step(self, action):
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            return self._was_dead_step(action)
        move = self.script[self.moves]
        self.moves += 1
        self._join(move.get("join", ()))
        self.rewards = dict.fromkeys(self.agents, 0) | move.get("rewards", {})
        self.terminations |= dict.fromkeys(move.get("end", ()), True)
        self.truncations |= dict.fromkeys(move.get("cut", ()), True)
        for agent, outcome in move.get("outcome", {}).items():
            self.infos[agent]["outcome"] = outcome
        if self.moves < len(self.script):
            self.agent_selection = self.script[self.moves]["by"]
        self._deads_step_first()


class Zoo(ParallelEnv):
    """Nested observations, and another kind of action for each agent. red_1 leaves after a move."""

    def __init__(self):
        self.possible_agents = ["red_0", "red_1", "blue_0"]
        self.actions = {
            "red_0": spaces.MultiDiscrete([2, 3]),
            "red_1": spaces.MultiBinary(2),
            "blue_0": spaces.Box(-1, 1, (2,)),
        }

    def observation_space(self, agent):
        pair = spaces.Tuple([spaces.MultiDiscrete([4, 4]), spaces.MultiBinary(2)])
        mask = spaces.Tuple([spaces.MultiBinary(2), spaces.MultiBinary(3)])
        return spaces.Dict(clock=spaces.Discrete(4, start=1), pair=pair, action_mask=mask)

    def action_space(self, agent):
        return self.actions[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.clock, self.rng = self.possible_agents[:], 1, np.random.default_rng(seed)
        return self._observe(), {agent: {} for agent in self.agents}

    def _observe(self):
        mask = np.array([0, 1], np.int8), np.array([1, 0, 1], np.int8)
        pair = self.rng.integers(4, size=2), self.rng.integers(2, size=2)
        masks = {"red_0": mask, "red_1": np.int8([2, 2]), "blue_0": None}
        return {
            a: {"clock": self.clock, "pair": pair, "action_mask": masks[a]} for a in self.agents
        }

    def state(self):
        return np.array([self.clock, len(self.agents)], np.float32)

    def step(self, actions):
        assert list(actions) == self.agents
        assert all(self.actions[agent].contains(action) for agent, action in actions.items())
        self.clock += 1
        observations = self._observe()
        ended = {agent: agent == "red_1" for agent in self.agents}
        cut = dict.fromkeys(self.agents, self.clock == 4)
        self.agents = [agent for agent in self.agents if not (ended[agent] or cut[agent])]
        return observations, {a: float(actions[a].sum()) for a in actions}, ended, cut, {}


class Faulty(ParallelEnv):
    """Lasts three moves. `fault` strikes on the second, if the seed is `victim` or that is None."""

    def __init__(self, fault=None, victim=None, delay=0.0, marker=None):
        self.fault, self.victim, self.delay, self.marker = fault, victim, delay, marker
        self.possible_agents = ["a", "b"]
        self.metadata = {"render_modes": ["ansi"]}

    def observation_space(self, agent):
        return spaces.Box(0, 3, (2,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.moves, self.seed = ["a", "b"], 0, seed
        return self._both(np.zeros(2)), {}

    def step(self, actions):
        time.sleep(self.delay)
        self.moves += 1
        fault = self.fault if self.moves == 2 and self.victim in (None, self.seed) else None
        if fault == "raise":
            raise KeyError("the rules have a hole")
        if fault == "exit":
            os._exit(7)
        if fault == "hang":
            if self.marker:
                Path(self.marker).touch()
            ctypes.PyDLL(None).sleep(60)  # Keeps the GIL, as native code may.
        seen = {"shape": [0, 0, 0], "nan": [0, np.nan], "range": [0, 4]}.get(fault, [0, 1])
        seen = [int.from_bytes(os.urandom(2)) / 2**16, 0] if fault == "unseeded" else seen
        mask = {"empty_mask": [0, 0], "long_mask": [1, 1, 1]}.get(fault, [1, 1])
        reward = np.nan if fault == "nan_reward" else 1
        over = self.moves == 3 and self.fault != "endless"
        flags = self._both(over), self._both(False)
        infos = self._both({"action_mask": np.array(mask)})
        return self._both(np.array(seen)), {"a": reward, "b": 0}, *flags, infos

    def render(self):
        return f"seed {self.seed}, torch {'torch' in sys.modules}"

    def _both(self, value):
        return dict.fromkeys(self.agents, value)


class OneMove(Game):
    """Everybody acts once. Side 0 is stated to win, although the last seat earns the most."""

    def __init__(self, sides=(0, 1), fault=None):
        space, self.fault = spaces.Discrete(2), fault
        self.seats = [Seat(f"seat{i}", side, space, space) for i, side in enumerate(sides)]

    def reset(self, seeds):
        self.shape = len(seeds), len(self.seats)

    def acting(self):
        return np.full(self.shape, self.fault != "idle")

    def observe(self, seat, episodes):
        return np.zeros(len(episodes) + (self.fault == "rows"), int), None

    def step(self, actions):
        if self.fault == "raise":
            raise KeyError("the rules have a hole")
        rewards = np.broadcast_to(np.arange(self.shape[1]), self.shape)
        ones = np.ones(self.shape[0])
        return Step(ones if self.fault == "rewards" else rewards, ones > 0, outcomes=ones)


def broken():
    raise RuntimeError("no licence")


def not_a_game():
    return 3
