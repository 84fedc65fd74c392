"""Small turn-based games, played from tables.

A game gives its rules as plain functions of one hashable position. They run once for each
reachable position; after that, stepping and observing a batch are a few array look-ups.
"""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from leaguectl.core.game import Step
from leaguectl.core.policy import MixedStrategy, Turn
from leaguectl.games.builtin.common import two_seats
from leaguectl.games.chance import uniforms
from leaguectl.games.staggered import Staggered


class Position(Hashable, Protocol):
    """The rules of a zero-sum game in which chance acts only before the first move."""

    def mover(self) -> int:
        """The seat to move, unless the game is over."""

    def legal(self) -> Sequence[int]:
        """The mover's actions; none if the game is over."""

    def after(self, action: int) -> Self:
        """The position that a legal action leads to."""

    def payoff(self) -> float:
        """What seat 0 wins from seat 1, once the game is over."""

    def ones(self, seat: int) -> Iterable[int]:
        """Where the flattened observation of `seat` is 1. It holds all that the seat knows."""


P = TypeVar("P", bound=Position)


class TransitionTable:
    """Every reachable position, a row each. The first `starts` rows are equally likely."""

    def __init__(
        self, starts: Callable[[], Iterable[Any]], shape: tuple[int, ...], actions: int
    ) -> None:
        """Walks the game breadth first. Move orders that meet in one position share its row."""
        positions = self.positions = list(starts())
        self.starts = len(positions)
        rows = {position: row for row, position in enumerate(positions)}
        successors = []
        for row, position in enumerate(positions):
            successors.append([row] * actions)
            for action in position.legal():
                child = position.after(action)
                successors[row][action] = rows.setdefault(child, len(positions))
                if len(rows) > len(positions):
                    positions.append(child)

        self.successors = np.array(successors)
        """[positions, actions]. An illegal action leads back to its own row."""
        self.masks = self.successors != np.arange(len(positions))[:, None]
        self.ended = ~self.masks.any(axis=1)
        self.acting = (np.array([[p.mover()] for p in positions]) == (0, 1)) & ~self.ended[:, None]
        """[positions, 2] bool."""
        won = [p.payoff() if over else 0 for p, over in zip(positions, self.ended, strict=True)]
        self.payoffs = np.outer(won, (1, -1)).astype(np.float32)
        """[positions, 2]. Zero until the end."""
        self.observations = np.zeros((2, len(positions), *shape), np.int8)
        size = math.prod(shape)
        for seat in (0, 1):
            ones = [row * size + one for row, p in enumerate(positions) for one in p.ones(seat)]
            self.observations[seat].put(ones, 1)


_tabulate = cache(TransitionTable)


class TabularGame(Staggered, Generic[P]):
    """A subclass gives the starting positions, a fixed strategy and a drawing."""

    shape: ClassVar[tuple[int, ...]]
    actions: ClassVar[int]
    perfect_information = False

    @staticmethod
    @abstractmethod
    def starts() -> Iterable[P]:
        """The first positions, all equally likely."""

    @staticmethod
    @abstractmethod
    def strategy(position: P) -> Sequence[float]:
        """The fixed policy's weight for each action. Asked once per distinct observation."""

    def __init__(self) -> None:
        self.seats = two_seats(self.shape, (self.actions, self.actions), np.int8)
        self.table = _tabulate(type(self).starts, self.shape, self.actions)
        self._rows = np.zeros(0, np.intp)

    def reset(self, seeds: np.ndarray) -> None:
        self._rows = (uniforms(seeds) * self.table.starts).astype(np.intp)

    def restart(self, episodes: np.ndarray, seeds: np.ndarray) -> None:
        self._rows[episodes] = uniforms(seeds) * self.table.starts

    def acting(self) -> np.ndarray:
        return self.table.acting.take(self._rows, axis=0)

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = self._rows.take(episodes)
        return self.table.observations[seat].take(rows, axis=0), self.table.masks.take(rows, axis=0)

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        acting, table = self.acting(), self.table
        moves = actions[0] * acting[:, 0] + actions[1] * acting[:, 1]
        self._rows = table.successors.take(self._rows * self.actions + moves)
        return Step(table.payoffs.take(self._rows, axis=0), table.ended.take(self._rows))

    def step_some(self, actions: Sequence[np.ndarray], episodes: np.ndarray) -> Step:
        rows, step = self._rows, self.step(actions)
        rows[episodes] = self._rows[episodes]
        self._rows = rows
        return step

    def copy(self, episodes: np.ndarray, seeds: np.ndarray) -> Self:
        twin = copy.copy(self)
        twin._rows = self._rows.take(episodes)
        return twin

    def fixed_policy(self) -> MixedStrategy:
        return TablePolicy(self.table, self.strategy)

    def position(self, episode: int) -> P:
        return self.table.positions[self._rows[episode]]


class TablePolicy(MixedStrategy):
    """A strategy looked up by observation, whose bits are read as one integer."""

    def __init__(self, table: TransitionTable, strategy: Callable[[Any], Sequence[float]]) -> None:
        rows, movers = np.nonzero(table.acting)
        self._keys, first = np.unique(as_keys(table.observations[movers, rows]), return_index=True)
        rows = rows[first]
        weights = np.array([strategy(table.positions[row]) for row in rows]) * table.masks[rows]
        self._probabilities = weights / weights.sum(axis=1, keepdims=True)

    def probabilities(self, turn: Turn) -> np.ndarray:
        return self._probabilities.take(self._keys.searchsorted(as_keys(turn.observations)), axis=0)


def as_keys(observations: np.ndarray) -> np.ndarray:
    """[rows]: each observation of at most 53 zeros and ones, read as a binary number."""
    size = math.prod(observations.shape[1:])
    return observations.reshape(-1, size) @ 2.0 ** np.arange(size)
