import math

import numpy as np
import pytest

from leaguectl.rating import fit as fit_module
from leaguectl.rating.counts import PairCounts, connected_groups
from leaguectl.rating.fit import chance_of_beating, elo, fit_ratings, place
from leaguectl.rating.online import Rating, Scale
from leaguectl.rating.probit import likelihood
from tests.rating.simulated import covered, ladder, league, learner_covered, lopsided


def table(players, *rows):
    return PairCounts.of(players, *np.reshape(rows, (-1, 5)).T)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_rows_are_merged_from_either_side():
    counts = table(3, (2, 0, 5, 1, 0), (0, 2, 1, 0.5, 2), (1, 1, 9, 9, 9), (0, 1, 0, 0, 0))
    assert (counts.first.tolist(), counts.second.tolist()) == ([0], [2])
    assert (counts.wins[0], counts.draws[0], counts.losses[0]) == (1, 1.5, 7)
    assert counts.games_by_player.tolist() == [9.5, 0, 9.5]


@pytest.mark.parametrize("row", [(0, 2, 1, 0, 0), (0, 1, -1, 0, 0), (0, 1, math.nan, 0, 0)])
def test_impossible_rows_are_refused(row):
    with pytest.raises(ValueError, match="must be"):
        table(2, row)


def test_a_shuffled_chain_is_one_group_until_it_is_cut(rng):
    order = rng.permutation(500)
    links = np.delete(np.arange(499), 199)
    group = connected_groups(500, order[links], order[links + 1])[order]
    assert np.flatnonzero(np.diff(group)).tolist() == [199]


@pytest.mark.parametrize("gap", [-40, -1, 0, 0.3, 6])
def test_derivatives_equal_finite_differences(gap):
    def at(gap_step, margin_step):
        return likelihood(np.array([gap + gap_step]), 0.4 + margin_step, *np.c_[[3.0, 2, 1]])

    def slope(field, *step):
        ahead, behind = at(*np.multiply(step, 1e-4)), at(*np.multiply(step, -1e-4))
        return pytest.approx((getattr(ahead, field) - getattr(behind, field)) / 2e-4, abs=1e-4)

    here = at(0, 0)
    assert here.gap_slope[0] == slope("value", 1, 0)
    assert here.margin_slope == slope("value", 0, 1)
    assert -here.gap_curvature == slope("gap_slope", 1, 0)
    assert -here.cross_curvature == slope("gap_slope", 0, 1)
    assert -here.margin_curvature == slope("margin_slope", 0, 1)


def test_many_games_recover_skills_and_draw_rate(rng):
    truth = np.array([3.0, 5, -4, 10, 12])
    fit = fit_ratings(league(rng, truth, *np.triu_indices(5, 1), 10**6, 0.3), {0: 3, 3: 10})
    assert fit.mu == pytest.approx(truth, abs=0.03)
    assert (fit.rating(0), fit.rating(3)) == (Rating(3, 0), Rating(10, 0))
    assert fit.scale.draw_probability == pytest.approx(0.3, abs=0.002)


def test_an_even_match_has_the_binomial_sigma():
    fit = fit_ratings(table(2, (0, 1, 5000, 0, 5000)))
    gap_sigma = math.sqrt(2) * 25 / 6 * math.sqrt(math.pi / 2 / 10_000)
    assert fit.mu == pytest.approx([0, 0], abs=1e-9)
    assert fit.sigma == pytest.approx([gap_sigma / 2] * 2, rel=1e-3)
    assert np.linalg.norm(fit.factor[0] - fit.factor[1]) == pytest.approx(gap_sigma, rel=1e-3)


def test_extreme_results_are_finite_and_ordered():
    results = [(0, 100, 0), (18, 1, 1), (100, 0, 0), (10**9, 0, 0)]
    ratings = [fit_ratings(table(2, (1, 0, *result)), {0: 0}).rating(1) for result in results]
    assert ratings[0].mu == 0 < ratings[1].mu < ratings[2].mu < ratings[3].mu < 50
    assert all(1 < rating.sigma < 10 for rating in ratings)


def test_order_and_numbering_change_nothing(rng):
    _, counts = lopsided(rng, 40)
    name, rows = rng.permutation(40), rng.permutation(len(counts.first))
    columns = name[counts.second], name[counts.first], counts.losses, counts.draws, counts.wins
    fit = fit_ratings(counts)
    other = fit_ratings(PairCounts.of(40, *(column[rows] for column in columns)))
    assert other.mu[name] == pytest.approx(fit.mu, abs=0.01)
    assert other.sigma[name] == pytest.approx(fit.sigma, abs=0.01)


def test_an_easy_schedule_does_not_flatter():
    rows = (1, 0, 900, 0, 100), (2, 3, 30, 0, 70), (3, 0, 99, 0, 1), (2, 1, 7, 0, 3)
    assert fit_ratings(table(4, *rows)).mu.argsort().tolist() == [0, 1, 2, 3]


def test_groups_that_never_met_are_reported_and_centred():
    fit = fit_ratings(table(5, (0, 1, 2, 0, 8), (2, 4, 9, 0, 1)), {0: 0}, unrated=Rating(25, 8))
    assert fit.group.tolist() == [0, 0, 1, 2, 1]
    assert fit.anchored.tolist() == [True, True, False, False, False]
    assert fit.mu[[2, 4]].mean() == pytest.approx(25)
    assert fit.rating(3) == Rating(25, 8)
    assert fit.group[1] != fit.group[2] and not fit.anchored[[1, 2]].all()


def test_a_league_without_games():
    fit = fit_ratings(table(2), {1: 10})
    assert [fit.rating(0), fit.rating(1)] == [Rating(0, 25 / 3), Rating(10, 0)]
    assert place(fit, [0], [5], [0], [5]) is None
    assert place(fit, [], [], [], []) is None
    assert place(fit, [0, 1], [9, 5], [0, 0], [0, 5]).mu == pytest.approx(10)


@pytest.mark.parametrize(
    ("leagues", "simulate"),
    [
        (50, lambda rng: lopsided(rng, 30)),
        (50, lambda rng: lopsided(rng, 30, draw_probability=0.6)),
        (80, lambda rng: ladder(rng, 60)),
    ],
    ids=["lopsided", "drawish", "ladder"],
)
def test_intervals_cover(rng, leagues, simulate):
    assert 0.92 <= np.mean([covered(*simulate(rng)) for _ in range(leagues)]) <= 0.98


def test_intervals_cover_a_learner_that_improves(rng):
    assert 0.92 <= np.mean([learner_covered(rng) for _ in range(150)]) <= 0.98


def test_a_learner_inherits_the_error_that_its_opponents_share():
    fit = fit_ratings(table(3, (0, 1, 5, 0, 5), (1, 2, 1e6, 0, 1e6)), {0: 0})
    rating = place(fit, [1, 2], [1e6, 1e6], [0, 0], [1e6, 1e6])
    assert (rating.mu, rating.sigma) == pytest.approx((0, fit.sigma[1]), abs=0.01)


@pytest.mark.parametrize("simulate", [lopsided, ladder])
def test_the_sparse_path_agrees_with_the_dense_one(rng, monkeypatch, simulate):
    _, counts = simulate(rng, 200)
    dense = fit_ratings(counts)
    monkeypatch.setattr(fit_module, "EXACT_PLAYERS", 0)
    sparse = fit_ratings(counts)
    assert dense.exact and not sparse.exact
    assert sparse.mu == pytest.approx(dense.mu, abs=0.01)
    assert np.abs(sparse.sigma / dense.sigma - 1).mean() < 0.15


def test_chance_and_elo_reproduce_a_known_score():
    fit = fit_ratings(table(2, (1, 0, 6e5, 3e5, 1e5)), {0: 0})
    assert chance_of_beating(fit.mu[1], fit.scale) == pytest.approx(0.6, abs=1e-4)
    assert elo(fit.mu, fit.scale) == pytest.approx([0, 190.85], abs=0.05)
    assert chance_of_beating(0, Scale()) == pytest.approx(0.45)
