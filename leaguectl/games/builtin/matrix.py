"""Matrix games: both seats choose once, at the same time. Seat 0 chooses the row."""

from collections.abc import Sequence

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game, Step
from leaguectl.core.policy import MixedStrategy, Turn
from leaguectl.games.builtin.common import two_seats
from leaguectl.games.builtin.equilibrium import equilibrium

Matrix = Sequence[Sequence[float]]


class Constant(MixedStrategy):
    """One mixed strategy for each seat."""

    def __init__(self, strategies: Sequence[np.ndarray]) -> None:
        self._strategies = strategies

    def probabilities(self, turn: Turn) -> np.ndarray:
        return np.tile(self._strategies[turn.seat], (len(turn.observations), 1))


class MatrixGame(Game):
    """`payoffs` is [rows, columns, 2]. `names` serves both seats. The observation is always 1."""

    def __init__(self, payoffs: np.ndarray, names: Sequence[str] = ()) -> None:
        rows, columns, _ = payoffs.shape
        self.payoffs = payoffs
        self.seats = two_seats((1,), (rows, columns), np.float32)
        self._rewards = payoffs.reshape(-1, 2).astype(np.float32)
        self._names = (
            names or [f"row {i}" for i in range(rows)],
            names or [f"column {j}" for j in range(columns)],
        )
        self.reset(np.zeros(0, np.int64))

    def reset(self, seeds: np.ndarray) -> None:
        self._episodes = len(seeds)
        self._played: np.ndarray | None = None

    def acting(self) -> np.ndarray:
        return np.full((self._episodes, 2), self._played is None)

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = len(episodes)
        return np.ones((rows, 1), np.float32), np.ones((rows, self.payoffs.shape[seat]), bool)

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        cells = actions[0].astype(np.intp) * self.payoffs.shape[1] + actions[1]
        self._played = cells
        return Step(self._rewards.take(cells, axis=0), np.ones(self._episodes, bool))

    def fixed_policy(self) -> MixedStrategy:
        return Constant(equilibrium(self.payoffs[..., 0], self.payoffs[..., 1]))

    def render(self, episode: int, seat: int) -> str:
        """The payoffs with the seat's own actions down the side, then what was played."""
        mine, theirs = self._names[seat], self._names[1 - seat]
        payoffs = self.payoffs if seat == 0 else self.payoffs.swapaxes(0, 1)[..., ::-1]
        table = [["you \\ they", *theirs]]
        for name, row in zip(mine, payoffs, strict=True):
            table.append([name, *(f"{own:zg}, {other:zg}" for own, other in row)])
        width = max(len(cell) for row in table for cell in row)
        lines = ["  ".join(cell.rjust(width) for cell in row) for row in table]
        if self._played is not None:
            chosen = divmod(self._played[episode], self.payoffs.shape[1])
            lines.append(f"You chose {mine[chosen[seat]]}, they chose {theirs[chosen[1 - seat]]}")
        return "\n".join(lines)

    def action_name(self, episode: int, seat: int, action: int) -> str:
        return self._names[seat][action]


def from_payoffs(
    matrix: Matrix | None, column_matrix: Matrix | None = None, names: Sequence[str] = ()
) -> MatrixGame:
    """The game with these payoffs for the row and the column player; zero-sum given only one."""
    if matrix is None:
        raise UsageError(
            "The game 'matrix' needs the row player's payoffs, as in "
            "game.matrix = [[3, -2], [-2, 1]]."
        )
    row = _checked("game.matrix", matrix)
    column = -row if column_matrix is None else _checked("game.column_matrix", column_matrix)
    if row.shape != column.shape:
        raise UsageError(
            f"game.matrix is {len(row)} x {len(row.T)} and game.column_matrix is {len(column)} x "
            f"{len(column.T)}. Give both a row for each action of the row player."
        )
    return MatrixGame(np.stack([row, column], axis=-1), names)


def _checked(key: str, matrix: Matrix) -> np.ndarray:
    lengths = sorted({len(row) for row in matrix})
    if len(lengths) > 1:
        raise UsageError(f"{key} has rows of {lengths[0]} and {lengths[-1]} numbers. Even them up.")
    values = np.array(matrix, np.float64)
    if not values.size:
        raise UsageError(f"{key} is empty. Give at least one row and one column.")
    if not (np.abs(values) <= np.finfo(np.float32).max).all():
        raise UsageError(f"{key} holds a payoff beyond the range of float32. Scale it down.")
    return values


def zero_sum() -> MatrixGame:
    return from_payoffs([[3, -2], [-2, 1]])


def prisoners_dilemma() -> MatrixGame:
    return from_payoffs([[-1, -20], [0, -10]], [[-1, 0], [-20, -10]], ("cooperate", "defect"))


def rock_paper_scissors() -> MatrixGame:
    return from_payoffs([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], names=("rock", "paper", "scissors"))
