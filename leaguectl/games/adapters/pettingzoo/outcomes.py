"""Who won, where `info["outcome"]` or `info["place"]` says so. Many mean other things by them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from leaguectl.core.remarks import remark

_WORDS = {"win": 1, "draw": 0, "loss": -1}

SOME_PLACES = (
    '{game} ends with info["place"] or info["outcome"] for some seats only, so the returns decide '
    "the places. To state them, give every agent a place as it finishes."
)


def said_by(infos: Mapping[int, Any]) -> dict[int, Any]:
    """The outcome in each seat's info that has one."""
    return {
        seat: info["outcome"]
        for seat, info in infos.items()
        if isinstance(info, Mapping) and info.get("outcome") is not None
    }


def stated_place(info: Any, seats: int) -> float | None:
    """Among three or more sides: a number above 0, of which only the order counts."""
    if not isinstance(info, Mapping):
        return None
    if isinstance(place := info.get("place"), Real) and 0 <= float(place) <= seats:
        return 1 + float(place)
    outcome = info.get("outcome")
    return 2 - _WORDS[outcome] if isinstance(outcome, str) and outcome in _WORDS else None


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
    could_be_an_index = not signed.any() and first * second == 0 and abs(first - second) >= 1
    paid = np.sign(first - second) if first * second <= -1 or could_be_an_index else outcome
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
