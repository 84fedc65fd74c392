"""A game that waits 5 ms for each move of each episode, so that two cores can stand in for many."""

import time
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from leaguectl import Game, Seat, Step

MOVES = 10


class WaitingGame(Game):
    """The seats take turns to guess the sign of the first of 64 random numbers."""

    def __init__(self, seconds: float = 0.005) -> None:
        seen, actions = spaces.Box(-1, 1, (64,)), spaces.Discrete(2)
        self.seats = [Seat("a", 0, seen, actions), Seat("b", 1, seen, actions)]
        self._seconds = seconds

    def reset(self, seeds: np.ndarray) -> None:
        deals = [np.random.default_rng(seed).uniform(-1, 1, (MOVES + 1, 64)) for seed in seeds]
        self._deals, self._move = np.array(deals, np.float32), 0

    def acting(self) -> np.ndarray:
        return np.tile(np.arange(2) == self._move % 2, (len(self._deals), 1))

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[np.ndarray, None]:
        return self._deals[episodes, self._move], None

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        time.sleep(self._seconds * len(self._deals))
        mover = self._move % 2
        right = actions[mover] == (self._deals[:, self._move, 0] > 0)
        self._move += 1
        rewards = np.outer(right, [-1.0, 1.0] if mover else [1.0, -1.0])
        return Step(rewards, terminated=np.full(len(right), self._move == MOVES))
