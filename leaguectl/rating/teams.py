"""Ratings from games of teams, or of three or more players, by the `trueskill` package."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.rating.counts import PairCounts
from leaguectl.rating.fit import elo
from leaguectl.rating.online import Scale
from leaguectl.rating.standings import Standings, as_online, rate_results

_PAIRS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Placings:
    """A row for each player of each game. Arrays are [rows], and a game's rows are together."""

    starts: np.ndarray
    """Each game's first row, and then the number of rows, [games + 1]."""
    player: np.ndarray
    team: np.ndarray
    place: np.ndarray
    """Lower is better. Equal places are a tie."""

    def head_to_head(self, players: int) -> PairCounts:
        """How often each player finished ahead of, level with and behind each opponent."""
        counts = PairCounts.of(players, [], [], [], [], [])
        for a, b in self._opponents():
            lead = self.place[b] - self.place[a]
            old = [counts.first, counts.second, counts.wins, counts.draws, counts.losses]
            new = [self.player[a], self.player[b], lead > 0, lead == 0, lead < 0]
            counts = PairCounts.of(players, *map(np.concatenate, zip(old, new, strict=True)))
        return counts

    def _opponents(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows of every two opponents in one game, in batches."""
        sizes = np.diff(self.starts)
        for size in np.unique(sizes):
            starts, (i, j) = self.starts[:-1][sizes == size], np.triu_indices(size, 1)
            for batch in np.array_split(starts, 1 + len(starts) * len(i) // _PAIRS_AT_ONCE):
                a, b = batch[:, None] + i, batch[:, None] + j
                opposed = self.team[a] != self.team[b]
                yield a[opposed], b[opposed]


def rate_placings(
    names: Sequence[str], placings: Placings, head_to_head: PairCounts, candidates: int
) -> Standings:
    """TrueSkill with its usual settings, game by game. The mixture and cycles are of the pairs."""
    mu, sigma = _update_in_order(names, placings)
    scale, games = Scale(), np.bincount(placings.player, minlength=len(names)).tolist()
    points = elo(np.array(mu) - np.mean(mu), scale).tolist()
    of_pairs = rate_results(names, head_to_head, candidates)
    rows = {row.name: row for row in of_pairs.players}
    players = [
        replace(rows[name], mu=m, sigma=s, exposure=m - 3 * s, games=n, beats_uniform=None, elo=e)
        for name, m, s, n, e in zip(names, mu, sigma, games, points, strict=True)
    ]
    return as_online(of_pairs, players, scale)


def _update_in_order(names: Sequence[str], placings: Placings) -> tuple[list[float], list[float]]:
    import trueskill

    model = trueskill.TrueSkill()
    ratings = [model.create_rating()] * len(names)
    player, team, place = placings.player.tolist(), placings.team.tolist(), placings.place.tolist()
    for start, end in pairwise(placings.starts.tolist()):
        teams: dict[int, dict[int, trueskill.Rating]] = {}
        places = {team[row]: place[row] for row in range(start, end)}
        for row in range(start, end):
            teams.setdefault(team[row], {})[player[row]] = ratings[player[row]]
        try:
            updated = model.rate(list(teams.values()), list(places.values()))
        except (FloatingPointError, ZeroDivisionError):
            raise UsageError(
                f"TrueSkill cannot rate a game of {names[player[start]]!r} and {end - start - 1:,} "
                "others, since its teams are too far apart in size or skill. Leave that game out."
            ) from None
        for members in updated:
            for member, rating in members.items():
                ratings[member] = rating
    return [rating.mu for rating in ratings], [rating.sigma for rating in ratings]
