import numpy as np

from leaguectl.core.game import Game, GameWrapper
from leaguectl.games.wrappers.staggered import OneEach
from tests.games.random_episodes import load


def test_the_base_forwards_every_optional_method_of_a_game():
    methods = {name for name, value in vars(Game).items() if callable(value)}
    left_to_subclasses = methods - Game.__abstractmethods__ - set(vars(GameWrapper))
    assert left_to_subclasses == {"restart", "state", "copy", "redraw", "afterstates"}


def test_a_call_about_an_episode_reaches_the_instance_that_plays_it():
    game, seeds = load("leduc_poker"), np.arange(8)
    wrapped = OneEach(load("leduc_poker"), lambda: load("leduc_poker"))
    game.reset(seeds)
    wrapped.reset(seeds)
    assert [wrapped.render(e, 0) for e in seeds] == [game.render(e, 0) for e in seeds]
