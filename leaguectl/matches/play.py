"""Plays games without learning, and weighs them for the league.

A replay is a game that repeats an earlier one, between players who never vary. It weighs nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from leaguectl.config.settings import Settings
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes, join_outcomes
from leaguectl.core.remarks import remark
from leaguectl.core.seats import count_sides
from leaguectl.league.league import League
from leaguectl.league.state import LeagueState
from leaguectl.matches.fingerprints import Fingerprints
from leaguectl.matches.forfeits import Forfeit, Referee
from leaguectl.matches.results import Results
from leaguectl.rating.intervals import design_effect
from leaguectl.rollout.episodes import Observer
from leaguectl.rollout.play import play

_ENOUGH_EPISODES = 16
_NOTABLE_SHARE = 0.25
"""The user is told if more than this share of the games are replays, or end in their opening."""


class Arena(Protocol):
    """Where games are played: a league that is open, whether for a command or for training."""

    @property
    def game(self) -> Game: ...

    @property
    def settings(self) -> Settings: ...


@dataclass(frozen=True)
class GamesPlayed(Results):
    """Results, with what is needed to tell replays from new games."""

    fingerprints: np.ndarray
    openings: np.ndarray
    """[episodes]: a hash of the opening, and of the lone side where there is one."""
    unplayed: np.ndarray
    """[episodes] bool: whether the episode ended within its opening."""
    forfeits: list[Forfeit]

    def starts(self, swapped: bool = False) -> np.ndarray:
        """[episodes]: equal where the players began alike. `swapped` takes the opponent's view."""
        return self.openings + (self.job.sides ^ swapped).astype(np.uint64)

    def __add__(self, later: "GamesPlayed") -> "GamesPlayed":
        match = Match(self.job.matches[0].opponent, self.job.episodes + later.job.episodes)
        return GamesPlayed(
            replace(self.job, matches=(match,)),
            join_outcomes([self.outcomes, later.outcomes]),
            self.paired,
            np.append(self.fingerprints, later.fingerprints),
            np.append(self.openings, later.openings),
            np.append(self.unplayed, later.unplayed),
            self.forfeits + later.forfeits,
        )


def play_games(
    arena: Arena,
    job: Job,
    policies: Mapping[str, Policy],
    observers: Sequence[Observer] = (),
    move_time: float | None = None,
) -> GamesPlayed:
    """Plays a job. With `move_time`, a bot that fails or is slower forfeits instead of raising."""
    game, rules, prints = arena.game, arena.settings.game, Fingerprints()
    if move_time is None:
        outcomes, forfeits = play(game, rules, job, policies, [*observers, prints]), {}
    else:
        referee = Referee(move_time, prints)
        watched = {name: referee.watching(name, policy) for name, policy in policies.items()}
        outcomes = play(game, rules, job, watched, [*observers, prints, referee])
        outcomes = referee.amend(outcomes, job.player)
        forfeits = {episode: each for episode, each in enumerate(referee.forfeits) if each}
    lone = job.lone_sides(count_sides(game.seats)).astype(np.uint64)
    openings = (prints.openings >> np.uint64(16)) + np.uint64(2) * lone
    unplayed, values = (prints.openings == prints.values) & (job.openings > 0), prints.values
    for episode, forfeit in forfeits.items():  # Its random ending would hide a replay.
        values[episode] = forfeit.fingerprint
    return GamesPlayed(
        job, outcomes, rules.paired, values, openings, unplayed, [*forfeits.values()]
    )


def check_openings(played: GamesPlayed) -> None:
    """Warns or raises if the random opening finishes games before the players can move."""
    problem = f"{played.job.openings} random moves finish {{}} before a player moves."
    if played.unplayed.all() and played.job.episodes >= _ENOUGH_EPISODES:
        raise UsageError(problem.format("every game") + " Lower --openings.")
    if played.unplayed.mean() > _NOTABLE_SHARE:
        advice = " Such games pull a score towards 0.5, and are not rated. Lower --openings."
        remark("long_openings", problem.format("many games") + advice, is_fault=True)


def note_replays(share: float = 1.0) -> None:
    """Tells the user if this share of the games being replays is notable."""
    if share > _NOTABLE_SHARE:
        remark(
            "replays",
            "Many games were replays of others, and count once: the players vary their moves too "
            "little. Add --openings N, or raise it, to start them from other positions.",
        )


def weigh(state: LeagueState, played: GamesPlayed) -> tuple[Outcomes, np.ndarray]:
    """Returns the outcomes with their weights, and which episodes were new to the league.

    The league remembers these games, so that later replays of them weigh nothing.
    """
    job, fresh = played.job, np.ones(played.job.episodes, bool)
    for opponent, span in job.spans:
        starts = played.starts(state.roster[job.player].id > state.roster[opponent].id)[span]
        pair = state.pair_key(job.player, opponent)
        fresh[span] = state.matches.fresh(pair, starts, played.fingerprints[span])
    if played.paired:
        fresh = np.repeat(fresh[::2] | fresh[1::2], 2)
    weights = (counted := fresh & ~played.unplayed).astype(float)
    if job.openings and not played.paired:
        whole_pairs = np.repeat(counted[::2] & counted[1::2], 2)
        weights /= design_effect(played.outcomes.results()[whole_pairs])
    return replace(played.outcomes, weights=weights), fresh


def record(league: League, played: GamesPlayed) -> np.ndarray:
    """Finishes a job that `league` issued. Returns which episodes were not replays."""
    outcomes, fresh = weigh(league.state, played)
    league.finish_job(played.job, outcomes)
    return fresh
