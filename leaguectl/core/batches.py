"""Observations from outside a game, as in a user's program or a recording, made into a Batch."""

import math
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.spaces import Batch, choices, flat_size, illegal_rows, parts, stack


def as_batch(space: Space, values: Any) -> Batch:
    """A batch, a list of single values, or rows as `flatten` gives them, as a batch of `space`.

    Raises ValueError with the reason if they do not fit. A Box's bounds are not held against
    them, since many games overstep their own.
    """
    inner = parts(space)
    if inner is None:
        return _leaf(space, numbers(values))
    if isinstance(values, np.ndarray):
        return _unflatten(space, numbers(values))
    try:
        if isinstance(values, list):
            values = {key: [value[key] for value in values] for key in inner}
        batch = {key: as_batch(part, values[key]) for key, part in inner.items()}
    except (LookupError, TypeError):
        raise ValueError(f"expected the parts {list(inner)}") from None
    return batch if isinstance(space, spaces.Dict) else tuple(batch.values())


def numbers(values: Any) -> np.ndarray:
    """`values` as an array with a row each; ValueError unless all are finite numbers."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError):
        raise ValueError("the rows differ in shape") from None
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise ValueError("expected rows of numbers")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array


def _leaf(space: Space, array: np.ndarray) -> np.ndarray:
    shape, given = space.shape or (), array.shape[1:]
    size = math.prod(shape)
    if given not in (shape, (size,), () if size == 1 else shape):
        if given == (flat_size(space),):
            return _unflatten(space, array)
        raise ValueError(f"expected shape {shape} or ({flat_size(space)},), not {given}")
    array = array.reshape(len(array), *shape)
    if choices(space) and len(array) and illegal_rows(space, array, None).any():
        raise ValueError(f"a value is outside {space}")
    with np.errstate(over="ignore", invalid="ignore"):
        cast = array.astype(space.dtype)
        kept = np.isfinite(cast.astype(np.float32)) if cast.dtype.kind == "f" else cast == array
    if not kept.all():
        raise ValueError(f"a value does not fit the type {space.dtype}")
    return cast


def _unflatten(space: Space, rows: np.ndarray) -> Batch:
    if rows.shape[1:] != (flat_size(space),):
        raise ValueError(f"expected flat rows of {flat_size(space)}, not of {rows.shape[1:]}")
    return stack(space, [spaces.unflatten(space, row) for row in rows])
