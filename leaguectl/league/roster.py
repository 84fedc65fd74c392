"""The players of a league."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from leaguectl.core.errors import UsageError, unknown
from leaguectl.core.limits import MAX_PLAYERS
from leaguectl.rating.online import Rating

_HASH_DIGITS = 32

Kind = Literal["active", "historical", "reference"]


@dataclass(frozen=True)
class Player:
    """A member of the league. Nothing is ever inferred from its name."""

    id: int
    name: str
    kind: Kind
    mu: float
    sigma: float
    """0 if the rating is pinned."""
    role: str | None = None
    """An active player's role, which its snapshots keep."""
    parent: str | None = None
    iteration: int = 0
    """When it joined."""
    steps: int = 0
    """The moves that it has trained on."""
    phase_start: int = 0
    """Its `steps` at its last snapshot."""
    matchable: bool = True
    """Whether matchmaking may draw it."""
    weights: str | None = None
    """The key of its model in the store. None for a bot, and after pruning."""
    source: str | None = None
    """A reference's origin: `fixed`, `uniform`, `initial`, a bot's code or a model's path.

    For a snapshot from a user's own trainer, its loader.
    """
    watch: bool = False

    @property
    def rating(self) -> Rating:
        return Rating(self.mu, self.sigma)

    @property
    def own_suffix(self) -> str:
        """Of its file, if that is from a user's own trainer; else empty."""
        suffix = (self.weights or "")[_HASH_DIGITS:]
        return suffix if suffix.startswith(".") else ""

    @property
    def model_key(self) -> str:
        """`weights`, for a use that needs a model of ours."""
        if self.own_suffix:
            raise UsageError(
                f"{self.name} is a {self.own_suffix} file from your own trainer, and this needs a "
                f"leaguectl model. `export -o FILE{self.own_suffix}` copies it."
            )
        if self.weights is None and self.kind == "active":
            raise UsageError(f"{self.name} has no snapshot yet. Give it one with league.snapshot.")
        if self.weights is None:
            why = "is a bot, not a network" if self.source else "has been pruned"
            raise UsageError(f"{self.name} {why}, so it has no weights. Choose another player.")
        return self.weights


class Roster:
    """Players by id and by name. `changed` holds the ids that the store has not seen yet."""

    def __init__(self, players: Iterable[Player] = ()) -> None:
        self._players: list[Player] = []
        self._ids: dict[str, int] = {}
        self._pools: dict[tuple[Kind, str | None], list[int]] = defaultdict(list)
        self.changed: set[int] = set()
        for player in players:
            self._append(player)

    def __len__(self) -> int:
        return len(self._players)

    def __iter__(self) -> Iterator[Player]:
        return iter(self._players)

    def __contains__(self, name: object) -> bool:
        return name in self._ids

    def __getitem__(self, key: int | str) -> Player:
        if not isinstance(key, str):
            return self._players[key]
        if key not in self._ids:
            raise unknown("player", key, self._ids)
        return self._players[self._ids[key]]

    def pool(self, kind: Kind, parent: str | None = None) -> list[int]:
        """The ids of the matchable players of a kind, of one parent if given, oldest first."""
        return self._pools[kind, parent]

    def active(self) -> list[Player]:
        return [self[i] for i in self.pool("active")]

    def references(self) -> list[str]:
        """The names of the reference players that have not been retired."""
        return [p.name for p in self if p.kind == "reference" and p.parent is None]

    def add(self, name: str, kind: Kind, **fields: Any) -> Player:
        if name in self:
            raise UsageError(f"The league already has a player named {name!r}. Use another name.")
        if len(self) >= MAX_PLAYERS:
            raise UsageError(
                f"The league has {MAX_PLAYERS:,} players, which is the limit. "
                "Export its best player and start a new league with --init."
            )
        player = Player(len(self), name, kind, **fields)
        self._append(player)
        self.changed.add(player.id)
        return player

    def update(self, key: int | str, **fields: Any) -> Player:
        old = self[key]
        new = self._players[old.id] = replace(old, **fields)
        self.changed.add(new.id)
        del self._ids[old.name]
        self._ids[new.name] = new.id
        if _pools_of(old) != _pools_of(new):
            for pool in _pools_of(old):
                self._pools[pool].remove(old.id)
            for pool in _pools_of(new):
                self._pools[pool] = sorted([*self._pools[pool], new.id])
        return new

    def _append(self, player: Player) -> None:
        self._players.append(player)
        self._ids[player.name] = player.id
        for pool in _pools_of(player):
            self._pools[pool].append(player.id)


def _pools_of(player: Player) -> set[tuple[Kind, str | None]]:
    return {(player.kind, None), (player.kind, player.parent)} if player.matchable else set()
