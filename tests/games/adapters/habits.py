"""PettingZoo games with the habits of published ones. Each habit is an argument."""

import multiprocessing
import os
import random
import sys
import time
from pathlib import Path
from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.classic import tictactoe_v3
from pettingzoo.utils import agent_selector, turn_based_aec_to_parallel
from pettingzoo.utils.wrappers import BaseWrapper, MultiEpisodeEnv, MultiEpisodeParallelEnv

HERE = Path(__file__)


class Relay(AECEnv):
    """a and b move twice each. Every move pays a 1 and b -2, in the way that `habit` says."""

    def __init__(self, habit="sound"):
        self.habit, self.possible_agents, self.metadata = habit, ["a", "b"], {}
        self.order = agent_selector(self.possible_agents) if habit == "old selector" else None

    def observation_space(self, agent):
        return spaces.Box(0, 4, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = ["a", "b"], "a", 0
        self.rewards, self._cumulative_rewards = {"a": 0, "b": 0}, {"a": 0, "b": 0}
        self.terminations, self.truncations = {"a": False, "b": False}, {"a": False, "b": False}
        self.infos = {"a": {}, "b": {}}

    def observe(self, agent):
        if agent != self.agent_selection and self.habit == "waiting raises":
            raise KeyError(agent)
        if agent != self.agent_selection and self.habit == "waiting is empty":
            return {}
        return np.float32([self.moves])

    def step(self, action):
        mover, habit = self.agent_selection, self.habit
        if self.terminations[mover] and habit == "plays on when finished":
            self.terminations = dict.fromkeys(self.agents, False)
            self.agent_selection = "b" if mover == "a" else "a"
            return
        if self.terminations[mover]:
            return self._was_dead_step(action)
        if habit != "running total":
            self._cumulative_rewards[mover] = 0
        self.moves, self.rewards = self.moves + 1, {"a": 1, "b": -2}
        for _ in range({"never accumulates": 0, "accumulates thrice": 3}.get(habit, 1)):
            self._accumulate_rewards()
        if habit == "clears early":
            self._clear_rewards()
        if habit == "only the mover ends":
            self.terminations[mover] = True
            return
        self.terminations = dict.fromkeys(self.agents, self.moves == 4)
        self.agent_selection = "b" if mover == "a" else "a"


class Bonus(Relay):
    """a is paid 1 for the first move. Then `env.rewards` stays, or `last()` alone pays 1 more."""

    def observe(self, agent):
        return np.float32([0])

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        self.moves, self._cumulative_rewards[mover] = self.moves + 1, 0
        if self.moves == 1 or self.habit != "stale":
            self.rewards = {"a": int(self.moves == 1), "b": 0}
            self._accumulate_rewards()
        self._cumulative_rewards["a"] += self.moves == 6 and self.habit != "stale"
        self.terminations = dict.fromkeys(self.agents, self.moves == 6)
        self.agent_selection = "b" if mover == "a" else "a"


def three_hands(habit="sound"):
    return MultiEpisodeEnv(Relay(habit), 3)


class Rematch(BaseWrapper):
    """A wrapper of a user's own that deals once more."""

    def reset(self, seed=None, options=None):
        self.again = True
        super().reset(seed)

    def step(self, action):
        super().step(action)
        if not self.env.agents and self.again:
            self.again = False
            self.env.reset()


def two_hands():
    return Rematch(Relay())


def parallel_in_turns(wrapped=False):
    from pettingzoo.utils import BaseParallelWrapper

    env = turn_based_aec_to_parallel(tictactoe_v3.env())
    return BaseParallelWrapper(env) if wrapped else env


class Duel(ParallelEnv):
    """Both move `length` times, and then a is paid `prizes[0]` and b `prizes[1]`."""

    shared: ClassVar = []

    def __init__(self, habit="", prizes=(1, -1), outcomes=None, length=2, delay=0, every=1):
        self.habit, self.prizes, self.outcomes = habit, prizes, outcomes
        self.length, self.delay, self.every = length, delay, every
        self.possible_agents, self.metadata = ["a", "b"], {}

    def observation_space(self, agent):
        if self.habit == "discrete overflow":
            return spaces.Discrete(1)
        return spaces.Box(0, 99, (1,), np.int8 if self.habit in ("fraction", "wraps") else float)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.moves, self.seed = ["a", "b"], 0, seed
        self.shared.clear()
        if self.habit == "global seed":
            random.seed(seed)
        return self._seen() if self.habit == "old reset" else (self._seen(), self._infos({}))

    def step(self, actions):
        time.sleep(self.delay)
        self.moves += 1
        self.shared.append(0)
        if self.seed % self.every == 0:
            self._misbehave()
        over = self.moves == self.length
        rewards = dict(zip("ab", self.prizes if over else (0, 0), strict=True))
        if self.habit == "jackpot" and self.seed % self.every == 0:
            rewards["a"] = 1e9
        flags = dict.fromkeys("ab", over), dict.fromkeys("ab", False)
        outcomes = dict(zip("ab", self.outcomes, strict=True)) if over and self.outcomes else {}
        result = self._seen(), rewards, *flags, self._infos(outcomes)
        return result[:4] if self.habit == "old step" else result

    def _misbehave(self):
        if self.habit == "raise":
            raise ValueError("a rare bug")
        if self.habit == "exit":
            sys.exit(0)
        if self.habit == "abort":
            os.abort()
        if self.habit == "child":
            child = multiprocessing.get_context("fork").Process(target=int)
            child.start()
            child.join()

    def _seen(self):
        is_struck = self.moves and self.seed % self.every == 0
        value = {
            "fraction": 0.5,
            "wraps": 300,
            "class state": len(self.shared),
            "global seed": random.randrange(99)
            if self.moves and self.habit == "global seed"
            else 0,
            "not finite": np.nan if is_struck else 0,
        }.get(self.habit, self.moves)
        return dict.fromkeys(
            "ab", value if self.habit == "discrete overflow" else np.array([value])
        )

    def _infos(self, outcomes):
        info = {
            "misnamed mask": {"legal_moves": [0, 2]},
            "nested mask": {"extra": {"valid": np.array([1, 0, 1])}},
            "additive mask": {"action_mask": np.array([0, -1e9, 0])},
        }.get(self.habit, {})
        return {a: info | ({"outcome": outcomes[a]} if outcomes else {}) for a in "ab"}


class Comeback(Duel):
    """b wins every third hand, and a the others."""

    hands = 0

    def reset(self, seed=None, options=None):
        self.hands += 1
        way = 1 if self.hands % 3 else -1
        self.prizes, self.outcomes = (1, -1)[::way], ("win", "loss")[::way]
        return super().reset(0)

    def step(self, actions):
        result = super().step(actions)
        self.agents = [] if self.moves == self.length else self.agents
        return result


def best_of_three():
    env = MultiEpisodeParallelEnv(Comeback(), 3)
    reset = env.reset
    env.reset = lambda **options: (setattr(env.env, "hands", 0), reset(**options))[1]
    return env


class TupleTurns(Duel):
    """The waiting seat's Tuple of masks is all zeros."""

    def action_space(self, agent):
        return spaces.Tuple([spaces.Discrete(2)] * 2)

    def _infos(self, outcomes):
        moves = {"a": self.moves % 2 == 0, "b": self.moves % 2 == 1}
        return {agent: {"action_mask": (np.int8([m, m]),) * 2} for agent, m in moves.items()}


class Orders(Duel):
    """Asserts that each action is in its space, and keeps to its mask."""

    KINDS: ClassVar = {
        "tuple": (
            spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Discrete(2)]),
            (np.int8([1, 0, 1]), np.int8([0, 1])),
        ),
        "dict": (
            spaces.Dict(unit=spaces.MultiDiscrete([2, 3]), fire=spaces.MultiBinary(2)),
            {"unit": (np.int8([0, 1]), np.int8([1, 1, 0])), "fire": np.int8([0, 2])},
        ),
        "bits": (spaces.MultiBinary(3), np.int8([0, 1, 2])),
        "idle part": (
            spaces.MultiDiscrete([2, 3], start=[0, 5]),
            (np.int8([1, 1]), np.int8([0] * 3)),
        ),
        "mixed": (
            spaces.Dict(move=spaces.Discrete(2), aim=spaces.Box(-2, 2, (1,))),
            {"move": np.int8([0, 1]), "aim": None},
        ),
    }

    def __init__(self, kind):
        super().__init__(length=1)
        self.actions, self.mask = self.KINDS[kind]
        self.played = set()

    def action_space(self, agent):
        return self.actions

    def step(self, actions):
        assert self.actions.contains(actions["a"]), actions
        self.played.add(flat(self.actions, actions["a"]))
        return super().step(actions)

    def _infos(self, outcomes):
        return {agent: {"action_mask": self.mask} for agent in "ab"}


def flat(space, action):
    return tuple(spaces.flatten(space, action).tolist())


def orders_bot(observation, mask):
    return {"unit": [1, 0], "fire": [0, 1]}


def slow_bot(observation, mask):
    time.sleep(0.05)
    return int(np.argmax(mask))


def flaky_bot(observation, mask, rng):
    if rng.random() < 0.002:
        raise ValueError("a rare slip")
    return int(np.argmax(mask))


class Rota(AECEnv):
    """Each seat has one legal action, which earns 1. `observe` works it out, and `step` uses it."""

    def __init__(self, habit=None):
        self.metadata, self.habit = {"name": "rota"}, habit
        if habit != "has no possible_agents":
            self.possible_agents = ["a", "b"]

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Discrete(99), action_mask=spaces.MultiBinary(2))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = ["a", "b"], "a"
        self.rewards, self._cumulative_rewards = {"a": 0, "b": 0}, {"a": 0, "b": 0}
        self.terminations, self.truncations = {"a": False, "b": False}, {"a": False, "b": False}
        self.infos, self.mask, self.moves, self.looks = {"a": {}, "b": {}}, None, 0, 0

    def last(self, observe=True):
        self.looks += observe and self.habit == "moves in last"
        return super().last(observe)

    def observe(self, agent):
        self.looks += self.habit == "counts looks"
        if self.mask is None:
            self.mask = np.int8([agent == "a", agent == "b"])
        return {"observation": self.looks, "action_mask": self.mask}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        other, is_own = ("b", "a")[self.moves % 2], action == self.moves % 2
        self.rewards = {mover: int(self.mask[action] and is_own), other: 0}
        self._cumulative_rewards[mover] = 0
        self._accumulate_rewards()
        self.mask, self.moves, self.agent_selection = None, self.moves + 1, other
        self.terminations = dict.fromkeys("ab", self.moves == 4)
