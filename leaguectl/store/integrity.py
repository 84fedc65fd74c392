"""Checks on what a database held, which may be damaged or a stranger's. Any error means damage."""

import sys
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from leaguectl.league.payoff import RETURNS
from leaguectl.league.state import LeagueState

_LARGEST = 1e100  # Squares and sums of smaller numbers stay finite.


def check_types(records: Sequence[Any]) -> None:
    """Holds dataclasses of one type to their annotations: SQLite and JSON would take anything."""
    for name, annotation in get_type_hints(type(records[0])).items() if records else ():
        if not all(map(_test_for(annotation), (getattr(record, name) for record in records))):
            raise ValueError(f"a value of {name} is of the wrong kind")


def check_numbers(tagged: Any) -> None:
    if not _test_for(dict[str, float])(tagged):
        raise ValueError("a metric is not a number")


def check_settings(settings: dict[str, Any]) -> None:
    """Only the settings that readers use as plain data. A trainer validates them all."""
    rating = settings["rating"]
    rules = [player["opponents"] for player in settings["players"].values()]
    if not (
        isinstance(settings["game"]["name"], str)
        and _test_for(list[dict[str, float]])([settings["budget"], rating["pins"]])
        and _test_for(list[dict[str, dict]])(rules)
        and 0 < rating["beta"] < _LARGEST
        and 0 <= rating["tau"] < _LARGEST
        and 0 <= rating["draw_probability"] < 1
    ):
        raise ValueError("its settings are out of range")


def check_state(state: LeagueState, settings: dict[str, Any]) -> None:
    roster, learns = state.roster, bool(settings["players"])
    needed = (
        "uniform",
        "initial" if learns and not settings.get("loader") else None,
        state.counters.best,
        state.counters.milestone,
    )
    if (
        any(player.id != i or roster[player.name].id != i for i, player in enumerate(roster))
        or not all(0 <= p.sigma < _LARGEST and abs(p.mu) < _LARGEST for p in roster)
        or learns != any(player.kind == "active" and player.role == "main" for player in roster)
        or any(name not in roster for name in needed if name is not None)
        or state.counters.jobs < 0
        or not all(0 <= float(s) <= 1 for each in state.matches.pair_scores.values() for s in each)
        or min(state.counters.steps_per_episode.values(), default=1) <= 0
    ):
        raise ValueError("its players do not agree")
    cells, ages = state.payoff.cells, np.zeros(len(roster))
    first, second = cells["first"], cells["second"]
    if not all(0 <= player < len(roster) for player in state.payoff.ages):
        raise ValueError("its players and payoff do not agree")
    ages[list(state.payoff.ages)] = list(state.payoff.ages.values())
    if not (
        ((first >= 0) & (first < second) & (second < len(roster))).all()
        and (np.abs(ages) < _LARGEST).all()
        and (cells["age"] <= ages[first] + ages[second] + 1e-6).all()
        and all(np.isfinite(cells[sums]).all() for sums in ("total", "recent"))
        and all((cells[sums][..., :RETURNS] >= 0).all() for sums in ("total", "recent"))
    ):
        raise ValueError("its players and payoff do not agree")


def _test_for(annotation: Any) -> Callable[[Any], bool]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return lambda value: value in arguments
    tests = [_test_for(argument) for argument in arguments]
    if origin is UnionType:
        return lambda value: any(test(value) for test in tests)
    if origin is dict:
        return lambda value: isinstance(value, dict) and all(map(tests[1], value.values()))
    if origin is list:
        return lambda value: isinstance(value, list) and all(map(tests[0], value))
    if origin is tuple:
        return lambda value: len(value) == len(tests) and all(map(tests[0], value))
    return _PLAIN.get(annotation, lambda value: isinstance(value, annotation))


_PLAIN: dict[Any, Callable[[Any], bool]] = {
    Any: lambda value: True,
    bool: lambda value: value in (0, 1),
    int: lambda value: type(value) is int and -1 <= value < 2**63,
    float: lambda value: type(value) in (int, float) and abs(value) <= sys.float_info.max,
}
