"""Matchmaking rules. Each says whom a player should meet, as weights over candidates.

To add one, write a function like those below and name it in RULES.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leaguectl.core.settings import RuleSettings
from leaguectl.league.ledger import Ledger
from leaguectl.league.roster import Player

Odds = tuple[Sequence[int] | np.ndarray, np.ndarray | None]
"""Candidates' ids and their weights, None for equal. Without candidates a rule is skipped."""
NOBODY: Odds = ([], None)

WEIGHTINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "squared": lambda score: (1 - score) ** 2,
    "variance": lambda score: score * (1 - score),
    "linear_capped": lambda score: np.minimum(0.5, 1 - score),
}


@dataclass(frozen=True)
class Seeker:
    """A player in need of an opponent, and what it can see of the league."""

    me: Player
    ledger: Ledger
    min_games: float
    seed: int
    """The league's seed, for choices that outlast a job."""

    def snapshots(self, parent: str | None = None) -> list[int]:
        return self.ledger.roster.pool("historical", parent)

    def frozen(self) -> list[int]:
        return self.snapshots() + self.ledger.roster.pool("reference")

    def active(self, *roles: str) -> list[Player]:
        players = (self.ledger.roster[i] for i in self.ledger.roster.pool("active"))
        return [player for player in players if player.role in roles]

    def scores(self, opponents: Sequence[int]) -> np.ndarray:
        """Recent scores against `opponents`; even where there are too few games to tell."""
        tally = self.ledger.payoff.against(self.me.id, np.array(opponents, int))
        return np.where(tally.games >= self.min_games, tally.score, 0.5)

    def prioritised(self, opponents: Sequence[int], weighting: str) -> Odds:
        """Prioritised fictitious self-play; uniform if the weighting rules everyone out."""
        weights = WEIGHTINGS[weighting](self.scores(opponents))
        return opponents, weights if weights.sum() > 1e-10 else None


def itself(seeker: Seeker, rule: RuleSettings) -> Odds:
    """Its own live weights, learning from both sides."""
    return [seeker.me.id], None


def history(seeker: Seeker, rule: RuleSettings) -> Odds:
    """Any of its own snapshots, uniformly."""
    return seeker.snapshots(seeker.me.name), None


def window(seeker: Seeker, rule: RuleSettings) -> Odds:
    """One of its last `size` snapshots, kept for `swap_every` steps."""
    past = seeker.snapshots(seeker.me.name)
    if rule.swap_every is None:
        return past[-rule.size :], None
    period = seeker.me.steps // rule.swap_every
    known = len(past)
    while known > 1 and seeker.ledger.roster[past[known - 1]].steps > period * rule.swap_every:
        known -= 1
    rng = np.random.default_rng([seeker.seed, seeker.me.id, period])
    return rng.permutation(past[max(0, known - rule.size) : known])[:1], None


def pfsp(seeker: Seeker, rule: RuleSettings) -> Odds:
    """Any frozen player, by `weighting` of the score against it."""
    return seeker.prioritised(seeker.frozen(), rule.weighting)


def beaters(seeker: Seeker, rule: RuleSettings) -> Odds:
    """Whoever beats it now, in proportion to how far the margin exceeds two standard errors."""
    others = np.array(seeker.frozen() + seeker.ledger.roster.pool("active"), int)
    tally = seeker.ledger.payoff.against(seeker.me.id, others)
    lead = -tally.margin - 2 * tally.margin_error
    ahead = (tally.games >= seeker.min_games) & (lead > 0)
    return others[ahead], lead[ahead]


def player(seeker: Seeker, rule: RuleSettings) -> Odds:
    """The player called `name`."""
    return [seeker.ledger.roster[rule.name or ""].id], None


def bots(seeker: Seeker, rule: RuleSettings) -> Odds:
    """Any bot or model that was added for training, uniformly."""
    return seeker.ledger.roster.pool("reference"), None


def mains(seeker: Seeker, rule: RuleSettings) -> Odds:
    """A live main, or its past (by `variance`) while the score against it is under `floor`."""
    live = seeker.active("main")
    ids, weights = [], []
    for main, score in zip(live, seeker.scores([main.id for main in live]), strict=True):
        past = seeker.snapshots(main.name) if score < rule.floor else []
        chosen, odds = seeker.prioritised(past or [main.id], "variance")
        ids += list(chosen)
        weights.append(np.full(len(chosen), 1 / len(chosen)) if odds is None else odds / odds.sum())
    return ids, np.concatenate(weights)


def verify(seeker: Seeker, rule: RuleSettings) -> Odds:
    """Exploiters' snapshots if one holds it under 0.3, else forgotten past mains, else `mains`."""
    exploiters = seeker.active("main_exploiter", "league_exploiter")
    threats = [i for exploiter in exploiters for i in seeker.snapshots(exploiter.name)]
    if threats and seeker.scores(threats).min() < 0.3:
        return seeker.prioritised(threats, "squared")
    forgotten = []
    for main in seeker.active("main"):
        past = seeker.snapshots(main.name)
        scores = seeker.scores(past)
        # Scores should fall towards the present. That falling tail is not forgetting.
        rises = np.flatnonzero(np.diff(scores) > 0)
        if len(rises) and scores[: rises[-1] + 1].min() < 0.7:
            forgotten += past[: rises[-1] + 1]
    return seeker.prioritised(forgotten, "squared") if forgotten else mains(seeker, rule)


def nash(seeker: Seeker, rule: RuleSettings) -> Odds:
    """The Nash mixture, by margin, of the last `size` snapshots. Unplayed pairs count as even."""
    from leaguectl.rating.nash import nash_mixture

    ids = np.array(seeker.snapshots()[-rule.size :], int)
    if not len(ids):
        return NOBODY
    return ids, nash_mixture(np.nan_to_num(seeker.ledger.payoff.matrix(ids).margin))


def near(seeker: Seeker, rule: RuleSettings) -> Odds:
    """The `size` frozen players nearest to it in online rating, uniformly."""
    ids = np.array(seeker.frozen(), int)
    gaps = np.array([abs(seeker.ledger.roster[i].mu - seeker.me.mu) for i in ids])
    return ids[np.argsort(gaps, kind="stable")[: rule.size]], None


RULES: dict[str, Callable[[Seeker, RuleSettings], Odds]] = {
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
    seeker: Seeker, rules: dict[str, RuleSettings], games: int, rng: np.random.Generator
) -> dict[int, int]:
    """Shares `games` among opponents drawn by the mixture of `rules`; self-play if none applies."""
    shares: dict[int, float] = {}
    for key, rule in rules.items():
        ids, weights = RULES[rule.rule or key](seeker, rule) if rule.weight else NOBODY
        if len(ids):
            odds = None if weights is None else weights / weights.sum()
            for index in rng.choice(len(ids), rule.draws, p=odds):
                opponent = int(ids[index])
                shares[opponent] = shares.get(opponent, 0) + rule.weight / rule.draws
    shares = shares or {seeker.me.id: 1.0}
    counts = rng.multinomial(games, np.array(list(shares.values())) / sum(shares.values()))
    return {opponent: int(n) for opponent, n in zip(shares, counts, strict=True) if n}
