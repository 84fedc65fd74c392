"""Finishing places among three or more sides, and what they say of two players."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Placings:
    """Episodes in which one side, the lone one, is one player's, and all the rest the other's."""

    places: np.ndarray
    """[episodes, sides]: lower is better, and equal is a tie. Only the order counts."""
    lone: np.ndarray
    """[episodes]: the lone side."""
    is_alone: np.ndarray
    """[episodes] bool: the job's player has it."""

    def results(self) -> np.ndarray:
        """[episodes]: the player's wins less losses, as a share of the lone side's comparisons."""
        signs = np.sign(self.places - self._lone_place()).sum(axis=1)
        return np.where(self.is_alone, signs, -signs) / (self.places.shape[1] - 1)

    def ties(self) -> np.ndarray:
        """[episodes]: the share of those comparisons that are draws."""
        return ((self.places == self._lone_place()).sum(axis=1) - 1) / (self.places.shape[1] - 1)

    def _lone_place(self) -> np.ndarray:
        return np.take_along_axis(self.places, self.lone[:, None], axis=1)


def places_of(returns: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """[episodes, sides]: the `stated` places where every side has one, else by the returns."""
    return np.where(np.isnan(stated).any(axis=1, keepdims=True), -returns, stated)


def mean_ranks(places: np.ndarray) -> np.ndarray:
    """[episodes, sides]: 1 for the first, and so on. Sides that tie share the mean of theirs."""
    behind = sum(np.sign(places - other[:, None]) for other in places.T)
    return (behind + places.shape[1] + 1) / 2


def firsts(places: np.ndarray) -> np.ndarray:
    """[episodes, sides]: first place, split evenly among the sides that tie for it."""
    is_first = places == places.min(axis=1, keepdims=True)
    return is_first / is_first.sum(axis=1, keepdims=True)
