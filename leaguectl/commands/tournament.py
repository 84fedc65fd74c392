"""`tournament`: games between frozen players, spent where the fit is least sure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leaguectl.commands.open_league import OpenLeague, open_league
from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.core.limits import MAX_EPISODES
from leaguectl.core.policy import Policy
from leaguectl.core.trust import check_trust
from leaguectl.league.fitting import fit_frozen
from leaguectl.league.league import League
from leaguectl.rating.fit import Fit
from leaguectl.rating.pairing import informative_pairs
from leaguectl.store.folder import Folder
from leaguectl.store.writer import BusyError, Writer

_ROUNDS = 8
_MOST_PAIRS_A_ROUND = 64
_MATCH_GAMES = 16, 4096


@dataclass(frozen=True)
class MatchRecord:
    player: str
    opponent: str
    games: int
    wins: float
    draws: float
    losses: float


@dataclass(frozen=True)
class TournamentResult:
    games: int
    matches: list[MatchRecord]
    skipped: dict[str, str]
    """Frozen players who could not play, and why."""
    sigma_before: float
    sigma_after: float
    """The mean fitted sigma of those who could."""


def hold_tournament(
    league: Path, games: int, trust: bool = False, notify: Callable[[str], None] = lambda _: None
) -> TournamentResult:
    """Plays `games`, rounded up to an even number. Each round is committed, and then refitted."""
    if not 1 <= games <= MAX_EPISODES:
        raise UsageError(f"Games must be from 1 to {MAX_EPISODES:,}.")
    checkpoint = Folder(league).read()
    try:
        with Writer(league) as writer, open_league(writer, trust) as opened:
            checkpoint = writer.checkpoint or checkpoint
            bots = (player.source for player in opened.state.roster if player.weights is None)
            check_trust(list(bots), trust)
            return Tournament(opened).run(games, lambda: writer.commit(checkpoint), notify)
    except BusyError:
        raise BusyError(
            f"A trainer is running on {league}, and a league has one writer at a time. "
            "Hold the tournament once it has stopped."
        ) from None


class Tournament:
    """Rounds of matches between the frozen players of an open league."""

    def __init__(self, opened: OpenLeague) -> None:
        self._opened, self._roster = opened, opened.state.roster
        self._league = League(opened.settings, opened.state)
        self._eligible = np.array([player.kind != "active" for player in self._roster])
        self._skipped: dict[str, str] = {}
        for player in self._roster:
            if player.weights is None and player.source is None:
                self._skip(player.id, "pruned")

    def run(
        self, games: int, commit: Callable[[], None], notify: Callable[[str], None]
    ) -> TournamentResult:
        first = fit = self._fit()
        each = int(np.clip(games / (_ROUNDS * self._eligible.sum()), *_MATCH_GAMES))
        count = min(math.ceil(games / each / _ROUNDS), _MOST_PAIRS_A_ROUND)
        matches, played = [], 0
        while played < games:
            if not (pairs := informative_pairs(fit, count, each, self._eligible)):
                raise UsageError("Fewer than two frozen players can play. Train, or add a player.")
            for a, b in pairs:
                if played < games and (match := self._play_match(a, b, min(each, games - played))):
                    matches.append(match)
                    played += match.games
            commit()
            fit = self._fit()
            notify(f"{played:,} of {games:,} games, mean sigma {self._mean_sigma(fit):.3f}")
        return TournamentResult(
            played, matches, self._skipped, self._mean_sigma(first), self._mean_sigma(fit)
        )

    def _play_match(self, a: int, b: int, games: int) -> MatchRecord | None:
        policies = {self._roster[i].name: policy for i in (a, b) if (policy := self._policy(i))}
        if len(policies) < 2:
            return None
        player, opponent = policies
        job = self._league.test_job(player, [opponent], games)
        outcomes = self._opened.play(job, policies)
        self._league.finish_job(job, outcomes)
        paired = self._opened.settings.game.paired
        games = job.episodes // 2 if paired else job.episodes
        return MatchRecord(player, opponent, games, *outcomes.counts(paired))

    def _policy(self, player: int) -> Policy | None:
        try:
            return self._opened.policies.policy(self._roster[player])
        except LeagueError as error:
            self._skip(player, str(error))
            return None

    def _skip(self, player: int, why: str) -> None:
        self._eligible[player] = False
        self._skipped[self._roster[player].name] = why

    def _fit(self) -> Fit:
        return fit_frozen(self._opened.state, self._opened.settings.rating.model_dump())[0]

    def _mean_sigma(self, fit: Fit) -> float:
        sigmas = fit.sigma[self._eligible & (fit.sigma > 0)]
        return float(sigmas.sum() / max(len(sigmas), 1))
