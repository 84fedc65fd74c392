import pytest

from leaguectl.config.layers import resolve
from leaguectl.training.time_limit import adapt_to_time_limit
from tests.scripted import Script


@pytest.mark.parametrize(
    ("moves", "truncate", "gamma"), [(25, True, 0.92), (25, False, 0.997), (900, True, 0.997)]
)
def test_only_a_short_time_limit_lowers_the_discount(moves, truncate, gamma):
    game = Script([("ab", (0, 0))] * moves, truncate)
    assert adapt_to_time_limit(game, resolve([{"game": "toy"}])).gamma == gamma


def test_what_the_user_set_stays():
    settings = resolve([{"game": "toy", "learner": {"gamma": 0.997}}])
    learner = adapt_to_time_limit(Script([("ab", (0, 0))] * 25, truncate=True), settings)
    assert (learner.gamma, learner.entropy) == (0.997, (0.05, 0.01))
