"""`tournament`: games between frozen players, spent where the fit is least sure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.core.limits import MAX_EPISODES
from leaguectl.core.policy import Policy
from leaguectl.core.trust import check_trust
from leaguectl.league.league import League
from leaguectl.league.standings import fit_frozen
from leaguectl.rating.fit import Fit
from leaguectl.rating.pairing import informative_pairs
from leaguectl.store.folder import Folder
from leaguectl.store.writer import BusyError, Writer
from leaguectl.training.arena import Arena, open_arena

_ROUNDS = 8
_MOST_PAIRS_A_ROUND = 64
_MATCH_GAMES = 16, 4096


@dataclass(frozen=True)
class Meeting:
    player: str
    opponent: str
    games: int
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True)
class Tournament:
    games: int
    matches: list[Meeting]
    skipped: dict[str, str]
    """Frozen players who could not play, and why."""
    sigma_before: float
    sigma_after: float
    """The mean fitted sigma of those who could."""


def hold_tournament(
    league: Path, games: int, trust: bool = False, notify: Callable[[str], None] = lambda _: None
) -> Tournament:
    """Plays `games`, rounded up to an even number. Each round is committed, and then refitted."""
    if not 1 <= games <= MAX_EPISODES:
        raise UsageError(f"Games must be from 1 to {MAX_EPISODES:,}.")
    saved = Folder(league).read()
    try:
        with Writer(league) as writer, open_arena(writer, trust) as arena:
            saved = writer.saved or saved
            bots = (player.source for player in arena.ledger.roster if player.weights is None)
            check_trust(list(bots), trust)
            return _Director(arena).run(games, lambda: writer.commit(saved), notify)
    except BusyError:
        raise BusyError(
            f"A trainer is running on {league}, and a league has one writer at a time. "
            "Hold the tournament once it has stopped."
        ) from None


class _Director:
    def __init__(self, arena: Arena) -> None:
        self._arena, self._roster = arena, arena.ledger.roster
        self._league = League(arena.settings, arena.ledger)
        self._eligible = np.array([player.kind != "active" for player in self._roster])
        self._skipped: dict[str, str] = {}
        for player in self._roster:
            if player.weights is None and player.source is None:
                self._skip(player.id, "pruned")

    def run(
        self, games: int, commit: Callable[[], None], notify: Callable[[str], None]
    ) -> Tournament:
        first = fit = self._fit()
        each = int(np.clip(games / (_ROUNDS * self._eligible.sum()), *_MATCH_GAMES))
        count = min(math.ceil(games / each / _ROUNDS), _MOST_PAIRS_A_ROUND)
        matches, played = [], 0
        while played < games:
            if not (pairs := informative_pairs(fit, count, each, self._eligible)):
                raise UsageError("Fewer than two frozen players can play. Train, or add a player.")
            for a, b in pairs:
                if played < games and (match := self._meet(a, b, min(each, games - played))):
                    matches.append(match)
                    played += match.games
            commit()
            fit = self._fit()
            notify(f"{played:,} of {games:,} games, mean sigma {self._doubt(fit):.3f}")
        return Tournament(played, matches, self._skipped, self._doubt(first), self._doubt(fit))

    def _meet(self, a: int, b: int, games: int) -> Meeting | None:
        cast = {self._roster[i].name: policy for i in (a, b) if (policy := self._policy(i))}
        if len(cast) < 2:
            return None
        player, opponent = cast
        job = self._league.test_job(player, [opponent], games)
        outcomes = self._arena.play(job, cast)
        self._league.finish_job(job, outcomes)
        paired = self._arena.settings.game.paired
        results = outcomes.results(paired)[:: 2 if paired else 1]
        return Meeting(player, opponent, len(results), *np.bincount(1 - results, None, 3).tolist())

    def _policy(self, player: int) -> Policy | None:
        try:
            return self._arena.policies.policy(self._roster[player])
        except LeagueError as error:
            self._skip(player, str(error))
            return None

    def _skip(self, player: int, why: str) -> None:
        self._eligible[player] = False
        self._skipped[self._roster[player].name] = why

    def _fit(self) -> Fit:
        return fit_frozen(self._arena.ledger, self._arena.settings.rating.model_dump())[0]

    def _doubt(self, fit: Fit) -> float:
        sigmas = fit.sigma[self._eligible & (fit.sigma > 0)]
        return float(sigmas.sum() / max(len(sigmas), 1))
