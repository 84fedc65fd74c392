"""The arrays that the trainer and its workers share, with a row per episode."""

import math
from typing import Any

import numpy as np
from gymnasium import Space

from leaguectl.core.game import Game
from leaguectl.core.spaces import Batch, map_space, mask_size

_ALIGNMENT = 64


class SharedBuffers:
    """Views of `memory`, in the same places in every process. `rows` picks a worker's share.

    Only one process writes a row at a time: its worker during a call, else the trainer. Without
    `memory` the arrays are empty, and `nbytes` says how much memory they need.
    """

    def __init__(
        self, game: Game, episodes: int, memory: Any = None, rows: slice = slice(None)
    ) -> None:
        self.nbytes = 0

        def column(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
            offset, size = self.nbytes, episodes * math.prod(shape) * np.dtype(dtype).itemsize
            self.nbytes += -(-size // _ALIGNMENT) * _ALIGNMENT
            if memory is None:
                return np.empty(0)
            return np.ndarray((episodes, *shape), dtype, memory, offset)[rows]

        def batch(space: Space) -> Batch:
            return map_space(lambda leaf: column(leaf.shape or (), leaf.dtype), space)

        per_seat = (len(game.seats),)
        self.actions = [batch(seat.action_space) for seat in game.seats]
        self.observations = [batch(seat.observation_space) for seat in game.seats]
        self.masks = [column((mask_size(seat.action_space),), bool) for seat in game.seats]
        self.state: Batch = None if game.state_space is None else batch(game.state_space)
        self.seen = column(per_seat, bool)
        """The observation and the mask are those of the present position."""
        self.masked = column(per_seat, bool)
        """The game gave a mask. Where it gave none, `masks` allows everything."""
        self.acting = column(per_seat, bool)
        self.rewards = column(per_seat, float)
        self.left = column(per_seat, bool)
        self.seats_truncated = column(per_seat, bool)
        self.terminated = column((), bool)
        self.truncated = column((), bool)
        self.places = column(per_seat, float)
