"""A learner's moves, and the tape on which they are put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaguectl.core.game import Step


@dataclass(frozen=True)
class Trajectory:
    """Moves by the seats of one network, a row each. A seat's later moves have later rows."""

    inputs: np.ndarray
    moves: np.ndarray
    log_probs: np.ndarray
    values: np.ndarray
    """The value head's output, in the learner's scaled units."""
    rewards: np.ndarray
    """Everything that the seat earned until its next move, discounted to this one."""
    discounts: np.ndarray
    """The discount over that wait; 0 if the episode terminated or the seat left."""
    following: np.ndarray
    """The row of the seat's next move in the episode, or -1."""
    trained: np.ndarray
    """False for a row that is only there to bootstrap from."""
    masks: np.ndarray | None = None
    states: np.ndarray | None = None
    """A recurrent network's memory before the move."""
    context: np.ndarray | None = None
    """The input of a critic that sees more than the player."""
    advice: np.ndarray | None = None
    """The teacher's outputs."""

    def __len__(self) -> int:
        return len(self.inputs)

    def columns(self) -> dict[str, np.ndarray]:
        return {name: column for name, column in vars(self).items() if column is not None}


def join(parts: Sequence[Trajectory]) -> Trajectory:
    if len(parts) == 1:
        return parts[0]
    columns = _concatenate([part.columns() for part in parts])
    starts = np.repeat(np.cumsum([0, *map(len, parts[:-1])]), [len(part) for part in parts])
    columns["following"] = np.where(columns["following"] < 0, -1, columns["following"] + starts)
    return Trajectory(**columns)


class Tape:
    """Links each move to the rewards that follow it, for the seats of one network.

    A lane is one seat in one episode. Its last row stays open, collecting rewards, until the seat
    moves again or its episode ends.
    """

    def __init__(self, seats: list[int], gamma: float) -> None:
        self._seats, self._gamma = seats, gamma
        self._chunks: list[dict[str, np.ndarray]] = []
        self._links: list[tuple[np.ndarray, ...]] = []
        self._rows = 0
        self._last = np.full((len(seats), 0), -1)
        self._owed = self._discount = np.zeros(self._last.shape)

    def start(self, episodes: int) -> None:
        """Closes the lanes of the previous episodes, and opens new ones."""
        self._close_ended()
        self._last = np.full((len(self._seats), episodes), -1)
        self._owed, self._discount = np.zeros(self._last.shape), np.zeros(self._last.shape)

    def open_lanes(self, seat: int) -> np.ndarray:
        """[episodes] bool: where `seat` has a move that is waiting for its future."""
        lane = self._seats.index(seat)
        return (self._last[lane] >= 0) & (self._discount[lane] > 0)

    def append(self, seat: int, episodes: np.ndarray, trained: bool, **columns: np.ndarray) -> None:
        """Adds a row for each episode. One not `trained` ends its lane, as its bootstrap."""
        lane, rows = self._seats.index(seat), np.arange(self._rows, self._rows + len(episodes))
        last, owed, discount = self._last[lane], self._owed[lane], self._discount[lane]
        self._links.append((last[episodes], owed[episodes], discount[episodes], rows))
        last[episodes], owed[episodes], discount[episodes] = rows if trained else -1, 0, 1
        self._chunks.append(columns | {"trained": np.full(len(rows), trained)})
        self._rows += len(rows)

    def credit(self, step: Step) -> None:
        for lane, seat in enumerate(self._seats):
            discount = self._discount[lane]
            self._owed[lane] += discount * step.rewards[:, seat]
            discount *= self._gamma
            discount[step.terminated] = 0
            if step.left is not None:
                discount[np.asarray(step.left[:, seat], bool)] = 0

    def cut(self) -> Trajectory | None:
        """Everything so far. A move that is still open bootstraps now, and is trained next time."""
        self._close_ended()
        if not self._chunks:
            return None
        columns = _concatenate(self._chunks)
        rows, rewards, discounts, following = map(np.concatenate, zip(*self._links, strict=True))
        # Row -1 stands for "no earlier move", and lands in a spare slot at the end.
        linked = np.zeros((2, self._rows + 1), np.float32)
        linked[0][rows], linked[1][rows] = rewards, discounts
        successors = np.full(self._rows + 1, -1)
        successors[rows] = following

        waiting = self._last >= 0
        held = self._last[waiting]
        self._chunks = [{name: c[held] for name, c in columns.items()}] if len(held) else []
        self._links, self._rows, self._last[waiting] = [], len(held), np.arange(len(held))
        columns["trained"][held] = False
        if not columns["trained"].any():
            return None
        return Trajectory(
            rewards=linked[0, :-1], discounts=linked[1, :-1], following=successors[:-1], **columns
        )

    def _close_ended(self) -> None:
        ended = np.flatnonzero((self._last >= 0) & (self._discount == 0))
        rows, none = self._last.ravel()[ended], np.full(len(ended), -1)
        self._links.append((rows, self._owed.ravel()[ended], np.zeros(len(ended)), none))
        self._last.ravel()[ended] = -1


def _concatenate(chunks: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
