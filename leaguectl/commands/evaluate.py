"""`eval`: one player against some others, with intervals that can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaguectl.commands.open_league import OpenLeague
from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_EPISODES
from leaguectl.core.places import Placings, firsts, mean_ranks
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.core.seats import count_sides
from leaguectl.rating.intervals import (
    Interval,
    Verdict,
    effective_games,
    mean_interval,
    score_interval,
    stakes_vary,
    verdict,
)
from leaguectl.rollout.fingerprints import Fingerprints


@dataclass(frozen=True)
class SeatResult:
    """Among three or more sides, only of the episodes in which the player was alone."""

    seat: int
    """The side that the player had."""
    games: int
    wins: float
    draws: float
    losses: float
    score: float | None = None
    mean_return: float | None = None
    first: float | None = None
    """Among three or more sides: how often it came first, with ties split."""
    mean_place: float | None = None


@dataclass(frozen=True)
class Alone:
    """The player on one of three or more sides, with its opponent on all the others."""

    games: int
    first: float
    first_interval: Interval
    fair_first: float
    """What equal players would get: 1 / sides."""
    mean_place: float
    place_interval: Interval
    fair_place: float


@dataclass(frozen=True)
class MatchResult:
    opponent: str
    games: int
    wins: float
    """Like `draws` and `losses`, an integer unless a game is shared among its comparisons."""
    draws: float
    losses: float
    score: float
    score_interval: Interval
    mean_return: float
    return_interval: Interval
    margin: float
    by_seat: list[SeatResult]
    episodes: int
    """Twice `games` where they are paired."""
    distinct: int
    """Episodes that differ from one another."""
    truncated: int
    verdict: Verdict
    alone: Alone | None = None


@dataclass(frozen=True)
class Evaluation:
    player: str
    results: list[MatchResult]


def evaluate(
    league: OpenLeague,
    player: str | None,
    against: Sequence[str],
    games: int,
    greedy: bool,
    seed: int,
    search: int = 0,
) -> Evaluation:
    """By default, against all references.

    With `greedy`, every network plays its likeliest move. `search` is for the player alone.
    """
    if not 1 <= games <= MAX_EPISODES or seed < 0:
        raise UsageError(f"Games must be from 1 to {MAX_EPISODES:,}, and the seed 0 or more.")
    if not against:
        current = [p.name for p in league.state.roster if p.kind == "reference" and not p.parent]
        against = sorted(current, key=lambda name: name != "fixed")
    temperature = 0.0 if greedy else 1.0
    mine = league.policy(player, temperature, search)
    rivals = [(name, league.policy(name, temperature)) for name in against]
    name = league.name_of(player)
    results = [play_match(league, (name, mine), rival, games, seed) for rival in rivals]
    return Evaluation(player or name, results)


def play_match(
    league: OpenLeague,
    player: tuple[str, Policy],
    opponent: tuple[str, Policy],
    games: int,
    seed: int,
    side: int | None = None,
) -> MatchResult:
    """Plays two named policies against each other, from `side` or else from both in turn."""
    paired, count = league.settings.game.paired, count_sides(league.game.seats)
    rival = opponent[0] if opponent[0] != player[0] else f"{opponent[0]} (as the opponent)"
    matches = (Match(rival, 2 * games if paired else games),)
    job = Job(0, player[0], matches, seed, side, learn=False, lone=0)
    prints = Fingerprints()
    outcomes = league.play(job, {player[0]: player[1], rival: opponent[1]}, [prints])

    seatings = 2 * job.lone_sides(count) + job.sides
    groups = [prints.values[seatings == seating] for seating in np.unique(seatings)]
    distinct = [len(np.unique(group)) for group in groups]
    worth = effective_games(list(map(len, groups)), distinct)
    alone = _alone(outcomes.placings, worth / job.episodes) if outcomes.placings else None
    results, returns = outcomes.results(paired), outcomes.returns
    if paired:
        results, returns = results[::2], (returns[::2] + returns[1::2]) / 2
        worth = math.ceil(worth / 2)
    counts, margins = outcomes.counts(paired), returns[:, 0] - returns[:, 1]
    interval, mean_return = score_interval(*counts, worth), float(returns[:, 0].mean())
    # Where stakes vary, the better player need not win more often. A stated outcome still rules.
    by_margin = stakes_vary(margins, results) and outcomes.follow_returns(paired)
    return MatchResult(
        opponent[0],
        games,
        *counts,
        score=float(results.mean() + 1) / 2,
        score_interval=interval,
        mean_return=mean_return,
        return_interval=mean_interval(returns[:, 0], worth) or _unvaried(mean_return, worth),
        margin=float(margins.mean()),
        by_seat=[_seat_result(job, outcomes, seat) for seat in range(count)],
        episodes=job.episodes,
        distinct=sum(distinct),
        truncated=outcomes.truncated,
        verdict=verdict(mean_interval(margins, worth), 0) if by_margin else verdict(interval, 0.5),
        alone=alone,
    )


def _unvaried(value: float, games: int) -> Interval:
    """All returns were equal. Up to 3.7 / games of them might yet differ, by twice their size."""
    half = 2 * max(abs(value), 1.0) * min(1.0, 3.7 / games)
    return value - half, value + half


def _seat_result(job: Job, outcomes: Outcomes, side: int) -> SeatResult:
    placings = outcomes.placings
    rows = job.sides == side if placings is None else placings.is_alone & (placings.lone == side)
    if not rows.any():
        return SeatResult(side, 0, 0, 0, 0)
    figures = [(outcomes.results()[rows] + 1) / 2, outcomes.returns[rows, 0]]
    if placings is not None:
        figures += [measure(placings.places[rows])[:, side] for measure in (firsts, mean_ranks)]
    means = (float(values.mean()) for values in figures)
    return SeatResult(side, int(rows.sum()), *outcomes.counts(rows=rows), *means)


def _alone(placings: Placings, independent: float) -> Alone:
    """`independent` is the share of the episodes that are no mere replays."""
    places, lone = placings.places[placings.is_alone], placings.lone[placings.is_alone]
    (games, count), rows = places.shape, np.arange(len(places))
    first, place = (float(each(places)[rows, lone].mean()) for each in (firsts, mean_ranks))
    worth = math.ceil(independent * games)
    spread = mean_interval(mean_ranks(places)[rows, lone], worth)
    reach = (count - 1) * min(1.0, 3.7 / worth)  # As in `_unvaried`.
    low, high = spread or (place - reach, place + reach)
    return Alone(
        games,
        first,
        first_interval=score_interval(first * games, 0, (1 - first) * games, worth),
        fair_first=1 / count,
        mean_place=place,
        place_interval=(max(low, 1.0), min(high, float(count))),
        fair_place=(count + 1) / 2,
    )
