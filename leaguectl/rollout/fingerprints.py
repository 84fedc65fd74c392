"""Tells episodes apart, so that repeats are not taken for evidence."""

import numpy as np

from leaguectl.core.game import Step
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import flatten
from leaguectl.rollout.episodes import EpisodeBatch, Observer


class Fingerprints(Observer):
    """A 64-bit hash of each episode's players, observations, actions and rewards."""

    def __init__(self) -> None:
        self._waves: list[np.ndarray] = []
        self._players: dict[str, int] = {}

    @property
    def values(self) -> np.ndarray:
        return np.concatenate(self._waves)

    def started(self, batch: EpisodeBatch) -> None:
        self._waves.append(np.zeros(len(batch.seeds), np.uint64))

    def dropped(self, batch: EpisodeBatch) -> None:
        self._waves.pop()

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        who = self._players.setdefault(player, len(self._players))
        self._mix(turn.episodes, np.tile([who, turn.seat], (len(actions), 1)))
        self._mix(turn.episodes, actions.reshape(len(actions), -1))
        space = batch.game.seats[turn.seat].observation_space
        self._mix(turn.episodes, flatten(space, turn.observations))

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        paid = np.flatnonzero(step.rewards.any(axis=1))
        self._mix(paid, step.rewards[paid])

    def _mix(self, episodes: np.ndarray | None, values: np.ndarray) -> None:
        weights = np.random.default_rng(0).integers(2**64, size=values.shape[1], dtype=np.uint64)
        bits = (values.astype(np.float32) + 0).view(np.uint32).astype(np.uint64)
        hashes = self._waves[-1]
        mixed = (hashes[episodes] + bits @ (weights | np.uint64(1))) * np.uint64(0x9E3779B97F4A7C15)
        hashes[episodes] = (mixed ^ mixed >> np.uint64(29)) + np.uint64(1)
