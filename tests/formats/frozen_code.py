"""The code that the stored leagues name. Like them, it must stay as it is."""

import numpy as np


def first(observation, mask):
    return int(mask.argmax())


def load(file):
    """A snapshot holds a liking for each action."""
    liking = np.load(file)
    return lambda observation, mask: int(np.where(mask, liking, -np.inf).argmax())
