"""Actions and masks as games write them, and as policies see them.

A policy sees one array for an action and one flat mask. So a Tuple or Dict of actions is packed
into a MultiDiscrete, with a part for each number in it.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.errors import UsageError
from leaguectl.core.spaces import Batch, choices, first_values, map_space, parts

LEVELS = 21
"""The values that a policy can choose for a continuous number within a Tuple or Dict."""
_MOST_WHOLE_LEVELS = 256


class Packed(spaces.MultiDiscrete):
    """Stands for `native`: a Tuple or Dict, or a MultiBinary that has a mask."""

    def __init__(self, native: Space) -> None:
        self.native = native
        self.levels = [_levels(leaf) for leaf in leaves(native)]
        """For each leaf, and each number in it: the values that it can take."""
        numbers = [values for leaf in self.levels for values in leaf]
        starts = [v[0] if v.dtype.kind == "i" and (np.diff(v) == 1).all() else 0 for v in numbers]
        super().__init__([len(values) for values in numbers], start=starts)

    def unpack(self, actions: np.ndarray) -> Batch:
        """[rows, parts] as a batch of `native`."""
        ranks, arrays = iter((actions - self.start).T), []
        for leaf, levels in zip(leaves(self.native), self.levels, strict=True):
            columns = np.column_stack([values.take(next(ranks), mode="clip") for values in levels])
            arrays.append(columns.astype(leaf.dtype).reshape(len(actions), *(leaf.shape or ())))
        return map_space(lambda _: arrays.pop(0), self.native)

    def pack(self, values: Any, rows: tuple[int, ...] = ()) -> np.ndarray:
        """One value of `native`, or a batch of `rows`. A Box's go to the nearest levels."""
        columns, starts = [], iter(self.start)
        for (leaf, value), levels in zip(_walk(self.native, values), self.levels, strict=True):
            numbers = np.asarray(value, float).reshape(-1, len(levels)).T
            for number, grid, start in zip(numbers, levels, starts, strict=False):
                nearest = start + np.abs(number[:, None] - grid).argmin(axis=1)
                columns.append(nearest if isinstance(leaf, spaces.Box) else number)
        return np.column_stack(columns).reshape(*rows, len(self.nvec))


def packed(space: Space) -> Space:
    """The action space that policies see."""
    return space if parts(space) is None else Packed(space)


def leaves(space: Space) -> list[Space]:
    inner = parts(space)
    return [space] if inner is None else [leaf for s in inner.values() for leaf in leaves(s)]


def flat_mask(space: Space, mask: Any) -> np.ndarray:
    """One action's mask, in any form that `space.sample` takes or already flat, as a flat array."""
    if not isinstance(space, Packed):
        return _joined(mask)
    if parts(space.native) and not isinstance(mask, Mapping | tuple | list):
        return np.ravel(mask)
    if isinstance(mask, list) and len(mask) == space.nvec.sum() and np.isscalar(mask[0]):
        return np.array(mask)
    pieces = []
    for (leaf, part), levels in zip(_walk(space.native, mask), space.levels, strict=True):
        flat = np.ones(sum(map(len, levels)), bool) if part is None else _joined(part)
        if isinstance(leaf, spaces.MultiBinary) and len(flat) == len(levels):
            flat = np.column_stack([flat != 1, flat != 0]).ravel()  # 2 leaves a bit free.
        pieces.append(flat)
    return np.concatenate(pieces)


def with_idle_parts(space: Space, masks: np.ndarray) -> np.ndarray:
    """A part with no legal value takes its first, as in Gymnasium, if another part has one."""
    sizes = choices(space)
    if len(sizes) < 2:
        return masks
    starts = np.cumsum([0, *sizes[:-1]])
    idle = ~np.logical_or.reduceat(masks, starts, axis=1)
    masks = masks.copy()
    masks[:, starts] |= idle & ~idle.all(axis=1, keepdims=True)
    return masks


def _joined(mask: Any) -> np.ndarray:
    if isinstance(mask, tuple | list) and mask and not np.isscalar(mask[0]):
        return np.concatenate([_joined(part) for part in mask])
    return np.ravel(mask)


def _walk(space: Space, value: Any) -> Iterator[tuple[Space, Any]]:
    """Each leaf with its share of `value`. Only a mask may leave a key out."""
    if (inner := parts(space)) is None:
        yield space, value
        return
    for key, part in inner.items():
        is_absent = value is None or (isinstance(value, Mapping) and key not in value)
        yield from _walk(part, None if is_absent else value[key])


def _levels(leaf: Space) -> list[np.ndarray]:
    if sizes := choices(leaf):
        starts = np.broadcast_to(first_values(leaf), len(sizes))
        return [start + np.arange(size) for start, size in zip(starts, sizes, strict=True)]
    if not isinstance(leaf, spaces.Box) or not leaf.is_bounded() or not math.prod(leaf.shape):
        raise UsageError(
            f"An action holds {leaf}. Within a Tuple or Dict, use Discrete, MultiDiscrete, "
            "MultiBinary, or a Box with finite bounds."
        )
    bounds = zip(leaf.low.ravel().tolist(), leaf.high.ravel().tolist(), strict=True)
    if np.dtype(leaf.dtype).kind == "f":
        return [np.linspace(low, high, LEVELS) for low, high in bounds]
    return [
        np.linspace(low, high, min(high - low + 1, _MOST_WHOLE_LEVELS)).round().astype(np.int64)
        for low, high in bounds
    ]
