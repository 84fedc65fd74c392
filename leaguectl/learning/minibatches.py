"""Cuts a trajectory into minibatches: of single moves, or of sequences for a recurrent network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from leaguectl.core.jit import kernel
from leaguectl.networks.network import Layout, Network


@dataclass(frozen=True)
class Minibatch:
    rows: np.ndarray
    time: np.ndarray | None = None
    """For sequences, which lie one after another in `rows`: each row's place in its own."""

    def memory(
        self, network: Network, states: np.ndarray | None
    ) -> tuple[Tensor | None, Layout | None]:
        """The stored state at the start of each sequence, and the rows' layout."""
        if states is None or self.time is None:
            return None, None
        starts = self.time == 0
        time, sequence = network.tensor(self.time), network.tensor(np.cumsum(starts) - 1)
        layout = Layout(time, sequence, int(self.time.max()) + 1)
        return network.tensor(states[self.rows[starts]]), layout

    def split(self, parts: int) -> list["Minibatch"]:
        """Nearly equal parts, with no sequence torn. Some may be empty."""
        cuts = np.arange(parts + 1) * len(self.rows) // parts
        if self.time is not None:
            starts = np.append(np.flatnonzero(self.time == 0), len(self.rows))
            cuts = starts[np.searchsorted(starts, cuts)]
        spans = map(slice, cuts[:-1].tolist(), cuts[1:].tolist())
        return [Minibatch(self.rows[s], None if self.time is None else self.time[s]) for s in spans]


def minibatches(
    included: np.ndarray,
    next_row: np.ndarray,
    size: int,
    sequence: int | None,
    rng: np.random.Generator | None = None,
) -> Iterator[Minibatch]:
    """Each `included` row once, in nearly equal minibatches of about `size` at most.

    With a `sequence` length, rows linked by `next_row` stay together. `rng` shuffles.
    """
    if sequence is None:
        rows = np.flatnonzero(included)
        whole = Minibatch(rows if rng is None else rng.permutation(rows))
    else:
        starts = _sequence_starts(included, next_row, sequence)
        starts = starts if rng is None else rng.permutation(starts)
        whole = Minibatch(*_follow(starts, included, next_row, sequence))
    return (part for part in whole.split(math.ceil(len(whole.rows) / size)) if len(part.rows))


@kernel
def _sequence_starts(included: np.ndarray, next_row: np.ndarray, length: int) -> np.ndarray:
    time = np.zeros(len(next_row), np.int64)
    for row in range(len(next_row)):
        if next_row[row] >= 0 and included[row]:
            time[next_row[row]] = (time[row] + 1) % length
    return np.flatnonzero((time == 0) & included)


@kernel
def _follow(
    starts: np.ndarray, included: np.ndarray, next_row: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    rows, times = np.empty((2, included.sum()), np.int64)
    filled = 0
    for row in starts:
        time = 0
        while row >= 0 and included[row] and time < length:
            rows[filled], times[filled] = row, time
            row, time, filled = next_row[row], time + 1, filled + 1
    return rows, times
