import numpy as np

from leaguectl.rating.counts import PairCounts, connected_groups
from leaguectl.rating.fit import fit_ratings
from leaguectl.rating.pairing import informative_pairs
from tests.rating.simulated import ladder, league


def even(players, first, second, games):
    return fit_ratings(PairCounts.of(players, first, second, games, np.zeros_like(games), games))


def test_strangers_are_linked_first():
    pairs = informative_pairs(even(6, [0, 2], [1, 3], [5, 5]), count=3, games=20)
    first, second = np.transpose([*pairs, (0, 1), (2, 3)])
    assert not connected_groups(6, first, second).any()


def test_a_chain_is_closed_at_its_ends():
    (pair,) = informative_pairs(even(4, [0, 1, 2], [1, 2, 3], [9, 9, 9]), count=1, games=20)
    assert set(pair) == {0, 3}


def test_pairs_are_distinct_and_eligible():
    fit = even(4, [0], [1], [5])
    pairs = informative_pairs(fit, 99, 20, eligible=np.array([True, False, True, True]))
    assert sorted(map(sorted, pairs)) == [[0, 2], [0, 3], [2, 3]]
    assert informative_pairs(fit, 99, 20, eligible=np.arange(4) == 0) == []


def test_chosen_pairs_teach_more_than_random_ones():
    rng = np.random.default_rng(0)
    truth, counts = ladder(rng, 50)

    def sigma_after(first, second):
        both = counts, league(rng, truth, first, second, 50)
        fields = "first", "second", "wins", "draws", "losses"
        merged = PairCounts.of(50, *(np.hstack([getattr(c, f) for c in both]) for f in fields))
        return fit_ratings(merged, {0: 0}).sigma.mean()

    chosen = np.transpose(informative_pairs(fit_ratings(counts, {0: 0}), 40, 50))
    assert sigma_after(*chosen) < 0.8 * sigma_after(*rng.integers(50, size=(2, 40)))
