"""PettingZoo's observations, parted from their action masks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.spaces import first_values, mask_size, parts

_MASK, _OBSERVATION = "action_mask", "observation"


@dataclass(frozen=True)
class Reader:
    """How one agent's observations are laid out."""

    space: Space
    """The observation space without the mask."""
    mask_width: int
    unwrap: bool
    """What is left beside the mask is a dict that holds only "observation"."""

    @classmethod
    def of(cls, observation_space: Space, action_space: Space) -> "Reader":
        width = mask_size(action_space)
        if not isinstance(observation_space, spaces.Dict):
            return cls(observation_space, width, unwrap=False)
        rest = {key: part for key, part in observation_space.items() if key != _MASK}
        unwrap = list(rest) == [_OBSERVATION]
        space = rest[_OBSERVATION] if unwrap else spaces.Dict(list(rest.items()))
        return cls(space, width, unwrap)

    def split(self, raw: Any, info: Mapping[str, Any] | None) -> tuple[Any, Any]:
        """The observation and the flat mask, which is None if the game gave none."""
        if isinstance(raw, dict) and _MASK in raw:
            mask = raw[_MASK]
            # Games often put a mask beside an observation, and declare only the latter's space.
            bare = _OBSERVATION in raw and not isinstance(self.space, spaces.Dict)
            value = raw[_OBSERVATION] if self.unwrap or bare else raw
        else:
            mask = detach(info.get(_MASK)) if info else None
            value = raw[_OBSERVATION] if self.unwrap else raw
        if mask is None or not self.mask_width:
            return value, None
        if isinstance(mask, tuple | list):
            return value, np.hstack(mask) if np.ndim(mask[0]) else np.array(mask)
        return value, mask.ravel()


def detach(value: Any) -> Any:
    """A copy that stays as it is when the game reuses its arrays."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: detach(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return [detach(part) for part in value]
    return value


def blank(space: Space) -> Any:
    """The value of `space` that is nearest to zero: what a seat outside the game sees."""
    if (inner := parts(space)) is not None:
        return {key: blank(part) for key, part in inner.items()}
    zeros = np.zeros(space.shape or (), space.dtype)
    if isinstance(space, spaces.Box):
        return zeros.clip(space.low, space.high)
    return (zeros.ravel() + first_values(space)).reshape(zeros.shape)


def misfit(space: Space, value: Any) -> str | None:
    """How the structure of `value` differs from that of `space`; None if it does not."""
    try:
        if (inner := parts(space)) is not None:
            return next(filter(None, (misfit(inner[key], value[key]) for key in inner)), None)
        shape = np.array(value, space.dtype).shape
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        return f"does not fit {space} ({type(error).__name__}: {error})"
    return None if shape == space.shape else f"has shape {shape}, not {space.shape}"
