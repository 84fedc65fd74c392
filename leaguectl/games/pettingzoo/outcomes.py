"""Who won, where a game says so in `info["outcome"]`. Many mean something else by that key."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from leaguectl.core.remarks import remark

_WORDS = {"win": 1, "draw": 0, "loss": -1}


def stated_outcome(
    game: str, said: Mapping[int, Any], sides: np.ndarray, rewards: np.ndarray, episode: int
) -> float:
    """1, 0 or -1 for side 0, from what the seats that have finished `said`; NaN if that is unclear.

    A number may be a player's index, so it does not overrule a win paid in the last `rewards`.
    """
    values = [_value(outcome) for outcome in said.values()]
    signed = np.array(values) * np.where(sides[list(said)] == 0, 1, -1)
    outcome = np.sign(sum(signed[sides[list(said)] == s].mean() for s in set(sides[list(said)])))
    first, second = (rewards[sides == side].mean() for side in (0, 1))
    paid = np.sign(first) if first * second <= -1 else outcome
    has_numbers = not all(isinstance(outcome, str) for outcome in said.values())
    if np.isnan(outcome) or (not outcome and signed.any()) or (has_numbers and paid != outcome):
        remark(
            "own_outcome",
            f'{game} ends with info["outcome"] = {list(said.values())!r:.100}, so the returns '
            'decide who won. To state it, give each agent "win", "draw" or "loss" there.',
            episode,
        )
        return np.nan
    return float(outcome)


def _value(outcome: Any) -> float:
    if isinstance(outcome, str):
        return _WORDS.get(outcome, np.nan)
    return (
        float(outcome) if isinstance(outcome, Real | np.bool_) and outcome in (1, 0, -1) else np.nan
    )
