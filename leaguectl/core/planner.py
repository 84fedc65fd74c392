"""Policies that search."""

from abc import abstractmethod

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy, Turn


class Planner(Policy):
    """A policy that looks ahead, and so needs the game as well as what its seat observes."""

    is_planner = True

    @abstractmethod
    def plan(self, game: Game, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        """An action for each row. It leaves the game's episodes as they are."""

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        raise UsageError("A player that searches can only move in a game under way.")
