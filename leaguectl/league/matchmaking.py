"""Matchmaking rules. Each says whom a player should meet, as weights over candidates.

To add one, write a function like those below and name it in RULES.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leaguectl.config.settings import RuleSettings
from leaguectl.league.roster import Player
from leaguectl.league.state import LeagueState

Odds = tuple[Sequence[int] | np.ndarray, np.ndarray | None]
"""Candidates' ids and their weights, None for equal. Without candidates a rule is skipped."""
NOBODY: Odds = ([], None)

WEIGHTINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "squared": lambda score: (1 - score) ** 2,
    "variance": lambda score: score * (1 - score),
    "linear_capped": lambda score: np.minimum(0.5, 1 - score),
}


@dataclass(frozen=True)
class MatchContext:
    """What a matchmaking rule sees: the player that needs an opponent, and the league."""

    me: Player
    state: LeagueState
    min_games: float
    seed: int
    """The league's seed, for choices that outlast a job."""

    def snapshots(self, parent: str | None = None) -> list[int]:
        return self.state.roster.pool("historical", parent)

    def frozen(self) -> list[int]:
        return self.snapshots() + self.state.roster.pool("reference")

    def active(self, *roles: str) -> list[Player]:
        players = (self.state.roster[i] for i in self.state.roster.pool("active"))
        return [player for player in players if player.role in roles]

    def scores(self, opponents: Sequence[int]) -> np.ndarray:
        """Recent scores against `opponents`; even where there are too few games to tell."""
        tally = self.state.payoff.against(self.me.id, np.array(opponents, int))
        return np.where(tally.games >= self.min_games, tally.score, 0.5)

    def prioritised(self, opponents: Sequence[int], weighting: str) -> Odds:
        """Prioritised fictitious self-play; uniform if the weighting rules everyone out."""
        weights = WEIGHTINGS[weighting](self.scores(opponents))
        return opponents, weights if weights.sum() > 1e-10 else None


def itself(context: MatchContext, rule: RuleSettings) -> Odds:
    """Its own live weights, learning from both sides."""
    return [context.me.id], None


def history(context: MatchContext, rule: RuleSettings) -> Odds:
    """Any of its own snapshots, uniformly."""
    return context.snapshots(context.me.name), None


def window(context: MatchContext, rule: RuleSettings) -> Odds:
    """One of its last `size` snapshots, kept for `swap_every` steps."""
    past = context.snapshots(context.me.name)
    if rule.swap_every is None:
        return past[-rule.size :], None
    period = context.me.steps // rule.swap_every
    known = len(past)
    while known > 1 and context.state.roster[past[known - 1]].steps > period * rule.swap_every:
        known -= 1
    rng = np.random.default_rng([context.seed, context.me.id, period])
    return rng.permutation(past[max(0, known - rule.size) : known])[:1], None


def pfsp(context: MatchContext, rule: RuleSettings) -> Odds:
    """Any frozen player, by `weighting` of the score against it."""
    return context.prioritised(context.frozen(), rule.weighting)


def beaters(context: MatchContext, rule: RuleSettings) -> Odds:
    """Whoever beats it now, by its lead as a share of the stakes. The rest is self-play."""
    # Games against a slight beater teach it to exploit that one, and lead away from equilibrium.
    payoff, me = context.state.payoff, context.me.id
    others = np.array(context.frozen() + context.state.roster.pool("active"), int)
    tally = payoff.against(me, others)
    lead = -tally.margin - 2 * payoff.margin_errors(me, others)
    ahead = (tally.games >= context.min_games) & (lead > 0)
    if not ahead.any():
        return NOBODY
    shares = lead[ahead] / tally.stakes[ahead]
    return np.append(others[ahead], me), np.append(shares, max(0, 1 - shares.sum()))


def player(context: MatchContext, rule: RuleSettings) -> Odds:
    """The player called `name`."""
    return [context.state.roster[rule.name or ""].id], None


def bots(context: MatchContext, rule: RuleSettings) -> Odds:
    """Any bot or model that was added for training, uniformly."""
    return context.state.roster.pool("reference"), None


def mains(context: MatchContext, rule: RuleSettings) -> Odds:
    """A live main, or its past (by `variance`) while the score against it is under `floor`."""
    live = context.active("main")
    ids, weights = [], []
    for main, score in zip(live, context.scores([main.id for main in live]), strict=True):
        past = context.snapshots(main.name) if score < rule.floor else []
        chosen, odds = context.prioritised(past or [main.id], "variance")
        ids += list(chosen)
        weights.append(np.full(len(chosen), 1 / len(chosen)) if odds is None else odds / odds.sum())
    return ids, np.concatenate(weights)


def verify(context: MatchContext, rule: RuleSettings) -> Odds:
    """Exploiters' snapshots if one holds it under 0.3, else forgotten past mains, else `mains`."""
    exploiters = context.active("main_exploiter", "league_exploiter")
    threats = [i for exploiter in exploiters for i in context.snapshots(exploiter.name)]
    if threats and context.scores(threats).min() < 0.3:
        return context.prioritised(threats, "squared")
    forgotten = []
    for main in context.active("main"):
        past = context.snapshots(main.name)
        scores = context.scores(past)
        # Scores should fall towards the present. That falling tail is not forgetting.
        rises = np.flatnonzero(np.diff(scores) > 0)
        if len(rises) and scores[: rises[-1] + 1].min() < 0.7:
            forgotten += past[: rises[-1] + 1]
    return context.prioritised(forgotten, "squared") if forgotten else mains(context, rule)


def nash(context: MatchContext, rule: RuleSettings) -> Odds:
    """The Nash mixture, by margin, of the last `size` snapshots. Unplayed pairs are inferred."""
    from leaguectl.rating.nash import nash_mixture, potentials

    ids = np.array(context.snapshots()[-rule.size :], int)
    if not len(ids):
        return NOBODY
    payoff, roster = context.state.payoff, context.state.roster
    first, second, tally = payoff.pairs()
    frozen = np.array([p.kind != "active" for p in roster])
    met = (tally.games > 0) & frozen[first] & frozen[second]
    strength = potentials(len(roster), first[met], second[met], tally.margin[met])[ids]
    played = payoff.matrix(ids).margin
    return ids, nash_mixture(np.where(np.isnan(played), strength[:, None] - strength, played))


def near(context: MatchContext, rule: RuleSettings) -> Odds:
    """The `size` frozen players nearest to it in online rating, uniformly."""
    ids = np.array(context.frozen(), int)
    gaps = np.array([abs(context.state.roster[i].mu - context.me.mu) for i in ids])
    return ids[np.argsort(gaps, kind="stable")[: rule.size]], None


RULES: dict[str, Callable[[MatchContext, RuleSettings], Odds]] = {
    "self": itself,
    "history": history,
    "window": window,
    "pfsp": pfsp,
    "beaters": beaters,
    "player": player,
    "bots": bots,
    "mains": mains,
    "verify": verify,
    "nash": nash,
    "near": near,
}


def draw_opponents(
    context: MatchContext, rules: dict[str, RuleSettings], games: int, rng: np.random.Generator
) -> dict[int, int]:
    """Shares `games` among opponents drawn by the mixture of `rules`; self-play if none applies."""
    shares: dict[int, float] = {}
    for key, rule in rules.items():
        ids, weights = RULES[rule.rule or key](context, rule) if rule.weight else NOBODY
        if len(ids):
            odds = None if weights is None else weights / weights.sum()
            for index in rng.choice(len(ids), rule.draws, p=odds):
                opponent = int(ids[index])
                shares[opponent] = shares.get(opponent, 0) + rule.weight / rule.draws
    shares = shares or {context.me.id: 1.0}
    counts = rng.multinomial(games, np.array(list(shares.values())) / sum(shares.values()))
    return {opponent: int(n) for opponent, n in zip(shares, counts, strict=True) if n}
