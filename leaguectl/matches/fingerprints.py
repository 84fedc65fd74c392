"""Tells episodes apart, so that repeats are not taken for evidence."""

from functools import lru_cache

import numpy as np

from leaguectl.core.game import Step
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import flatten
from leaguectl.rollout.episodes import EpisodeBatch, Observer


class Fingerprints(Observer):
    """A 64-bit hash of each episode's seats, observations, actions and rewards."""

    def __init__(self) -> None:
        self._waves: list[np.ndarray] = []
        self._openings: list[np.ndarray] = []

    @property
    def values(self) -> np.ndarray:
        return np.concatenate(self._waves)

    @property
    def openings(self) -> np.ndarray:
        """The hash of each episode's random opening, or 0 if it has none."""
        return np.concatenate(self._openings)

    def so_far(self, episode: int) -> int:
        """The hash of the moves so far in an episode that is under way."""
        return int(self._waves[-1][episode])

    def started(self, batch: EpisodeBatch) -> None:
        self._waves.append(np.zeros(len(batch.seeds), np.uint64))
        self._openings.append(self._waves[-1].copy())

    def dropped(self, batch: EpisodeBatch) -> None:
        del self._waves[-1], self._openings[-1]

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        self._mix(turn.episodes, np.full((len(actions), 1), turn.seat))
        self._mix(turn.episodes, actions.reshape(len(actions), -1))
        space = batch.game.seats[turn.seat].observation_space
        self._mix(turn.episodes, flatten(space, turn.observations))

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        paid = np.flatnonzero(step.rewards.any(axis=1))
        self._mix(paid, step.rewards[paid])
        if batch.tick <= batch.openings:
            self._openings[-1][:] = self._waves[-1]

    def _mix(self, episodes: np.ndarray | None, values: np.ndarray) -> None:
        bits = (values.astype(np.float32) + 0).view(np.uint32).astype(np.uint64)
        hashes = self._waves[-1]
        mixed = (hashes[episodes] + bits @ _odd(values.shape[1])) * np.uint64(0x9E3779B97F4A7C15)
        hashes[episodes] = (mixed ^ mixed >> np.uint64(29)) + np.uint64(1)


@lru_cache(16)
def _odd(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
