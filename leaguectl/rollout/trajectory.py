"""A learner's moves, and how they are linked to the rewards that follow them."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Protocol, TypeVar

import numpy as np

from leaguectl.core.game import Step


class _HasLinks(Protocol):
    @property
    def next_row(self) -> np.ndarray: ...


Linked = TypeVar("Linked", bound=_HasLinks)


class Trajectory(SimpleNamespace):
    """Moves by the seats of one network, a row each. A seat's later moves have later rows.

    Any other columns that its actor has recorded are attributes too.
    """

    inputs: np.ndarray
    moves: np.ndarray
    log_probs: np.ndarray
    values: np.ndarray
    """The value head's output, in the learner's scaled units."""
    rewards: np.ndarray
    """Everything that the seat earned until its next move, discounted to this one."""
    discounts: np.ndarray
    """The discount over that wait; 0 if the episode terminated or the seat left."""
    next_row: np.ndarray
    """The row of the seat's next move in the episode, or -1."""
    loss_mask: np.ndarray
    """False for a row that is only there to bootstrap from."""
    masks: np.ndarray | None = None
    states: np.ndarray | None = None
    """A recurrent network's memory before the move."""
    context: np.ndarray | None = None
    """The input of a critic that sees more than the player."""
    teacher_logits: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def columns(self) -> dict[str, np.ndarray]:
        return _columns(self)


def join(parts: Sequence[Linked]) -> Linked:
    """Records of columns, one after another. Links in `next_row` keep to their own part."""
    if len(parts) == 1:
        return parts[0]
    columns = _concatenate([_columns(part) for part in parts])
    sizes = [len(part.next_row) for part in parts]
    starts = np.repeat(np.cumsum([0, *sizes[:-1]]), sizes)
    columns["next_row"] = np.where(columns["next_row"] < 0, -1, columns["next_row"] + starts)
    return type(parts[0])(**columns)


class TrajectoryBuilder:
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
        self._before = 0, 0, 0
        """The numbers of chunks, links and rows that belong to earlier episodes."""

    def start(self, episodes: int) -> None:
        """Closes the lanes of the previous episodes, and opens new ones."""
        self.close_ended()
        self._last = np.full((len(self._seats), episodes), -1)
        self._owed, self._discount = np.zeros(self._last.shape), np.zeros(self._last.shape)
        self._before = len(self._chunks), len(self._links), self._rows

    def drop(self) -> None:
        """Forgets the moves of the episodes under way."""
        chunks, links, self._rows = self._before
        del self._chunks[chunks:], self._links[links:]
        self._last[:] = -1

    def open_lanes(self, seat: int) -> np.ndarray:
        """[episodes] bool: where `seat` has a move that is waiting for its future."""
        lane = self._seats.index(seat)
        return (self._last[lane] >= 0) & (self._discount[lane] > 0)

    def append(
        self, seat: int, episodes: np.ndarray, loss_mask: bool, **columns: np.ndarray
    ) -> None:
        """Adds a row for each episode. Outside `loss_mask`, it is its lane's bootstrap."""
        lane, rows = self._seats.index(seat), np.arange(self._rows, self._rows + len(episodes))
        last, owed, discount = self._last[lane], self._owed[lane], self._discount[lane]
        self._links.append((last[episodes], owed[episodes], discount[episodes], rows))
        last[episodes] = rows if loss_mask else -1
        owed[episodes], discount[episodes] = 0, 1
        self._chunks.append(columns | {"loss_mask": np.full(len(rows), loss_mask)})
        self._rows += len(rows)

    def credit(self, step: Step) -> None:
        for lane, seat in enumerate(self._seats):
            discount = self._discount[lane]
            self._owed[lane] += discount * step.rewards[:, seat]
            discount *= self._gamma
            discount[step.terminated] = 0
            if step.left is not None:
                is_over = np.asarray(step.left[:, seat], bool)
                if step.seats_truncated is not None:
                    is_over = is_over & ~step.seats_truncated[:, seat]
                discount[is_over] = 0

    def cut(self) -> Trajectory | None:
        """Everything so far. A move that is still open bootstraps now, and is trained next time."""
        self.close_ended()
        if not self._chunks:
            return None
        columns = _concatenate(self._chunks)
        rows, rewards, discounts, next_row = map(np.concatenate, zip(*self._links, strict=True))
        # Row -1 stands for "no earlier move", and lands in a spare slot at the end.
        linked = np.zeros((2, self._rows + 1), np.float32)
        linked[0][rows], linked[1][rows] = rewards, discounts
        successors = np.full(self._rows + 1, -1)
        successors[rows] = next_row

        waiting = self._last >= 0
        held = self._last[waiting]
        self._chunks = [{name: c[held] for name, c in columns.items()}] if len(held) else []
        self._links, self._rows, self._before = [], len(held), (0, 0, 0)
        self._last[waiting] = np.arange(len(held))
        columns["loss_mask"][held] = False
        if not columns["loss_mask"].any():
            return None
        return Trajectory(
            rewards=linked[0, :-1], discounts=linked[1, :-1], next_row=successors[:-1], **columns
        )

    def close_ended(self) -> None:
        """Closes the lanes whose episodes have ended, so that new ones can take their places."""
        ended = np.flatnonzero((self._last >= 0) & (self._discount == 0))
        rows, none = self._last.ravel()[ended], np.full(len(ended), -1)
        self._links.append((rows, self._owed.ravel()[ended], np.zeros(len(ended)), none))
        self._last.ravel()[ended] = -1


def _columns(record: object) -> dict[str, np.ndarray]:
    return {name: column for name, column in vars(record).items() if column is not None}


def _concatenate(chunks: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
