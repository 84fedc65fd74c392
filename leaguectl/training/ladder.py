"""The games on which the fitted ratings rest.

A player that wins every game could be any distance ahead. So the main's snapshots are kept close
enough to one another to form a ladder, and rating games go to pairs whose result is in doubt.
A fit covers the whole history, so in a large league several new snapshots wait for one refit.
"""

from time import perf_counter

from leaguectl.core.metrics import RatingMetrics
from leaguectl.league.fitting import fit_frozen, with_learners
from leaguectl.league.roster import Player
from leaguectl.rating.fit import Fit
from leaguectl.rating.pairing import informative_pairs
from leaguectl.training.context import TrainingContext
from leaguectl.training.matches import Matches

_RUNG_SCORE = 0.7
_CHECKS_PER_EVALUATION = 3
_TYPICAL_GAMES = 50
_LARGE_LEAGUE, _ROUNDS_PER_DOUBLING = 64, 16
_MOST_TIME_ON_CURVES = 0.05


class Ladder:
    """Rates new frozen players, and says when the main has climbed a rung."""

    def __init__(self, context: TrainingContext, matches: Matches) -> None:
        self._settings, self._matches = context.settings, matches
        self._state, self._roster = context.league.state, context.league.state.roster
        self._fit: Fit | None = None
        """The frozen players' fit, or None if they have played since it was made."""
        self._ratings: dict[str, RatingMetrics] = {}
        self._is_stale, self._affordable_at = True, 0.0

    def ratings(self, may_lag: bool = False) -> dict[str, RatingMetrics]:
        """The fitted ratings of the active players and `initial`, as of the last rating games.

        If they `may_lag`, they are renewed only as often as a small share of the time allows.
        """
        start = perf_counter()
        if self._is_stale and not (may_lag and start < self._affordable_at):
            fit, roster = with_learners(self._frozen_fit(), self._state), self._roster
            ids = roster.pool("active") + ([roster["initial"].id] if "initial" in roster else [])
            ratings = {roster[i].name: fit.rating(i) for i in ids}
            self._ratings = {
                n: RatingMetrics(r.mu, r.sigma, r.exposure) for n, r in ratings.items()
            }
            self._is_stale = False
            self._affordable_at = start + (perf_counter() - start) / _MOST_TIME_ON_CURVES
        return self._ratings

    def refit(self) -> None:
        """Discards the fit, so that the next one includes the games played since."""
        self._fit, self._is_stale = None, True

    def needs_a_rung(self) -> bool:
        """Whether a new snapshot is due, because the main's score against its last is lopsided."""
        iterations, main = self._state.counters.iterations, self._state.main
        longest = self._settings.eval.every // _CHECKS_PER_EVALUATION
        stride = max(2, min(2 ** iterations.bit_length() // 8, longest))
        stride = max(stride, longest) if self._settings.has_long_episodes else stride
        if iterations % stride or not (top := self._last_snapshot(len(self._roster))):
            return False
        if (results := self._matches.play(main.name, [top.name], share=0.5)) is None:
            return False
        self._is_stale = True
        score = results.by_opponent()[top.name].score
        return max(score, 1 - score) >= _RUNG_SCORE

    def rate_new_players(self, is_last: bool = False) -> None:
        """Plays each new frozen player against its predecessor, then the most informative pairs."""
        counters, arrivals = self._state.counters, 0
        while counters.placed < len(self._roster):
            player = self._roster[counters.placed]
            is_rated_here = player.kind != "active" and player.name != "uniform"
            if is_rated_here and self._matches.can_play(player):
                self._matches.play(player.name, self._first_opponents(player))
                arrivals += _round_closed_by(player, is_last)
                self.refit()
            counters.placed += 1
        self._play_close_pairs(arrivals * self._settings.eval.peers)

    def _play_close_pairs(self, count: int) -> None:
        if not count:
            return
        fit, roster = self._frozen_fit(), self._roster
        eligible = fit.rated & [p.kind != "active" and self._matches.can_play(p) for p in roster]
        for first, second in informative_pairs(fit, count, _TYPICAL_GAMES, eligible):
            # Two added players may never vary. Only `tournament` detects that, so it rates them.
            pair = roster[first], roster[second]
            if any(p.kind != "reference" or p.name in ("uniform", "initial") for p in pair):
                self._matches.play(roster[first].name, [roster[second].name])
        self.refit()

    def _first_opponents(self, player: Player) -> list[str]:
        """The main's last snapshot before it, or `uniform` at the foot of the ladder."""
        below = self._last_snapshot(player.id)
        if below is None or player.kind == "reference":
            return ["uniform", below.name] if below and below.iteration else ["uniform"]
        return [below.name]

    def _last_snapshot(self, before: int) -> Player | None:
        """The main's newest rated snapshot whose id is below `before`."""
        for index in reversed(range(min(before, self._state.counters.placed))):
            player = self._roster[index]
            is_of_main = player.parent == self._state.main.name
            if is_of_main and self._matches.can_play(player) and self._state.payoff.has_met(index):
                return player
        return None

    def _frozen_fit(self) -> Fit:
        if self._fit is None or len(self._fit.mu) < len(self._roster):
            self._fit = fit_frozen(self._state, self._settings.rating.model_dump())
        return self._fit


def _round_closed_by(player: Player, is_last: bool) -> int:
    """How many new players get their close pairs now. In a large league they wait for a group."""
    if not player.iteration:
        return 0
    if player.id < _LARGE_LEAGUE:
        return 1
    size = 2 ** (player.id.bit_length() - 1) // _ROUNDS_PER_DOUBLING
    waiting = player.id % size + 1
    return waiting if waiting == size or is_last else 0
