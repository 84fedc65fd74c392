"""`compare`: several leagues' players against each other, grouped by their settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from leaguectl.config.layers import resolve
from leaguectl.core.errors import UsageError
from leaguectl.core.seats import seats_to_json
from leaguectl.league.fitting import has_varying_stakes
from leaguectl.matches.summary import play_match
from leaguectl.rating.intervals import Z95, Interval, crossed_interval, difference_interval, verdict
from leaguectl.session.open_league import OpenLeague, open_league
from leaguectl.session.setup import dump, game_identity
from leaguectl.store.folder import key_of
from leaguectl.usercode.code import code_file

_NOT_SETTINGS = ("seed", "game.name", "learner.moves", "machine.threads", "machine.workers")
"""Runs that differ only in these are one group. The game's name may be a path that moved."""


@dataclass(frozen=True)
class Run:
    league: str
    group: str
    seed: int
    player: str
    steps: int
    score: float
    """Like `margin`, this is the mean against all the other runs."""
    margin: float
    nash_conv: float | None


@dataclass(frozen=True)
class Group:
    name: str
    leagues: list[str]
    settings: dict[str, Any]
    """The settings in which the groups differ."""


@dataclass(frozen=True)
class Contest:
    first: str
    second: str
    measure: str
    """The first's `score`, its `margin` where stakes vary, or its `nash_conv` less the second's."""
    value: float
    interval: Interval | None
    """The 95% interval over seeds, or None unless both groups have at least two runs."""
    better: str | None


@dataclass(frozen=True)
class Comparison:
    runs: list[Run]
    groups: list[Group]
    contests: list[Contest]
    games: int
    """The number of games between each pair of runs."""


def compare(
    leagues: Sequence[Path],
    player: str | None,
    games: int,
    seed: int,
    trust: bool = False,
    notify: Callable[[str], None] = lambda _: None,
) -> Comparison:
    """Plays each league's `player` against the others'. By default that is `best`, or the main."""
    if len({league.resolve() for league in leagues}) < max(2, len(leagues)):
        raise UsageError("Name two or more leagues, each once.")
    with ExitStack() as stack:
        opened = [stack.enter_context(open_league(league, trust)) for league in leagues]
        _check_one_game(leagues, opened)
        names = [each.name_of(player or each.state.counters.best) for each in opened]
        scores, margins, errors = _play_all(opened, names, games, seed, notify)
    groups = _group(list(map(str, leagues)), opened)
    group_of = {league: group.name for group in groups for league in group.leagues}
    runs = [
        Run(
            str(league),
            group_of[str(league)],
            each.settings.seed,
            name,
            each.state.counters.steps,
            float(np.nanmean(scores[row])),
            float(np.nanmean(margins[row])),
            _nash_conv(each, name),
        )
        for row, (league, each, name) in enumerate(zip(leagues, opened, names, strict=True))
    ]
    by_margin = any(has_varying_stakes(each.state.payoff) for each in opened)
    measure, results = ("margin", margins) if by_margin else ("score", scores)
    # A run that repeats another exactly, as the same seed and steps do, is no new evidence.
    twins = [
        (run.group, _weights(each, run) or run.league)
        for each, run in zip(opened, runs, strict=True)
    ]
    distinct = [(twin[0], twins.index(twin)) for twin in dict.fromkeys(twins)]
    rows = [[row for name, row in distinct if name == group.name] for group in groups]
    contests = []
    for pair in combinations(rows, 2):
        contests += _contests(runs, list(pair), measure, results, errors[int(by_margin)])
    return Comparison(runs, groups, contests, games)


def _check_one_game(leagues: Sequence[Path], opened: Sequence[OpenLeague]) -> None:
    first, *others = map(_identity, opened)
    for league, identity in zip(leagues[1:], others, strict=True):
        if key := next((key for key in first if first[key] != identity[key]), None):
            raise UsageError(
                f"{leagues[0]} and {league} play different games: {key} is {first[key]!r:.100} "
                f"and {identity[key]!r:.100}. Compare leagues of one game."
            )


def _identity(league: OpenLeague) -> dict[str, Any]:
    file = code_file(league.settings.game.name)
    code = key_of(file.read_bytes()) if file and file.is_file() else None
    own = {
        "game.paired": None,
        "the hash of its file": code,
        "seats": seats_to_json(league.game.seats),
    }
    return game_identity(league.settings) | own


def _play_all(
    opened: Sequence[OpenLeague],
    names: Sequence[str],
    games: int,
    seed: int,
    notify: Callable[[str], None],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores and margins, row against column, and [2, runs, runs] the standard errors of both."""
    scores, margins = np.full((2, len(opened), len(opened)), np.nan)
    errors, pairs = np.zeros((2, *scores.shape)), list(combinations(range(len(opened)), 2))
    players = [(name, each.policy(name)) for each, name in zip(opened, names, strict=True)]
    for number, (a, b) in enumerate(pairs):
        own_seed = int(np.random.default_rng([seed, number]).integers(2**63))
        match = play_match(opened[0], players[a], players[b], games, own_seed)
        scores[a, b], scores[b, a] = match.score, 1 - match.score
        margins[a, b], margins[b, a] = match.margin, -match.margin
        widths = np.ptp(match.score_interval), 2 * np.ptp(match.return_interval)
        errors[:, a, b] = errors[:, b, a] = np.array(widths) / (2 * Z95)
        notify(f"{number + 1:,} of {len(pairs):,} matches")
    return scores, margins, errors


def _group(leagues: Sequence[str], opened: Sequence[OpenLeague]) -> list[Group]:
    settings = [_flat(dump(each.settings)) for each in opened]
    keys = dict.fromkeys(key for each in settings for key in each if key not in _NOT_SETTINGS)
    differing = [k for k in keys if any(each.get(k) != settings[0].get(k) for each in settings)]
    if "preset" in differing:  # What follows from that needs no mention.
        usual = [_flat(dump(resolve([{"game": "any", "preset": s["preset"]}]))) for s in settings]
        pairs = list(zip(settings, usual, strict=True))
        chosen = {k for k in differing if any(own.get(k) != given.get(k) for own, given in pairs)}
        differing = [key for key in differing if key in chosen or not key.startswith("players.")]
    groups: list[Group] = []
    for league, each in zip(leagues, settings, strict=True):
        own = {key: each.get(key) for key in differing}
        if (group := next((group for group in groups if group.settings == own), None)) is None:
            name = chr(ord("A") + len(groups) % 26) * (1 + len(groups) // 26)
            groups.append(group := Group(name, [], own))
        group.leagues.append(league)
    return groups


def _contests(
    runs: Sequence[Run],
    rows: list[list[int]],
    measure: str,
    results: np.ndarray,
    errors: np.ndarray,
) -> list[Contest]:
    """Compares two groups, whose runs' indices are the two lists in `rows`."""
    first, second = (runs[own[0]].group for own in rows)
    block = np.ix_(*rows)
    interval = crossed_interval(
        results[block], math.hypot(*errors[block].flat) / errors[block].size
    )
    if interval and measure == "score":
        interval = max(interval[0], 0.0), min(interval[1], 1.0)
    winners = {"better": first, "worse": second}
    better = winners.get(verdict(interval, 0.5 if measure == "score" else 0))
    contests = [Contest(first, second, measure, float(results[block].mean()), interval, better)]
    exact = [[value for i in own if (value := runs[i].nash_conv) is not None] for own in rows]
    if list(map(len, exact)) == list(map(len, rows)):
        gap, interval = float(np.mean(exact[0]) - np.mean(exact[1])), difference_interval(*exact)
        better = {"better": second, "worse": first}.get(verdict(interval, 0))
        contests.insert(0, Contest(first, second, "nash_conv", gap, interval, better))
    return contests


def _weights(league: OpenLeague, run: Run) -> str | None:
    return league.state.roster[run.player].weights if run.player in league.state.roster else None


def _nash_conv(league: OpenLeague, name: str) -> float | None:
    """The player's exact NashConv, if training has measured it."""
    counters = league.state.counters
    if name == counters.best and counters.best_value is not None:
        return -counters.best_value
    is_current = counters.evaluated == counters.iterations and name == league.state.main.name
    return counters.latest.nash_conv if counters.latest and is_current else None


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = prefix + key
        flat |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat
