"""Repeated matching pennies, as a user's file. It needs a neighbour and a data file beside it."""

import contextlib
import os
import signal
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pennies_rules import ROUNDS

from leaguectl import Game, Seat, Step

STAKE = float(Path(__file__).with_name("stake.txt").read_text())


class Pennies(Game):
    """Late in an episode, a process that finds a file `crash` or `raise` in `traps` does so."""

    def __init__(self, traps):
        self.traps = Path(traps)
        seen, actions = spaces.Box(0, 1, (3,)), spaces.Discrete(2)
        self.seats = [Seat("even", 0, seen, actions), Seat("odd", 1, seen, actions)]

    def reset(self, seeds):
        self.round, self.last = 0, np.zeros((len(seeds), 2))
        self.length = ROUNDS - seeds % 3

    def acting(self):
        return np.ones((len(self.last), 2), bool)

    def observe(self, seat, episodes):
        clock = np.full((len(episodes), 1), self.round / ROUNDS)
        return np.hstack([self.last[episodes], clock]).astype(np.float32), None

    def step(self, actions):
        self.round += 1
        if self.round == ROUNDS - 2:
            self._spring_traps()
        self.last = np.stack(actions, axis=1).astype(float)
        won = np.where(actions[0] == actions[1], STAKE, -STAKE)
        return Step(np.stack([won, -won], axis=1), terminated=self.round >= self.length)

    def _spring_traps(self):
        with contextlib.suppress(FileNotFoundError):
            (self.traps / "crash").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        if (self.traps / "raise").exists():
            raise ValueError("the penny rolled away")
