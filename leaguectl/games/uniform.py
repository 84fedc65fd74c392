"""The `uniform` player: every legal action is equally likely."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from leaguectl.core.game import Seat
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.spaces import choices, first_values


class Uniform(Policy):
    """Plays at random in any supported action space."""

    def __init__(self, seats: Sequence[Seat]) -> None:
        self._spaces = [seat.action_space for seat in seats]

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        space = self._spaces[turn.seat]
        shape = (count_rows(turn), *(space.shape or ()))
        if isinstance(space, spaces.Box):
            return _sample_box(space, shape, rng), None
        sizes = choices(space)
        if turn.masks is None:
            ranks = rng.integers(sizes, size=(shape[0], len(sizes)))
        else:
            masks = np.split(turn.masks, np.cumsum(sizes[:-1], dtype=int), axis=1)
            ranks = np.stack([sample_legal(mask, rng) for mask in masks], axis=1)
        return (ranks + first_values(space)).reshape(shape), None

    def probabilities(self, turn: Turn) -> np.ndarray:
        """[rows, actions] for a Discrete space, zero where illegal."""
        assert turn.masks is not None
        return turn.masks / np.maximum(turn.masks.sum(axis=1, keepdims=True), 1)


def count_rows(turn: Turn) -> int:
    """How many decisions a turn holds."""
    batch = turn.observations if turn.masks is None else turn.masks
    while isinstance(batch, dict | tuple):
        batch = next(iter(batch.values())) if isinstance(batch, dict) else batch[0]
    return len(batch)


def sample_legal(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A legal column for each row, found among the legal cells alone: large masks are sparse."""
    rows, width = masks.shape
    cells = np.flatnonzero(masks)
    bounds = np.searchsorted(cells, np.arange(rows + 1) * width)
    return cells[bounds[:-1] + rng.integers(np.diff(bounds))] % width


def _sample_box(space: spaces.Box, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Uniform between two bounds, exponential from one, and normal where there is none."""
    if space.low.dtype.kind != "f":
        bounds = space.low.astype(np.int64), space.high.astype(np.int64)
        return rng.integers(*bounds, shape, endpoint=True).astype(space.dtype)
    has_low, has_high = np.isfinite(space.low), np.isfinite(space.high)
    low, high = np.where(has_low, space.low, 0), np.where(has_high, space.high, 0)
    share = rng.random(shape)
    values = (1 - share) * low + share * high
    if not (has_low & has_high).all():
        tail = rng.exponential(size=shape)
        values = np.select(
            [has_low & has_high, has_low, has_high],
            [values, low + tail, high - tail],
            rng.normal(size=shape),
        )
    return values.astype(space.dtype).clip(space.low, space.high)
