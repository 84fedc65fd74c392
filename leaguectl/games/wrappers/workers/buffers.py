"""The arrays that the trainer and its workers share, with a row per episode."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space

from leaguectl.core.game import Game
from leaguectl.core.spaces import Batch, map_space, mask_size

Column = Callable[[tuple[int, ...], Any], np.ndarray]
"""Gives the next array of the buffers, from the shape of one row and the type."""

_ALIGNMENT = 64


@dataclass(frozen=True)
class SharedBuffers:
    """Only one process writes a row at a time: its worker during a call, else the trainer."""

    actions: list[np.ndarray]
    observations: list[Batch]
    masks: list[np.ndarray]
    state: Batch
    seen: np.ndarray
    """[episodes, seats]: the observation and the mask are those of the present position."""
    masked: np.ndarray
    """[episodes, seats]: the game gave a mask. Where it gave none, `masks` allows everything."""
    acting: np.ndarray
    rewards: np.ndarray
    left: np.ndarray
    seats_truncated: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    places: np.ndarray


def buffer_bytes(game: Game, episodes: int) -> int:
    """The size of the memory that `lay_out` needs."""
    sizes = []

    def measure(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        sizes.append(_padded(episodes * math.prod(shape) * np.dtype(dtype).itemsize))
        return np.empty(0)

    _buffers(game, measure)
    return sum(sizes)


def lay_out(game: Game, episodes: int, memory: Any, rows: slice = slice(None)) -> SharedBuffers:
    """Views of `memory`, in the same places in every process. `rows` picks a worker's share."""
    offset = 0

    def view(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        nonlocal offset
        array: np.ndarray = np.ndarray((episodes, *shape), dtype, memory, offset)
        offset += _padded(array.nbytes)
        return array[rows]

    return _buffers(game, view)


def _buffers(game: Game, column: Column) -> SharedBuffers:
    per_seat = (len(game.seats),)
    return SharedBuffers(
        actions=[_columns(seat.action_space, column) for seat in game.seats],
        observations=[_columns(seat.observation_space, column) for seat in game.seats],
        masks=[column((mask_size(seat.action_space),), bool) for seat in game.seats],
        state=None if game.state_space is None else _columns(game.state_space, column),
        seen=column(per_seat, bool),
        masked=column(per_seat, bool),
        acting=column(per_seat, bool),
        rewards=column(per_seat, float),
        left=column(per_seat, bool),
        seats_truncated=column(per_seat, bool),
        terminated=column((), bool),
        truncated=column((), bool),
        places=column(per_seat, float),
    )


def _columns(space: Space, column: Column) -> Batch:
    return map_space(lambda leaf: column(leaf.shape or (), leaf.dtype), space)


def _padded(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
