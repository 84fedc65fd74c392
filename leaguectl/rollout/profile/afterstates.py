"""Whether a game can be learned by its afterstates, and how its seats can be made to see alike."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from gymnasium import spaces

from leaguectl.core.errors import LeagueError
from leaguectl.core.game import Game
from leaguectl.core.jit import kernel
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import first_values, flat_size, flatten
from leaguectl.networks.board import Board
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.search import examine
from leaguectl.search.afterstates import afterstates
from leaguectl.search.lookahead import Lookahead

_MOST_NUMBERS, _MOST_MIRRORED = 2048, 512
_DECISIONS_CHECKED, _OPTIONS_CHECKED = 128, 32
_MOST_MISMATCH, _LEAST_GAIN = 0.5, 0.02
"""Between two seats' statistics, as shares of their variance: what may be left of the squared
difference, and what a reversal must take off it."""


@dataclass(frozen=True)
class AfterstateProfile:
    options: float
    """The legal actions at a decision, on average."""
    has_chance: bool
    mirror: list[int] | None
    """The value for `network.mirror`."""


class AfterstateStudy(Observer):
    """Compares each move's afterstate with the observation before it, and with its alternatives."""

    def __init__(self, game: Game) -> None:
        self._game, self._space = game, game.seats[0].observation_space
        self._sums = np.zeros((len(game.seats), 2, flat_size(self._space)))
        """By seat: how often each number was set after its moves, and how often they changed it."""
        self._moves, self._options = np.zeros(len(game.seats)), 0
        self._is_sound, self._has_chance = True, False
        self._rng = np.random.default_rng(0)

    @staticmethod
    def applies(game: Game) -> bool:
        first = game.seats[0]
        return (
            bool(game.perfect_information)
            and flat_size(first.observation_space) <= _MOST_NUMBERS
            and all(isinstance(seat.action_space, spaces.Discrete) for seat in game.seats)
            and all(seat.observation_space == first.observation_space for seat in game.seats)
        )

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        try:
            self._is_sound = self._is_sound and self._study(turn, actions)
        except LeagueError:  # Not every game can be searched, or observed before its chance.
            self._is_sound = False

    def profile(self) -> AfterstateProfile | None:
        """None unless the game gives afterstates that are safe to use, and that show each move."""
        if not (self._is_sound and self._moves.all()):
            return None
        means = np.sqrt(self._sums / self._moves[:, None, None])  # The root evens out their noise.
        board = Board.of(self._space, self._game.channel_axis)
        mirror = _mirror(means[0], means[1], board) if len(means) == 2 else None
        return AfterstateProfile(self._options / self._moves.sum(), self._has_chance, mirror)

    def _study(self, turn: Turn, actions: np.ndarray) -> bool:
        episodes, before = np.asarray(turn.episodes), flatten(self._space, turn.observations).copy()
        if (own := self._game.afterstates(turn.seat, episodes, actions)) is None:
            return False
        after = flatten(self._space, own.observations)
        self._sums[turn.seat] += (after != 0).sum(0), (after != before).sum(0)
        self._moves[turn.seat] += len(actions)
        self._options += int(np.asarray(turn.masks).sum())
        return self._moves.sum() - len(actions) > _DECISIONS_CHECKED or self._shows_each_move(turn)

    def _shows_each_move(self, turn: Turn) -> bool:
        """Actions with equal afterstates, given the same chance, must have equal consequences."""
        assert turn.masks is not None and turn.episodes is not None
        examine(self._game, int(turn.episodes[0]))
        columns = np.flatnonzero(turn.masks[0])[:_OPTIONS_CHECKED]
        space = self._game.seats[turn.seat].action_space
        episodes = np.full(len(columns), turn.episodes[0])
        after = afterstates(
            self._game, turn.seat, episodes, columns + first_values(space), self._rng
        )
        views = []
        for seed in self._rng.integers(2**31, size=2).tolist():
            ahead = Lookahead(self._game, episodes, self._rng, seed)
            ahead.step(np.arange(len(columns)), columns)
            views.append(ahead.views())
        looks = list(
            zip(map(bytes, flatten(self._space, after.observations)), after.terminated, strict=True)
        )
        self._has_chance |= views[0] != views[1]
        return len(set(looks)) == len(set(zip(looks, views[0], strict=True)))


def _mirror(first: np.ndarray, second: np.ndarray, board: Board | None) -> list[int] | None:
    """The order of the numbers in which the second seat's statistics are like the first's."""
    first, second = (each / (np.std(first, 1, keepdims=True) + 1e-9) for each in (first, second))
    if board is not None:
        order = _turned_board(first, second, board)
    elif first.shape[1] <= _MOST_MIRRORED:
        order = _reversed_runs(first, second)
    else:
        return None
    if np.mean((first - second[:, order]) ** 2) > _MOST_MISMATCH:
        return None
    return [] if np.all(order[1:] > order[:-1]) else order.tolist()


def _turned_board(first: np.ndarray, second: np.ndarray, board: Board) -> np.ndarray:
    """The best of the board's reflections, each with the best order of its planes."""
    from scipy.optimize import linear_sum_assignment

    numbers = np.arange(first.shape[1])
    if board.planes_first:
        planes = numbers.reshape(board.planes, board.height, board.width)
    else:
        planes = numbers.reshape(board.height, board.width, board.planes).transpose(2, 0, 1)
    turns = [planes, planes.transpose(0, 2, 1)] if board.height == board.width else [planes]
    best, least = numbers, np.inf
    for turned, down, right in product(turns, (1, -1), (1, -1)):
        seen = turned[:, ::down, ::right]
        costs = ((first[:, planes][:, :, None] - second[:, seen][:, None]) ** 2).sum((0, 3, 4))
        mine, theirs = linear_sum_assignment(costs)
        cost = costs[mine, theirs].sum()
        if cost < least / 2:  # A smaller gain may be noise, so the earlier, simpler order is kept.
            best, least = np.empty_like(numbers), cost
            best[planes] = seen[theirs]
    return best


def _reversed_runs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For a flat observation: reverses runs of equal pieces, such as points, while that helps."""
    order = np.arange(first.shape[1])
    while True:
        costs = ((first[:, :, None] - second[:, None, order]) ** 2).sum(0)
        gain, start, count, width = _best_reversal(costs)
        if gain < _LEAST_GAIN * first.size:
            return order
        run = order[start : start + count * width]
        run[:] = run.reshape(count, width)[::-1].flatten()


@kernel
def _best_reversal(costs: np.ndarray) -> tuple[float, int, int, int]:
    """The gain, start, pieces and width. `costs[i, j]` is that of showing number j in place i."""
    size = len(costs)
    along = np.zeros((size + 1, size + 1))  # Sums along the diagonals.
    for i in range(size):
        along[i + 1, 1:] = along[i, :-1] + costs[i]
    best = 0.0, 0, 0, 0
    for width in range(1, size // 2 + 1):
        for inner in range(size):
            for gap in (width, 2 * width):  # The middle is between two pieces, or is a piece.
                a, b, gain = inner, inner + gap, 0.0
                while a >= 0 and b + width <= size:
                    for i, j, sign in ((a, a, 1), (b, b, 1), (a, b, -1), (b, a, -1)):
                        gain += sign * (along[i + width, j + width] - along[i, j])
                    if gain > best[0]:
                        best = gain, a, (b - a) // width + 1, width
                    a, b = a - width, b + width
    return best
