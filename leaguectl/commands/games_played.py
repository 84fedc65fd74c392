"""Games between two players, as `eval` and `tournament` play and record them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leaguectl.commands.open_league import OpenLeague
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes, join_outcomes
from leaguectl.core.seats import count_sides
from leaguectl.league.league import League
from leaguectl.rating.intervals import design_effect
from leaguectl.rollout.fingerprints import Fingerprints
from leaguectl.rollout.forfeits import Forfeit, Referee

NOTABLE_REPLAYS = 0.25
"""The share of them that is worth a note."""
REPLAYS = (
    "Many games were replays of others, and count once: neither player varies its moves. "
    "Add --openings N, or raise it, to start them from other positions."
)


@dataclass(frozen=True)
class GamesPlayed:
    """A job with one match, and what came of it."""

    job: Job
    outcomes: Outcomes
    fingerprints: np.ndarray
    openings: np.ndarray
    """[episodes]: a hash of the opening, and of the lone side where there is one."""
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
            self.forfeits + later.forfeits,
        )


def play_games(
    league: OpenLeague, job: Job, policies: Mapping[str, Policy], move_time: float | None = None
) -> GamesPlayed:
    """With `move_time`, a bot that fails or takes longer forfeits. Without, a fault is an error."""
    prints = Fingerprints()
    forfeits: Sequence[Forfeit | None] = ()
    if move_time is None:
        outcomes = league.play(job, policies, [prints])
    else:
        referee = Referee(move_time)
        watched = {name: referee.watching(name, policy) for name, policy in policies.items()}
        outcomes = referee.amend(league.play(job, watched, [prints, referee]), job.player)
        forfeits = referee.forfeits
    lone = job.lone_sides(count_sides(league.game.seats)).astype(np.uint64)
    openings = (prints.openings >> np.uint64(16)) + np.uint64(2) * lone
    return GamesPlayed(job, outcomes, prints.values, openings, list(filter(None, forfeits)))


def record(league: League, played: GamesPlayed) -> np.ndarray:
    """Finishes a job that `league` issued. Returns which episodes were no replays, and so count."""
    job, paired = played.job, league.settings.game.paired
    ids = [league.state.roster[name].id for name in (job.player, job.matches[0].opponent)]
    pair = ",".join(f"{i}@{league.state.roster[i].steps}" for i in sorted(ids))
    fresh = league.state.matches.fresh(pair, played.starts(ids[0] > ids[1]), played.fingerprints)
    if paired:
        fresh = np.repeat(fresh[::2] | fresh[1::2], 2)
    whole = np.repeat(fresh[::2] & fresh[1::2], 2)
    effect = design_effect(played.outcomes.results()[whole]) if job.openings and not paired else 1
    league.finish_job(job, replace(played.outcomes, weights=fresh / effect))
    return fresh
