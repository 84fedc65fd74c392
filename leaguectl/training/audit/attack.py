"""Finds the strongest of several attackers against a player, and scores it on fresh games."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.core.game import Game
from leaguectl.core.metrics import AuditMethod
from leaguectl.core.policy import Policy
from leaguectl.core.seats import count_sides
from leaguectl.league.state import LeagueState
from leaguectl.matches.play import Arena
from leaguectl.matches.results import ENOUGH_GAMES
from leaguectl.matches.summary import MatchResult, Named, play_match
from leaguectl.networks.model import Model
from leaguectl.policies.neural import NeuralPolicy, policy_of
from leaguectl.rating.intervals import Interval
from leaguectl.search import Searcher
from leaguectl.search.afterstates import AfterstatePolicy
from leaguectl.training.audit.attacker import TRAINED, attacking_side

_SNAPSHOTS = 3
_SIMULATIONS = 16
_TREE_COST, _DEALS_COST = 3 * _SIMULATIONS, 20 * _SIMULATIONS
"""About how many games between networks take as long as one game of such a search."""

_SLOW_MATCHES = 8
"""A slow rival's match may take as long as so many between networks."""


class Rival(NamedTuple):
    """A candidate for the attack."""

    method: AuditMethod
    name: str
    policy: Policy
    cost: float = 1
    """Of one of its games, in games between networks."""


@dataclass(frozen=True)
class Attack:
    """A rival's match against the target, and the target's match against itself."""

    rival: Rival
    match: MatchResult
    mirror: MatchResult

    @property
    def gain(self) -> float:
        """What the rival earns in a game above what the target would in its place, at least 0."""
        return max(0.0, self.match.mean_return - self.baseline[0])

    @property
    def interval(self) -> Interval:
        baseline, (lowest, highest) = self.baseline
        mean, (low, high) = self.match.mean_return, self.match.return_interval
        below = math.hypot(mean - low, highest - baseline)
        above = math.hypot(high - mean, baseline - lowest)
        return max(0.0, mean - baseline - below), max(0.0, mean - baseline + above)

    @property
    def baseline(self) -> tuple[float, Interval]:
        """The target's return against itself. Over all sides of a zero-sum game, that is 0."""
        sides, mean = len(self.mirror.by_seat), self.mirror.mean_return
        if math.isclose(self.mirror.margin * (sides - 1), mean * sides, rel_tol=1e-6):
            return 0.0, (0.0, 0.0)
        return mean, self.mirror.return_interval


def trained_rivals(attacker: Model) -> list[Rival]:
    return [Rival("trained", TRAINED, policy_of(attacker, temperature)) for temperature in (0, 1)]


def own_rivals(game: Game, target: Policy) -> list[Rival]:
    """The target's own network, if it is one: greedy, and with search if the game allows that."""
    if not isinstance(target, NeuralPolicy | AfterstatePolicy):
        return []
    greedy = Rival("greedy", "@greedy", policy_of(target.model, 0))
    try:
        (searcher := Searcher(target.model, _SIMULATIONS)).check(game)
    except UsageError:
        return [greedy]
    cost = _TREE_COST if game.perfect_information else _DEALS_COST
    return [greedy, Rival("search", "@search", searcher, cost)]


def league_rivals(
    state: LeagueState,
    target: str,
    games: int,
    load: Callable[[str], Policy],
    notify: Callable[[str], None],
    cost: Callable[[str], float] = lambda _: 1,
) -> Iterator[Rival]:
    """The references, the players that did best against `target`, and the newest.

    If the attack is to be scored on few `games`, there are fewer of the last two kinds.
    """
    roster, count = state.roster, np.clip(games // (2 * ENOUGH_GAMES), 1, _SNAPSHOTS)
    others = [p for p in roster if p.name != target and p.kind != "reference" and p.weights]
    chosen = [roster[name] for name in roster.references() if name != target]
    if target in roster:
        tally = state.payoff.against(roster[target].id, np.array([p.id for p in others], int))
        chosen += [others[i] for i in np.argsort(tally.margin)[:count]]
    for name in dict.fromkeys(player.name for player in chosen + others[-count:]):
        try:
            yield Rival("league", name, load(name), cost(name))
        except LeagueError as error:
            notify(f"{name} is left out of the attackers. {error}")


def strongest_attack(
    arena: Arena, rivals: list[Rival], target: Named, games: int, rng: np.random.Generator
) -> Attack:
    """Scores the rival that does best in a trial, on `games` others, or fewer if it is slow.

    The trial's games are thrown away, so that the choice does not flatter the result. The league
    offers many rivals, one of which may be lucky, so those must do clearly better than the others.
    """
    sides, side = count_sides(arena.game.seats), attacking_side(arena.game)
    trial, final, mirror = rng.integers(2**63, size=3).tolist()

    def games_for(rival: Rival) -> float:
        return min(games, _SLOW_MATCHES * games / rival.cost)

    def match(player: Named, count: float, seed: int) -> MatchResult:
        count = sides * math.ceil(count / sides)
        return play_match(arena, player, target, count, seed, side, counts_replays=True)

    def trial_return(rival: Rival) -> float:
        result = match((rival.name, rival.policy), games_for(rival) / 4, trial)
        return result.return_interval[0] if rival.method == "league" else result.mean_return

    fewest = min(games, ENOUGH_GAMES)
    best = max((rival for rival in rivals if games_for(rival) >= fewest / 2), key=trial_return)
    attack = match((best.name, best.policy), max(games_for(best), fewest), final)
    return Attack(best, attack, match(target, games, mirror))


def games_to_score(attacker_games: int) -> int:
    """So many that scoring takes about half as long as the attacker's training did."""
    return int(np.clip(attacker_games / 10, ENOUGH_GAMES, 20_000))
