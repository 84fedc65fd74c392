"""Everything that a league remembers, apart from weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from leaguectl.core.errors import UsageError, unknown
from leaguectl.core.metrics import Audit, EvalMetrics
from leaguectl.league.match_history import MatchHistory
from leaguectl.league.payoff import Payoff
from leaguectl.league.roster import Player, Roster

_KINDS = ("active", "reference", "historical")


@dataclass
class Counters:
    """A league's progress. The names of its fields are stored."""

    iterations: int = 0
    steps: int = 0
    games: int = 0
    """Training episodes."""
    truncated: int = 0
    dropped: int = 0
    """Episodes, of any job, that a fault spoiled."""
    seconds: float = 0.0
    jobs: int = 0
    """Jobs handed out, and so the number of the next."""
    rounds: int = 0
    """Iterations handed out. Ahead of `iterations` while their jobs are under way."""
    steps_per_episode: dict[str, float] = field(default_factory=dict)
    """By active player: its moves in an episode, lately."""
    evaluated: int = -1
    """The iteration of the last evaluation."""
    latest: EvalMetrics | None = None
    """Its result for the main."""
    placed: int = 0
    """Players with a lower id have had their first games."""
    best: str | None = None
    best_value: float | None = None
    """Minus the NashConv of `best`, where that is exact."""
    milestone: str | None = None
    """Without a budget: the snapshot that the main must have passed when its steps have doubled."""
    milestone_value: float | None = None
    """`best_value` at that time."""
    has_plateaued: bool = False
    audit: Audit | None = None
    """The latest, which may be of an earlier `best`."""

    @property
    def audit_of_best(self) -> Audit | None:
        return self.audit if self.audit and self.audit.player == self.best else None


@dataclass
class LeagueState:
    """The players, their results, and the progress of training."""

    roster: Roster = field(default_factory=Roster)
    payoff: Payoff = field(default_factory=Payoff)
    counters: Counters = field(default_factory=Counters)
    matches: MatchHistory = field(default_factory=MatchHistory)

    @property
    def has_main(self) -> bool:
        return bool(self.roster.pool("active"))

    @property
    def main(self) -> Player:
        """The first active player whose role is main."""
        if not self.has_main:
            raise UsageError("This league has no learner, and so no main. Name a player.")
        return next(p for p in self.roster if p.kind == "active" and p.role == "main")

    def find(self, name: str | None) -> Player:
        """A player as users name it: `best` included, and the main by default."""
        if name is None:
            return self.main
        if name != "best":
            return self.roster[name]
        if self.counters.best is None:
            raise UsageError("There is no `best` before the first evaluation. Train first.")
        return self.roster[self.counters.best]

    def pair_key(self, *names: str) -> str:
        """Names two players in `matches`. A learner is another player once it has trained."""
        players = sorted((self.roster[name] for name in names), key=lambda player: player.id)
        return ",".join(f"{player.id}@{player.steps}" for player in players)

    def frozen_form(self, player: Player) -> Player:
        """The main of a user's own trainer is its newest snapshot. Anyone else is itself."""
        twins = (p for p in self.roster if p.parent == player.name and p.weights == player.weights)
        return [player, *twins][-1] if player.own_suffix else player

    def select(self, patterns: Sequence[str] = ()) -> list[Player]:
        """The players that match any name or glob, or everyone; active first, snapshots last."""
        chosen = {} if patterns else {player.id: player for player in self.roster}
        for pattern in patterns:
            if pattern in self.roster or pattern == "best":
                matches = [self.find(pattern)]
            elif not (matches := [p for p in self.roster if fnmatchcase(p.name, pattern)]):
                raise unknown("player", pattern, (player.name for player in self.roster))
            chosen |= {player.id: player for player in matches}
        return sorted(chosen.values(), key=lambda player: (_KINDS.index(player.kind), player.id))
