"""Connect Four on bitboards, in compiled kernels.

A seat's stones are one integer, with bit 8 * row + column and row 0 at the top. The eighth column
stays empty, so no line of four wraps round the edge.
"""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from leaguectl.core.game import Step
from leaguectl.core.jit import kernel
from leaguectl.core.policy import MixedStrategy, Turn
from leaguectl.games.builtin.common import MARKS, draw_board, two_seats
from leaguectl.games.staggered import Staggered

ROWS, COLUMNS, STRIDE = 6, 7, 8
SHAPE = (ROWS, COLUMNS, 2)
TOP_ROW = (1 << COLUMNS) - 1
BOTTOM_ROW = TOP_ROW << STRIDE * (ROWS - 1)
LEFT_COLUMN = sum(1 << STRIDE * row for row in range(ROWS))
FULL = LEFT_COLUMN * TOP_ROW
PREFERENCE = (1.0, 2.0, 4.0, 8.0, 4.0, 2.0, 1.0)
"""The fixed player's weight for each column, among moves that are otherwise as good."""


@kernel
def connected(stones: int) -> bool:
    """Whether four stones stand in a line: across, down or along either diagonal."""
    fours = 0
    for shift in (1, STRIDE, STRIDE - 1, STRIDE + 1):
        pairs = stones & (stones >> shift)
        fours |= pairs & (pairs >> 2 * shift)
    return fours != 0


@kernel
def landing(taken: int, column: int) -> int:
    """The bit where a stone dropped in `column` comes to rest; 0 if the column is full."""
    return (taken >> STRIDE | BOTTOM_ROW) & ~taken & LEFT_COLUMN << column


@kernel
def urgency(mine: int, theirs: int, column: int) -> int:
    """Ranks a move: 4 wins, 3 blocks a win, 2 is quiet, 1 hands over a win, 0 is illegal."""
    stone = landing(mine | theirs, column)
    if stone == 0:
        return 0
    if connected(mine | stone):
        return 4
    if connected(theirs | stone):
        return 3
    return 1 if connected(theirs | stone >> STRIDE) else 2


@kernel
def _step(
    boards: np.ndarray,
    acting: np.ndarray,
    episodes: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """`first` and `second` are the two seats' columns."""
    for episode in episodes:
        if not (acting[episode, 0] or acting[episode, 1]):
            continue
        seat = int(acting[episode, 1])
        mine, theirs = boards[episode, seat], boards[episode, 1 - seat]
        mine |= landing(mine | theirs, second[episode] if seat else first[episode])
        boards[episode, seat] = mine
        won = connected(mine)
        acting[episode, seat], acting[episode, 1 - seat] = False, not won and mine | theirs != FULL
        if won:
            rewards[episode, seat], rewards[episode, 1 - seat] = 1, -1


@kernel
def _observe(boards: np.ndarray, seat: int, planes: np.ndarray, masks: np.ndarray) -> None:
    for i in range(len(boards)):
        mine, theirs = boards[i, seat], boards[i, 1 - seat]
        for row in range(ROWS):
            for column in range(COLUMNS):
                cell, bit = 2 * (COLUMNS * row + column), STRIDE * row + column
                planes[i, cell] = mine >> bit & 1
                planes[i, cell + 1] = theirs >> bit & 1
        for column in range(COLUMNS):
            masks[i, column] = ~(mine | theirs) >> column & 1


@kernel
def _advise(planes: np.ndarray, probabilities: np.ndarray) -> None:
    ranks = np.empty(COLUMNS, np.int64)
    for i in range(len(planes)):
        mine = theirs = 0
        for row in range(ROWS):
            for column in range(COLUMNS):
                mine |= planes[i, row, column, 0] << STRIDE * row + column
                theirs |= planes[i, row, column, 1] << STRIDE * row + column
        for column in range(COLUMNS):
            ranks[column] = urgency(mine, theirs, column)
        best, total = ranks.max(), 0.0
        for column in range(COLUMNS):
            probabilities[i, column] = PREFERENCE[column] * (ranks[column] == best)
            total += probabilities[i, column]
        for column in range(COLUMNS):
            probabilities[i, column] /= total


class Tactician(MixedStrategy):
    """Plays one of its most urgent moves, the more often the nearer it is to the centre."""

    def probabilities(self, turn: Turn) -> np.ndarray:
        planes = np.ascontiguousarray(turn.observations, np.int8).reshape(-1, *SHAPE)
        probabilities = np.empty((len(planes), COLUMNS))
        _advise(planes, probabilities)
        return probabilities


class ConnectFour(Staggered):
    """Observations are [6, 7, 2]: the seat's own stones, then the other's. Actions are columns."""

    perfect_information = True

    def __init__(self) -> None:
        self.seats = two_seats(SHAPE, (COLUMNS, COLUMNS), np.int8)
        self.reset(np.zeros(0, np.int64))

    def reset(self, seeds: np.ndarray) -> None:
        self._boards = np.zeros((len(seeds), 2), np.int64)
        self._acting = np.tile([True, False], (len(seeds), 1))

    def restart(self, episodes: np.ndarray, seeds: np.ndarray) -> None:
        self._boards[episodes], self._acting[episodes] = 0, (True, False)

    def acting(self) -> np.ndarray:
        return self._acting.copy()

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        planes = np.empty((len(episodes), ROWS * COLUMNS * 2), np.int8)
        masks = np.empty((len(episodes), COLUMNS), bool)
        _observe(self._boards.take(episodes, axis=0), seat, planes, masks)
        return planes.reshape(-1, *SHAPE), masks

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        return self.step_some(actions, np.arange(len(self._boards)))

    def step_some(self, actions: Sequence[np.ndarray], episodes: np.ndarray) -> Step:
        columns = (np.ascontiguousarray(a, np.int64).reshape(len(self._boards)) for a in actions)
        rewards = np.zeros(self._boards.shape, np.float32)
        _step(self._boards, self._acting, episodes, *columns, rewards)
        return Step(rewards, ~(self._acting[:, 0] | self._acting[:, 1]))

    def copy(self, episodes: np.ndarray, seeds: np.ndarray) -> Self:
        twin = copy.copy(self)
        twin._boards, twin._acting = self._boards[episodes], self._acting[episodes]
        return twin

    def fixed_policy(self) -> MixedStrategy:
        return Tactician()

    def render(self, episode: int, seat: int) -> str:
        planes = self.observe(0, np.array([episode]))[0][0]
        cells = np.array([".", *MARKS])[planes @ (1, 2)].tolist()
        return draw_board([*cells, [str(column) for column in range(COLUMNS)]], seat)

    def action_name(self, episode: int, seat: int, action: int) -> str:
        return f"column {action}"
