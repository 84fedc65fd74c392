"""Games between two players, as `eval` and `tournament` play and record them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes, join_outcomes
from leaguectl.core.remarks import remark
from leaguectl.core.seats import count_sides
from leaguectl.league.league import League
from leaguectl.league.state import LeagueState
from leaguectl.rating.intervals import design_effect
from leaguectl.rollout.fingerprints import Fingerprints
from leaguectl.rollout.forfeits import Forfeit, Referee
from leaguectl.session.open_league import OpenLeague

_ENOUGH_EPISODES = 16
NOTABLE_REPLAYS = 0.25
"""The share of them that is worth a note."""
REPLAYS = (
    "Many games were replays of others, and count once: neither player varies its moves. "
    "Add --openings N, or raise it, to start them from other positions."
)


@dataclass(frozen=True)
class GamesPlayed:
    """A job, and what came of it."""

    job: Job
    outcomes: Outcomes
    fingerprints: np.ndarray
    openings: np.ndarray
    """[episodes]: a hash of the opening, and of the lone side where there is one."""
    unplayed: np.ndarray
    """[episodes] bool: it ended within its opening."""
    forfeits: list[Forfeit]

    def starts(self, swapped: bool = False) -> np.ndarray:
        """[episodes]: equal where the players began alike. `swapped` takes the opponent's view."""
        return self.openings + (self.job.sides ^ swapped).astype(np.uint64)

    def __add__(self, later: "GamesPlayed") -> "GamesPlayed":
        match = Match(self.job.matches[0].opponent, self.job.episodes + later.job.episodes)
        return GamesPlayed(
            replace(self.job, matches=(match,)),
            join_outcomes([self.outcomes, later.outcomes]),
            np.append(self.fingerprints, later.fingerprints),
            np.append(self.openings, later.openings),
            np.append(self.unplayed, later.unplayed),
            self.forfeits + later.forfeits,
        )


def play_games(
    league: OpenLeague, job: Job, policies: Mapping[str, Policy], move_time: float | None = None
) -> GamesPlayed:
    """With `move_time`, a bot that fails or takes longer forfeits. Without, a fault is an error."""
    prints = Fingerprints()
    if move_time is None:
        return games_of(league.game, job, league.play(job, policies, [prints]), prints)
    referee = Referee(move_time, prints)
    watched = {name: referee.watching(name, policy) for name, policy in policies.items()}
    outcomes = referee.amend(league.play(job, watched, [prints, referee]), job.player)
    played = games_of(league.game, job, outcomes, prints)
    for episode, forfeit in enumerate(referee.forfeits):
        if forfeit is not None:  # Its random ending would hide a replay.
            played.fingerprints[episode] = forfeit.fingerprint
            played.forfeits.append(forfeit)
    return played


def games_of(game: Game, job: Job, outcomes: Outcomes, prints: Fingerprints) -> GamesPlayed:
    lone = job.lone_sides(count_sides(game.seats)).astype(np.uint64)
    openings = (prints.openings >> np.uint64(16)) + np.uint64(2) * lone
    unplayed = (prints.openings == prints.values) & (job.openings > 0)
    return GamesPlayed(job, outcomes, prints.values, openings, unplayed, [])


def check_openings(played: GamesPlayed) -> None:
    """Games that the opening has finished say nothing of the players."""
    problem = f"{played.job.openings} random moves finish {{}} before a player moves."
    if played.unplayed.all() and played.job.episodes >= _ENOUGH_EPISODES:
        raise UsageError(problem.format("every game") + " Lower --openings.")
    if played.unplayed.mean() > NOTABLE_REPLAYS:
        advice = " Such games pull a score towards 0.5, and are not rated. Lower --openings."
        remark("long_openings", problem.format("many games") + advice, is_fault=True)


def fresh_games(state: LeagueState, played: GamesPlayed) -> np.ndarray:
    """[episodes] bool: those that are no replays of games that the league has seen."""
    job, fresh = played.job, np.ones(played.job.episodes, bool)
    for opponent, span in job.spans:
        starts = played.starts(state.roster[job.player].id > state.roster[opponent].id)[span]
        pair = state.pair_key(job.player, opponent)
        fresh[span] = state.matches.fresh(pair, starts, played.fingerprints[span])
    return fresh


def record(league: League, played: GamesPlayed) -> np.ndarray:
    """Finishes a job that `league` issued. Returns which episodes were no replays."""
    job, paired, fresh = played.job, league.settings.game.paired, fresh_games(league.state, played)
    if paired:
        fresh = np.repeat(fresh[::2] | fresh[1::2], 2)
    counted = fresh & ~played.unplayed
    whole = np.repeat(counted[::2] & counted[1::2], 2)
    effect = design_effect(played.outcomes.results()[whole]) if job.openings and not paired else 1
    league.finish_job(job, replace(played.outcomes, weights=counted / effect))
    return fresh
