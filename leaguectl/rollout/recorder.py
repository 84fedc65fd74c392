"""Keeps what one player saw and did."""

from collections.abc import Callable

import numpy as np

from leaguectl.core.moves import Moves
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import map_batch
from leaguectl.rollout.episodes import EpisodeBatch, Observer

TeacherLogits = Callable[[Turn], np.ndarray]


class Recorder(Observer):
    """Watches one job, and numbers its episodes from 0. `teacher` gives each move's logits."""

    def __init__(self, player: str, teacher: TeacherLogits | None = None) -> None:
        self.moves: list[Moves] = []
        self._player, self._teacher = player, teacher
        self._waves: list[np.ndarray] = []
        self._first = 0

    @property
    def returns(self) -> np.ndarray:
        """[episodes, seats]: the returns of the recorded episodes."""
        return np.concatenate(self._waves)

    def started(self, batch: EpisodeBatch) -> None:
        self._first = sum(map(len, self._waves))
        self._waves.append(batch.returns)

    def dropped(self, batch: EpisodeBatch) -> None:
        self._waves.pop()
        self.moves = [some for some in self.moves if some.episodes[0] < self._first]

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        if player != self._player:
            return
        assert turn.episodes is not None
        episodes, seen = self._first + turn.episodes, map_batch(np.array, turn.observations)
        weights, logits = np.ones(len(actions)), self._teacher(turn) if self._teacher else None
        self.moves.append(Moves(turn.seat, episodes, seen, turn.masks, actions, weights, logits))
