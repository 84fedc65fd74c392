"""Results per pair of players and side, in total and decayed."""

import math
from collections import defaultdict
from functools import cached_property

import numpy as np

WINS, DRAWS, LOSSES, RETURNS, OPPONENT_RETURNS, MARGIN_SQUARES = FIELDS = range(6)
_OTHER_VIEW = [LOSSES, DRAWS, WINS, OPPONENT_RETURNS, RETURNS, MARGIN_SQUARES]

CELL = np.dtype(
    [
        ("first", "<i8"),
        ("second", "<i8"),
        ("age", "<f8"),
        ("total", "<f8", (2, len(FIELDS))),
        ("recent", "<f8", (2, len(FIELDS))),
    ]
)
"""A pair, lower id first, with its sums by the side that `first` played."""


class Tally:
    """Sums over games, with the fields along the last axis. Means are NaN where there are none."""

    def __init__(self, sums: np.ndarray) -> None:
        self.sums = sums
        self.wins, self.draws, self.losses = sums[..., WINS], sums[..., DRAWS], sums[..., LOSSES]
        self.games = self.wins + self.draws + self.losses

    @property
    def score(self) -> np.ndarray:
        return self._mean(self.wins + self.draws / 2)

    @property
    def mean_return(self) -> np.ndarray:
        return self._mean(self.sums[..., RETURNS])

    @property
    def margin(self) -> np.ndarray:
        return self._mean(self.sums[..., RETURNS] - self.sums[..., OPPONENT_RETURNS])

    @property
    def stakes(self) -> np.ndarray:
        """The root mean square of a game's margin."""
        return np.sqrt(self._mean(self.sums[..., MARGIN_SQUARES]))

    def _mean(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            return np.where(self.games > 1e-9, values / self.games, np.nan)


class Payoff:
    """Only the pairs that have met are kept.

    Decay is lazy, so that a job costs the same in a league of any size: each player has an age,
    -log of all its decay so far, and a cell remembers the sum of its two players' ages when it was
    last written. Frozen players do not age, so cells between them never decay.
    """

    def __init__(self, cells: np.ndarray | None = None, ages: dict[int, float] | None = None):
        self._cells = np.zeros(0, CELL) if cells is None else cells
        self._count = len(self._cells)
        self.ages: dict[int, float] = ages or {}
        self.changed: set[int] = set()
        """Rows of `cells` that the store has not seen yet."""

    @property
    def cells(self) -> np.ndarray:
        return self._cells[: self._count]

    def record(
        self,
        player: int,
        opponent: int,
        sides: np.ndarray,
        results: np.ndarray,
        returns: np.ndarray,
        ties: np.ndarray | None = None,
        weight: float | np.ndarray = 1.0,
    ) -> None:
        """Adds episodes, each counting as `weight` games: [n] sides and results, [n, 2] returns.

        Where a result is a mean of several comparisons, `ties` has the share of draws in each.
        """
        (mine, theirs), draws = returns.T, results == 0 if ties is None else ties
        wins, losses = (np.maximum(1 - draws + sign * results, 0) / 2 for sign in (1, -1))
        fields = wins, draws, losses, mine, theirs, (mine - theirs) ** 2
        sums = np.column_stack([np.bincount(sides, weight * v, minlength=2) for v in fields])
        if player > opponent:
            sums = sums[::-1, _OTHER_VIEW]
        row = self._row(*sorted((player, opponent)))
        cell, age = self._cells[row], self.ages.get(player, 0) + self.ages.get(opponent, 0)
        cell["total"] += sums
        cell["recent"] = cell["recent"] * math.exp(cell["age"] - age) + sums
        cell["age"] = age
        self.changed.add(row)

    def decay(self, player: int, kept: float) -> None:
        """Multiplies all recent results of `player` by `kept`."""
        self.ages[player] = self.ages.get(player, 0) - math.log(kept)

    def forget(self, player: int) -> None:
        rows = list(self._rows[player].values())
        self._cells["total"][rows] = self._cells["recent"][rows] = 0
        self.changed.update(rows)

    def has_met(self, player: int) -> bool:
        """Whether it has played anyone."""
        return bool(self._rows[player])

    def against(self, player: int, opponents: np.ndarray) -> Tally:
        """[opponents]: the recent results of `player`."""
        return Tally(self._by_side(player, opponents).sum(axis=1))

    def margin_errors(self, player: int, opponents: np.ndarray) -> np.ndarray:
        """[opponents]: the standard errors of those results' margins.

        Sides are dealt in turn and not by chance, so only the spread within each side counts.
        """
        sides = Tally(self._by_side(player, opponents))
        squares = sides.sums[..., MARGIN_SQUARES] - sides.games * np.nan_to_num(sides.margin) ** 2
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            return np.sqrt(np.maximum(squares, 0).sum(axis=1)) / sides.games.sum(axis=1)

    def pairs(
        self, recent: bool = False, side: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, Tally]:
        """Every pair's two ids, and its results from the view of the first, on `side` if given."""
        cells = self.cells
        return cells["first"], cells["second"], Tally(self._sums(cells, recent, side))

    def among(
        self, players: np.ndarray, recent: bool = False, side: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, Tally]:
        """The pairs of `players` that have met, both ways round: their two places, and results.

        With `side`, only of the games in which the first of the two had it.
        """
        cells = self.cells
        cells = cells[np.isin(cells["first"], players) & np.isin(cells["second"], players)]
        place = np.zeros(players.max(initial=0) + 1, int)
        place[players] = np.arange(len(players))
        first, second = place[cells["first"]], place[cells["second"]]
        sums = self._sums(cells, recent, side)
        mirrored = sums if side is None else self._sums(cells, recent, 1 - side)
        both = np.concatenate([sums, mirrored[:, _OTHER_VIEW]])
        return np.concatenate([first, second]), np.concatenate([second, first]), Tally(both)

    def matrix(self, players: np.ndarray, recent: bool = False) -> Tally:
        """[players, players]: row against column."""
        rows, columns, tally = self.among(players, recent)
        matrix = np.zeros((len(players), len(players), len(FIELDS)))
        matrix[rows, columns] = tally.sums
        return Tally(matrix)

    def games(self, players: int) -> np.ndarray:
        """[players]: each one's games in total."""
        first, second, tally = self.pairs()
        return np.bincount(first, tally.games, players) + np.bincount(second, tally.games, players)

    def _by_side(self, player: int, opponents: np.ndarray) -> np.ndarray:
        """[opponents, sides, fields]: the recent sums of `player`."""
        met = self._rows[player]
        ids = np.fromiter(met, int, len(met))
        row_of = np.full(max(ids.max(initial=0), opponents.max(initial=0)) + 1, -1)
        row_of[ids] = np.fromiter(met.values(), int, len(met))
        rows = row_of[opponents]
        cells, sums = self._cells.take(rows[rows >= 0]), np.zeros((len(opponents), 2, len(FIELDS)))
        sums[rows >= 0] = cells["recent"] * self._kept(cells)[:, None, None]
        sums[opponents < player] = sums[opponents < player][:, ::-1, _OTHER_VIEW]
        return sums

    def _sums(self, cells: np.ndarray, recent: bool, side: int | None = None) -> np.ndarray:
        by_side = cells["recent" if recent else "total"]
        sums = by_side[:, 0] + by_side[:, 1] if side is None else by_side[:, side]
        return sums * self._kept(cells)[:, None] if recent else sums

    def _kept(self, cells: np.ndarray) -> np.ndarray:
        """[cells]: what decay has left of each since it was written."""
        ages = np.zeros(max(cells["second"].max(initial=0), max(self.ages, default=0)) + 1)
        ages[list(self.ages)] = list(self.ages.values())
        return np.exp(cells["age"] - ages[cells["first"]] - ages[cells["second"]])

    @cached_property
    def _rows(self) -> dict[int, dict[int, int]]:
        rows: dict[int, dict[int, int]] = defaultdict(dict)
        pairs = zip(self.cells["first"].tolist(), self.cells["second"].tolist(), strict=True)
        for row, (first, second) in enumerate(pairs):
            rows[first][second] = rows[second][first] = row
        return rows

    def _row(self, first: int, second: int) -> int:
        if second not in self._rows[first]:
            if self._count == len(self._cells):
                self._cells = np.concatenate([self._cells, np.zeros(self._count + 16, CELL)])
            self._cells["first"][self._count], self._cells["second"][self._count] = first, second
            self._rows[first][second] = self._rows[second][first] = self._count
            self._count += 1
        return self._rows[first][second]
