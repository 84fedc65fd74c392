"""Finds pairs of games from one opening with the sides swapped, as engine testers play them."""

import math
from collections import Counter, defaultdict

import numpy as np

from leaguectl.results.vocabulary import LOSS

_MOST_WAITING = 100_000
_LEAST_SHARE = 0.8
_LEAST_PAIRS = 10
_TELLING = 2.0


class OpeningPairs:
    """Counts the pairs' outcomes. A pair's games need not be neighbours."""

    def __init__(self) -> None:
        self._games = 0
        self._waiting: dict[tuple[str, int, int], list[int]] = {}
        self._pairs: defaultdict[tuple[int, int], Counter[tuple[int, int]]] = defaultdict(Counter)
        """For two players, how often each two outcomes came together, from the first side."""

    def add(self, opening: str, player: int, opponent: int, outcome: int) -> None:
        self._games += 1
        if earlier := self._waiting.get(key := (opening, opponent, player)):
            other = earlier.pop(0)
            if not earlier:
                del self._waiting[key]
            if player < opponent:
                self._pairs[player, opponent][outcome, other] += 1
            else:
                self._pairs[opponent, player][other, outcome] += 1
        elif opening and len(self._waiting) < _MOST_WAITING:
            self._waiting.setdefault((opening, player, opponent), []).append(outcome)

    def design_effect(self, zero: int) -> float:
        """The variance of a match's score, over what it would be if the games were independent.

        An opening that favours one side helps each player once, which brings it below 1. It is 1
        unless most games are in pairs whose outcomes clearly depend on each other.
        """
        points = np.array([1.0, 0.5, 0.0, 1 - zero / LOSS])
        scatter, pairs = np.zeros((2, 2)), 0
        for counts in self._pairs.values():
            scores, weights = points[np.array(list(counts))], np.array(list(counts.values()))
            gaps = scores - np.average(scores, axis=0, weights=weights)
            scatter += gaps.T * weights @ gaps
            pairs += int(weights.sum())
        freedom, share = pairs - len(self._pairs), 2 * pairs / max(self._games, 1)
        if freedom < _LEAST_PAIRS or share < _LEAST_SHARE:
            return 1.0
        # One imagined pair of independent games keeps the effect away from 0 and 2.
        correlation = 2 * scatter[0, 1] / (scatter.trace() + 0.5)
        is_clear = abs(correlation) > _TELLING / math.sqrt(freedom)
        return float(1 - share * correlation) if is_clear else 1.0
