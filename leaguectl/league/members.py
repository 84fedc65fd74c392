"""How players join, freeze, reset and retire."""

from itertools import count
from typing import Any

from leaguectl.config.settings import Settings
from leaguectl.core.errors import UsageError
from leaguectl.league.roster import Player
from leaguectl.league.state import LeagueState


class Members:
    """Brings a league's roster in line with the settings, and changes it from then on."""

    def __init__(self, settings: Settings, state: LeagueState) -> None:
        self._settings, self._state, self._roster = settings, state, state.roster
        self._pins = {"uniform": 0.0} | settings.rating.pins
        for name, player in settings.players.items():
            if name not in self._roster:
                self._roster.add(name, "active", role=player.role, **self._fresh_rating(name))
                if not settings.loader:
                    self.snapshot(name)
            elif self._roster[name].role is None:
                raise UsageError(f"{name!r} is a reference in this league. Use another name.")
            else:
                self._roster.update(name, kind="active", role=player.role)
        has_network = settings.players and not settings.loader
        for name in ("uniform", "initial") if has_network else ("uniform",):
            if name not in self._roster:
                self.add_reference(name, source=name, matchable=False)
        for member in self._roster:
            if member.kind == "active" and member.name not in settings.players:
                self._roster.update(member.id, kind="historical")
            if member.name in self._pins:
                self._roster.update(member.id, mu=self._pins[member.name], sigma=0.0)
            elif member.sigma == 0:
                self._roster.update(member.id, sigma=settings.rating.sigma)
        counters = state.counters
        if counters.best and self._roster[counters.best].parent != state.main.name:
            counters.best, counters.best_value, counters.latest = None, None, None
            counters.milestone, counters.milestone_value, counters.has_plateaued = None, None, False
            counters.evaluated = -1  # That evaluation was of a main that has retired.

    def add_reference(self, name: str, **fields: Any) -> Player:
        """Adds a frozen player, and retires any that had the name."""
        self.retire_reference(name)
        return self._roster.add(name, "reference", **self._fresh_rating(name), **fields)

    def retire_reference(self, name: str) -> None:
        """It keeps its results as `name@v1`, or the next such name, and is no longer drawn."""
        if name in self._roster and self._roster[name].kind == "reference":
            names = (f"{name}@v{version}" for version in count(1))
            old = next(old for old in names if old not in self._roster)
            self._roster.update(name, name=old, parent=name, matchable=False, watch=False)

    def snapshot(self, name: str, matchable: bool = True) -> Player | None:
        """Freezes an active player, unless that has been done in this iteration.

        One that is not `matchable` is never drawn for training, and leaves the phase running.
        """
        parent, iteration = self._roster[name], self._state.counters.iterations
        if f"{name}@{iteration}" in self._roster:
            return None
        if matchable:
            self._roster.update(name, phase_start=parent.steps)
        return self._roster.add(
            f"{name}@{iteration}",
            "historical",
            mu=parent.mu,
            sigma=parent.sigma or self._settings.rating.sigma,
            role=parent.role,
            parent=name,
            iteration=iteration,
            steps=parent.steps,
            matchable=matchable,
        )

    def reset(self, name: str) -> None:
        """Renews an active player's rating and payoff row."""
        player = self._roster.update(name, **self._fresh_rating(name))
        self._state.payoff.forget(player.id)

    def _fresh_rating(self, name: str) -> dict[str, Any]:
        rating = self._settings.rating
        mu, sigma = (self._pins[name], 0.0) if name in self._pins else (rating.mu, rating.sigma)
        return {"mu": mu, "sigma": sigma, "iteration": self._state.counters.iterations}
