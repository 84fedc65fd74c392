"""Keeps what one player saw and did."""

from collections.abc import Callable

import numpy as np

from leaguectl.core.moves import Moves
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import map_batch
from leaguectl.rollout.table import Observer, Table

Adviser = Callable[[Turn], np.ndarray]


class Recorder(Observer):
    """Watches one job, and numbers its episodes from 0. `adviser` gives each move's `advice`."""

    def __init__(self, player: str, adviser: Adviser | None = None) -> None:
        self.moves: list[Moves] = []
        self._player, self._adviser = player, adviser
        self._waves: list[np.ndarray] = []
        self._first = 0

    @property
    def returns(self) -> np.ndarray:
        """[episodes, seats]."""
        return np.concatenate(self._waves)

    def started(self, table: Table) -> None:
        self._first = sum(map(len, self._waves))
        self._waves.append(table.returns)

    def acted(self, table: Table, player: str, turn: Turn, actions: np.ndarray) -> None:
        if player != self._player:
            return
        assert turn.episodes is not None
        self.moves.append(
            Moves(
                turn.seat,
                self._first + turn.episodes,
                map_batch(np.array, turn.observations),
                turn.masks,
                actions,
                np.ones(len(actions)),
                self._adviser(turn) if self._adviser else None,
            )
        )
