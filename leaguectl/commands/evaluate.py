"""`eval`: one player against some others, with intervals that can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaguectl.commands.open_league import OpenLeague
from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_EPISODES
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match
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
    seat: int
    """The side that the player had."""
    games: int
    wins: int
    draws: int
    losses: int
    score: float | None
    mean_return: float | None


@dataclass(frozen=True)
class MatchResult:
    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    score_interval: Interval
    mean_return: float
    return_interval: Interval
    margin: float
    by_seat: list[SeatResult]
    distinct: int
    """Episodes that differ from one another."""
    truncated: int
    verdict: Verdict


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
) -> MatchResult:
    """Plays two named policies against each other, from both sides in turn."""
    paired = league.settings.game.paired
    rival = opponent[0] if opponent[0] != player[0] else f"{opponent[0]} (as the opponent)"
    job = Job(0, player[0], (Match(rival, 2 * games if paired else games),), seed, learn=False)
    prints = Fingerprints()
    outcomes = league.play(job, {player[0]: player[1], rival: opponent[1]}, [prints])

    results, returns = outcomes.results(paired), outcomes.returns
    seatings = [job.sides == side for side in (0, 1)]
    by_seat = [
        _seat_result(side, outcomes.results()[rows], returns[rows, 0])
        for side, rows in enumerate(seatings)
    ]
    distinct = [len(np.unique(prints.values[rows])) for rows in seatings]
    worth = effective_games([seat.games for seat in by_seat], distinct)
    if paired:
        results, returns = results[::2], (returns[::2] + returns[1::2]) / 2
        worth = math.ceil(worth / 2)
    counts, margins = _counts(results), returns[:, 0] - returns[:, 1]
    interval, mean_return = score_interval(*counts, worth), float(returns[:, 0].mean())
    # Where stakes vary, the better player need not win more often. A stated outcome still rules.
    by_margin = stakes_vary(margins, results) and (np.sign(margins) == results).all()
    return MatchResult(
        opponent[0],
        games,
        *counts,
        score=float(results.mean() + 1) / 2,
        score_interval=interval,
        mean_return=mean_return,
        return_interval=mean_interval(returns[:, 0], worth) or _unvaried(mean_return, worth),
        margin=float(margins.mean()),
        by_seat=by_seat,
        distinct=sum(distinct),
        truncated=outcomes.truncated,
        verdict=verdict(mean_interval(margins, worth), 0) if by_margin else verdict(interval, 0.5),
    )


def _unvaried(value: float, games: int) -> Interval:
    """All returns were equal. Up to 3.7 / games of them might yet differ, by twice their size."""
    half = 2 * max(abs(value), 1.0) * min(1.0, 3.7 / games)
    return value - half, value + half


def _counts(results: np.ndarray) -> tuple[int, int, int]:
    losses, draws, wins = np.bincount(results + 1, minlength=3).tolist()
    return wins, draws, losses


def _seat_result(side: int, results: np.ndarray, returns: np.ndarray) -> SeatResult:
    if not len(results):
        return SeatResult(side, 0, 0, 0, 0, None, None)
    score = float(results.mean() + 1) / 2
    return SeatResult(side, len(results), *_counts(results), score, float(returns.mean()))
