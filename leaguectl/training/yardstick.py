"""A new league's `fixed` player, where the game has none: the best yardstick that it can afford."""

from collections.abc import Iterator
from contextlib import suppress
from time import perf_counter

import numpy as np

from leaguectl.config.settings import Settings
from leaguectl.core.errors import LeagueError
from leaguectl.core.game import Game
from leaguectl.core.remarks import remark, remarks_to
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.adapters.openspiel import OpenSpielGame
from leaguectl.games.tree import Tree
from leaguectl.policies.yardsticks import load_yardstick
from leaguectl.policies.yardsticks.equilibrium import is_solvable
from leaguectl.rollout.episodes import EpisodeBatch

_LEAST_BUDGET, _SHARE = 30, 0.03
_GAMES = 40
_SIMULATIONS, _TRIAL_SIMULATIONS = (1000, 100, 20), 4
_SECONDS_AN_EDGE = 2e-4
"""What CFR+ takes in all, for each edge of a small tree."""


def with_yardstick(settings: Settings, game: Game, tree: Tree | None) -> Settings:
    """It needs a budget in time, since only that keeps a slow bot's games to a share of the run."""
    budget = settings.budget.time or 0
    if budget < _LEAST_BUDGET or settings.game.fixed or game.fixed_policy():
        return settings
    if (source := next(_affordable(settings, game, tree, _SHARE * budget), None)) is None:
        return settings
    remark("yardstick", f"The yardstick `fixed` is {source}. game.fixed can name another.")
    return settings.model_copy(update={"game": settings.game.model_copy(update={"fixed": source})})


def _affordable(settings: Settings, game: Game, tree: Tree | None, seconds: float) -> Iterator[str]:
    """The strongest first."""
    if tree and is_solvable(tree) and len(tree.graph.parents) * _SECONDS_AN_EDGE <= seconds:
        yield "equilibrium"
    if isinstance(game, OpenSpielGame) and game.kind.short_name == "gin_rummy":
        yield "openspiel:simple_gin_rummy"
    kind = "mcts" if game.perfect_information else "ismcts"
    moves = _GAMES * (settings.learner.moves or 1) * (len(game.seats) - 1)
    with suppress(LeagueError):
        trial = _move_seconds(settings, game, f"{kind}:{_TRIAL_SIMULATIONS}")
        for count in _SIMULATIONS:
            if moves * trial * count / _TRIAL_SIMULATIONS <= seconds:
                yield f"{kind}:{count}"


def _move_seconds(settings: Settings, game: Game, source: str) -> float:
    """The time of an episode's second move, since the first may load or examine something."""
    with remarks_to(lambda _: None):
        players, seeds = {source: load_yardstick(source, game)}, np.zeros(1, np.int64)
        owners = np.zeros((len(game.seats), 1), int)
        batch = EpisodeBatch(game, settings.game, players, owners, seeds, (), Stopwatch())
        batch.start()
        start = perf_counter()
        batch.move(rng := np.random.default_rng(0))
        if batch.live.any():
            start = perf_counter()
            batch.move(rng)
    return perf_counter() - start
