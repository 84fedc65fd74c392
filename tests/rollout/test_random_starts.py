"""Episodes of self-play that begin with random moves, so that a learner meets odd positions."""

import numpy as np

from leaguectl.config.settings import GameSettings, LearnerSettings
from leaguectl.core.records import Job, Match
from leaguectl.games.loading import make_game
from leaguectl.games.uniform import Uniform
from leaguectl.learning.algorithm import make_actor
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Rollout
from tests.scripted import new_model


def first_positions(opponent):
    """The stones on the board at each seat's first recorded move, and the steps beyond the rows."""
    game = make_game(rules := GameSettings(name="connect_four"))
    actor = make_actor(NeuralPolicy(new_model(game)), LearnerSettings())
    job = Job(0, "me", (Match(opponent, 400),), seed=0, random_start=4)
    rollout = Rollout(game, rules, job, {"me": actor, "uniform": Uniform(game.seats)})
    ((moves,),) = (unroll.values() for unroll in rollout)
    firsts = np.setdiff1d(np.arange(len(moves)), moves.next_row)
    return moves.inputs[firsts, :84].sum(axis=1), rollout.outcomes.steps - len(moves)


def test_random_moves_are_neither_learned_from_nor_counted():
    stones, uncounted = first_positions("me")
    shares = np.bincount(stones) / len(stones)
    np.testing.assert_allclose(shares, [0.1, 0.2, 0.2, 0.2, 0.2, 0.1], atol=0.04)
    assert uncounted == 0


def test_games_that_go_into_the_payoff_start_from_the_beginning():
    assert set(first_positions("uniform")[0].tolist()) == {0, 1}
