"""Whether a run without a budget has stopped making progress."""

from leaguectl.league.fitting import has_varying_stakes
from leaguectl.league.state import LeagueState
from leaguectl.rating.intervals import Z95
from leaguectl.training.matches import Matches

_FIRST_MILESTONE = 200
"""Iterations. Before that, a player may still be looking for its first rewards."""
_LEAST_FALL = 0.1
_SHARE_OF_GAMES, _MOST_GAMES = 0.02, 8192


class Plateau:
    """Each time that the main's steps double, it must be clearly better than at the last."""

    def __init__(self, state: LeagueState, matches: Matches) -> None:
        self._state, self._counters, self._matches = state, state.counters, matches

    def is_due(self) -> bool:
        if self._counters.milestone is None:
            return self._counters.iterations >= _FIRST_MILESTONE
        return self._state.main.steps >= 2 * self._state.roster[self._counters.milestone].steps

    def review(self, snapshot: str) -> None:
        """After an evaluation. `snapshot` is the main as it is now, and the next milestone."""
        counters = self._counters
        counters.has_plateaued = not self._has_advanced()
        counters.milestone, counters.milestone_value = snapshot, counters.best_value

    def _has_advanced(self) -> bool:
        """By NashConv where that is exact, and otherwise head to head."""
        counters, matches = self._counters, self._matches
        if counters.milestone_value is not None and counters.best_value is not None:
            return counters.best_value > (1 - _LEAST_FALL) * counters.milestone_value
        if not counters.milestone or not matches.can_play(self._state.roster[counters.milestone]):
            return True
        share = max(1.0, min(_SHARE_OF_GAMES * counters.games, _MOST_GAMES) / matches.games())
        results = matches.play(self._state.main.name, [counters.milestone], share)
        assert results is not None  # Only a budget in time skips a match.
        lead, error = results.lead(has_varying_stakes(self._state.payoff))
        return lead > Z95 * error
