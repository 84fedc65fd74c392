"""Plays a match between two policies, and sums it up with 95% intervals."""

import math
from dataclasses import dataclass, replace

import numpy as np

from leaguectl.core.places import Placings, firsts, mean_ranks
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes, pair_means
from leaguectl.matches.play import Arena, GamesPlayed, check_openings, play_games
from leaguectl.rating.intervals import (
    Interval,
    Verdict,
    effective_games,
    mean_interval,
    mean_score_interval,
    stakes_vary,
    verdict,
)
from leaguectl.rating.sprt import Sprt

Named = tuple[str, Policy]


@dataclass(frozen=True)
class SeatResult:
    """The player's results on one side. Among three or more, only where it played alone."""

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
    """The number of different episodes."""
    truncated: int
    verdict: Verdict
    independent: int
    """The games that the intervals rest on: replays count once, and so does a shared opening."""
    alone: Alone | None = None
    sprt: Sprt | None = None
    margin_interval: Interval | None = None
    """Set only where stakes vary. The verdict then rests on it."""


def play_match(
    arena: Arena,
    player: Named,
    opponent: Named,
    games: int,
    seed: int,
    side: int | None = None,
    openings: int = 0,
    *,
    counts_replays: bool = False,
) -> MatchResult:
    """Plays two named policies against each other, from `side` or else from both in turn.

    A replay says nothing new about who is the stronger. But it is a fair sample of what just these
    two earn against each other, and `counts_replays` takes it as one.
    """
    rival = rival_name(player[0], opponent[0])
    matches = (Match(rival, games * (1 + arena.settings.game.paired)),)
    job = Job(0, player[0], matches, seed, side, learn=False, lone=0, openings=openings)
    played = play_games(arena, job, {player[0]: player[1], rival: opponent[1]})
    check_openings(played)
    if counts_replays:
        played = replace(played, fingerprints=np.arange(job.episodes, dtype=np.uint64))
    return summarise(played, opponent[0])


def rival_name(player: str, opponent: str) -> str:
    """The opponent's name in a job. It must differ, or the job would be one policy's self-play."""
    return opponent if opponent != player else f"{opponent} (as the opponent)"


def summarise(played: GamesPlayed, opponent: str) -> MatchResult:
    job, outcomes, paired = played.job, played.outcomes, played.paired
    starts = played.starts()
    games = np.stack([starts, played.fingerprints], axis=1)
    distinct = np.unique(np.unique(games, axis=0)[:, 0], return_counts=True)[1].tolist()
    worth = effective_games(np.unique(starts, return_counts=True)[1].tolist(), distinct)
    alone = _alone(outcomes.placings, worth / job.episodes) if outcomes.placings else None
    results, returns = outcomes.results(paired), outcomes.returns
    if paired:
        results, returns = pair_means(results), pair_means(returns)
    # Where stakes vary, the better player need not win more often. A stated outcome still rules.
    by_margin = stakes_vary(returns @ (1, -1), results) and outcomes.follow_returns(paired)
    if job.openings and not paired:
        results, returns = pair_means(results), pair_means(returns)
    worth = math.ceil(worth * len(results) / job.episodes)
    margins, mean_return = returns[:, 0] - returns[:, 1], float(returns[:, 0].mean())
    interval = mean_score_interval((results + 1) / 2, worth)
    margin_interval = mean_interval(margins, worth) if by_margin else None
    low, high = _interval(returns[:, 0], worth, 2 * max(abs(mean_return), 1.0))
    largest = float(abs(outcomes.returns).max()) or 1.0  # A few replays would leave no bound.
    sides = outcomes.placings.places.shape[1] if outcomes.placings else 2
    return MatchResult(
        opponent,
        played.games,
        *outcomes.counts(paired),
        score=float(results.mean() + 1) / 2,
        score_interval=interval,
        mean_return=mean_return,
        return_interval=(max(low, -largest), min(high, largest)),
        margin=float(margins.mean()),
        by_seat=[_seat_result(job, outcomes, side) for side in range(sides)],
        episodes=job.episodes,
        distinct=sum(distinct),
        truncated=outcomes.truncated,
        verdict=verdict(margin_interval, 0) if by_margin else verdict(interval, 0.5),
        independent=worth,
        alone=alone,
        margin_interval=margin_interval,
    )


def _interval(values: np.ndarray, games: int, reach: float) -> Interval:
    """The interval of a mean. If all values are equal, 3.7 in `games` may yet differ by `reach`."""
    mean, half = float(values.mean()), reach * min(1.0, 3.7 / games)
    return mean_interval(values, games) or (mean - half, mean + half)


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
    """`independent` is the share of the episodes that are not replays."""
    places, lone = placings.places[placings.is_alone], placings.lone[placings.is_alone]
    (games, count), rows = places.shape, np.arange(len(places))
    first_shares, ranks = firsts(places)[rows, lone], mean_ranks(places)[rows, lone]
    first, place = float(first_shares.mean()), float(ranks.mean())
    worth = math.ceil(independent * games)
    low, high = _interval(ranks, worth, count - 1)
    return Alone(
        games,
        first,
        first_interval=mean_score_interval(first_shares, worth),
        fair_first=1 / count,
        mean_place=place,
        place_interval=(max(low, 1.0), min(high, float(count))),
        fair_place=(count + 1) / 2,
    )
