import numpy as np
import pytest
from scipy import stats

from leaguectl.rating.intervals import effective_games, mean_interval, score_interval, verdict


def test_score_intervals_at_the_extremes():
    assert score_interval(50, 0, 50) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert score_interval(100, 0, 0) == pytest.approx((0.9556, 1), abs=1e-4)
    assert score_interval(0, 100, 0) == pytest.approx((0.4815, 0.5185), abs=1e-4)
    assert score_interval(0, 0, 0) == pytest.approx((0, 1))


@pytest.mark.parametrize("chances", [(0.5, 0, 0.5), (0.97, 0.01, 0.02), (0.04, 0.95, 0.01)])
@pytest.mark.parametrize("games", [20, 200])
def test_score_intervals_cover(chances, games):
    results = np.random.default_rng(0).multinomial(games, chances, 2000)
    low, high = np.transpose([score_interval(*result) for result in results])
    truth = chances[0] + chances[1] / 2
    assert np.mean((low <= truth) & (truth <= high)) > 0.93


def test_the_mean_interval_is_students():
    values = [3, -2, -2, 1, 1, 3]
    assert mean_interval(values) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert mean_interval([1] * 50) is mean_interval([]) is mean_interval(values, 1) is None


def test_two_replayed_episodes_decide_nothing():
    count = effective_games([50, 50], [1, 1])
    assert score_interval(100, 0, 0, count) == score_interval(2, 0, 0)
    assert verdict(score_interval(100, 0, 0, count), 0.5) == "not yet decidable"
    assert mean_interval([3, 1] * 50, count) == pytest.approx((-10.706, 14.706), abs=1e-3)


def test_a_matrix_game_counts_every_game():
    assert effective_games([500, 500], [4, 4]) == 1000


def test_verdicts():
    assert verdict((0.51, 0.6), 0.5) == "better"
    assert verdict((-2, -0.1), 0) == "worse"
    assert verdict((0.5, 0.6), 0.5) == verdict(None, 0) == "not yet decidable"
