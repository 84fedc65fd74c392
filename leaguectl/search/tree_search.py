"""The search itself: select, expand, evaluate and back up, in every episode's tree at once."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import compress
from numbers import Integral
from typing import NamedTuple

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import first_values, mask_size
from leaguectl.search.forest import Forest, Options, Rule
from leaguectl.search.lookahead import Lookahead, copy_of, margins, some_rows
from leaguectl.search.suitability import Stakes, examine

MAX_SIMULATIONS = 100_000
_MAX_EDGES = 2**22


def check_simulations(simulations: int) -> int:
    if not (isinstance(simulations, Integral) and 1 <= simulations <= MAX_SIMULATIONS):
        raise UsageError(
            f"A search takes from 1 to {MAX_SIMULATIONS:,} simulations, not {simulations!r}."
        )
    return simulations


class SearchResult(NamedTuple):
    """What a search found, with a row for each episode."""

    actions: np.ndarray
    action_weights: np.ndarray
    """[rows, actions]: each action's share of the simulations."""
    value: np.ndarray
    """The mean margin of the side to move, over the simulations."""


class TreeSearch(Planner):
    """Each simulation plays from the root in a fresh copy, and so meets fresh chance.

    A value is a side's margin from the root to the end of the game. Whoever is to move at a node
    seeks the most for its own side, so turns need not alternate.
    """

    def __init__(self, simulations: int) -> None:
        self.simulations = check_simulations(simulations)

    @abstractmethod
    def score(self, options: Options, stakes: Stakes) -> np.ndarray:
        """The rule by which a simulation chooses its way down."""

    @abstractmethod
    def evaluate(
        self, leaves: Turn, side: int, ahead: Lookahead, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The priors and values of new nodes. Rows that it does not stop are played out at random.

        `totals` is by row of `ahead`: what all sides together are expected to earn.
        """

    def plan(self, game: Game, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        assert turn.episodes is not None
        stakes = examine(game, int(turn.episodes[0]))
        roots = copy_of(game, turn.episodes, rng.integers(2**31, size=len(turn.episodes)))
        return self.search(roots, turn, stakes, rng).actions

    def search(
        self, roots: Game, turn: Turn, stakes: Stakes, rng: np.random.Generator
    ) -> SearchResult:
        """Searches each episode of `roots`, as many at a time as fit in memory."""
        widths = np.asarray(turn.masks).sum(axis=1)
        count = min(len(widths), 1 + widths.sum() * self.simulations // _MAX_EDGES)
        groups = np.array_split(np.arange(len(widths)), count)
        results = [self._search(roots, each, stakes, rng) for each in groups]
        return SearchResult(*map(np.concatenate, zip(*results, strict=True)))

    def _search(
        self, game: Game, episodes: np.ndarray, stakes: Stakes, rng: np.random.Generator
    ) -> SearchResult:
        forest, totals = Forest(), np.zeros(len(episodes))
        if not stakes.is_zero_sum:
            totals = Lookahead(game, episodes, rng).play_out().sum(axis=1)

        def expand(leaves: Turn, ahead: Lookahead) -> np.ndarray:
            side = game.seats[leaves.seat].side
            priors, values = self.evaluate(leaves, side, ahead, totals)
            return forest.add(side, np.asarray(leaves.masks), priors, values)

        start = Lookahead(game, episodes, rng)
        turn = start.turns()[0]
        roots, rule = expand(turn, start), partial(self.score, stakes=stakes)
        for _ in range(self.simulations):
            _simulate(forest, roots, Lookahead(game, episodes, rng), rule, expand)
        columns = forest.select(roots, partial(lower_bound, stakes=stakes))[1]
        space = game.seats[turn.seat].action_space
        return SearchResult(columns + first_values(space), *forest.summary(roots, mask_size(space)))


def _simulate(
    forest: Forest,
    roots: np.ndarray,
    ahead: Lookahead,
    rule: Rule,
    expand: Callable[[Turn, Lookahead], np.ndarray],
) -> None:
    """Goes down each tree until the game ends or a new position comes, which joins the tree."""
    nodes, path = roots.copy(), []
    while len(rows := np.flatnonzero(nodes >= 0)):
        came_by = np.full(len(roots), -1)
        came_by[rows], actions = forest.select(nodes[rows], rule)
        path.append((rows, came_by[rows]))
        ahead.step(rows, actions)
        nodes[:] = -1
        for everyone in ahead.turns():
            turn = some_rows(everyone, came_by[everyone.episodes] >= 0)
            edges = came_by[turn.episodes].tolist()
            keys = list(zip(edges, ahead.fingerprints(turn), strict=True))
            nodes[turn.episodes] = [forest.children.get(key, -1) for key in keys]
            if (is_new := nodes[turn.episodes] < 0).any():
                added = expand(some_rows(turn, is_new), ahead).tolist()
                forest.children.update(zip(compress(keys, is_new), added, strict=True))
    values = margins(ahead.play_out())
    for rows, edges in path:
        forest.back_up(edges, values[rows])


def lower_bound(options: Options, stakes: Stakes) -> np.ndarray:
    """The move to play has the best mean less its error. Visits alone lag behind a late find."""
    visits = np.maximum(options.visits, 1)
    bounds = options.totals / visits - stakes.size / np.sqrt(visits)
    return np.where(options.visits > 0, bounds, -np.inf)
