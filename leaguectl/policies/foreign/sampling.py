"""Legal actions from another library's logits."""

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.spaces import choices, first_values


def best_legal(space: Space, scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """`scores` and `masks` have the parts of a MultiDiscrete side by side."""
    legal = np.where(masks, np.maximum(scores, -1e30), -np.inf)
    if isinstance(space, spaces.Discrete):
        return np.asarray(legal.argmax(axis=1) + space.start)
    each = np.split(legal, np.cumsum(choices(space)[:-1], dtype=int), axis=1)
    chosen = np.stack([part.argmax(axis=1) for part in each], axis=1) + first_values(space)
    return chosen.reshape(len(scores), *(space.shape or ()))


def sample_legal(
    space: Space, logits: np.ndarray, masks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """By the Gumbel-max trick."""
    return best_legal(space, logits + rng.gumbel(size=logits.shape), masks)
