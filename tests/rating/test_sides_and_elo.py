import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaguectl.rating.counts import PairCounts
from leaguectl.rating.elo import fit_elo, typical_lead
from leaguectl.rating.fit import elo, fit_ratings
from leaguectl.rating.intervals import Z95
from leaguectl.rating.sides import is_identifiable, side_evidence
from leaguectl.rating.standings import rate_results
from tests.rating.simulated import lopsided, play


def sided(players, *rows):
    return PairCounts.of(players, *np.transpose(rows), side=np.ones(len(rows)))


def season(rng, advantage, players=12):
    """The stronger player is at home four times as often as the weaker."""
    truth = np.sort(rng.normal(0, 3, players))
    home, away = np.nonzero(~np.eye(players, dtype=bool))
    results = play(rng, truth[home] - truth[away] + advantage, np.where(home > away, 16, 4), 0.3)
    return truth - truth.mean(), PairCounts.of(players, home, away, *results, np.ones(len(home)))


def points(counts):
    fit = fit_ratings(counts)
    return fit_elo(counts, fit.mu, fit.scale, fit.advantage.mu)


def test_intervals_cover_the_advantage_and_the_skills():
    rng, advantages, skills = np.random.default_rng(0), [], []
    for _ in range(150):
        truth, counts = season(rng, 2.0)
        fit = fit_ratings(counts)
        advantages.append(abs(fit.advantage.mu - 2) <= Z95 * fit.advantage.sigma)
        skills.append(abs(fit.mu - truth) <= Z95 * fit.sigma)
    assert 0.91 <= np.mean(advantages) <= 0.99 and 0.93 <= np.mean(skills) <= 0.97


def test_evidence_of_an_advantage_is_in_standard_errors():
    rng = np.random.default_rng(0)
    scores = [side_evidence(season(rng, 0.0)[1]) for _ in range(400)]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.12)
    assert side_evidence(season(rng, 2.0)[1]) > 3


def test_only_some_schedules_tell_an_advantage_from_skill():
    assert not is_identifiable(sided(3, (0, 1, 6e9, 0, 4e9), (1, 2, 5, 1, 2)))
    assert is_identifiable(sided(2, (0, 1, 1, 0, 0), (1, 0, 1, 0, 0)))
    assert is_identifiable(sided(3, (0, 1, 1, 0, 0), (1, 2, 1, 0, 0), (2, 0, 1, 0, 0)))


def test_home_wins_all_round_are_no_cycle():
    rows = [
        row
        for a in range(3)
        for row in [(a, (a + 1) % 3, 720, 0, 180), ((a + 1) % 3, a, 80, 0, 20)]
    ]
    standings = rate_results("abc", sided(3, *rows))
    assert standings.cycles.share == 0
    assert standings.advantage.score == pytest.approx(0.8, abs=0.002)


def test_a_first_mover_that_always_wins_leaves_the_players_equal():
    standings = rate_results("ab", sided(2, (0, 1, 50, 0, 0), (1, 0, 50, 0, 0)))
    assert [p.elo for p in standings.players] == pytest.approx([0, 0], abs=0.01)
    assert standings.advantage.score > 0.97 and math.isfinite(standings.advantage.elo)


@given(st.integers(1, 500), st.integers(0, 5000), st.integers(1, 500))
def test_a_match_has_the_elo_of_its_score(wins, draws, losses):
    a, b = points(PairCounts.of(2, [0], [1], [wins], [draws], [losses]))
    assert a - b == pytest.approx(
        400 * math.log10((wins + draws / 2) / (losses + draws / 2)), abs=0.01
    )


def test_so_has_a_match_with_turns_on_a_strong_side():
    a, b = points(sided(2, (0, 1, 300, 195, 5), (1, 0, 220, 275, 5)))
    assert a - b == pytest.approx(400 * math.log10(540 / 460), abs=0.01)


def test_a_lopsided_pair_does_not_stretch_a_drawish_one():
    a, b, c = points(PairCounts.of(3, [0, 0], [1, 2], [90, 900], [900, 100], [10, 0]))
    assert (a - b, a - c) == pytest.approx((27.85, 511.5), abs=0.05)


def test_each_expected_score_is_the_real_one():
    _, counts = lopsided(np.random.default_rng(0), 30)
    rating = points(counts)
    expected = counts.games / (1 + 10 ** ((rating[counts.second] - rating[counts.first]) / 400))
    surplus = counts.wins + counts.draws / 2 - expected
    totals = np.bincount(counts.first, surplus, 30) - np.bincount(counts.second, surplus, 30)
    assert totals == pytest.approx(np.zeros(30), abs=1e-3)


@given(
    st.lists(st.tuples(st.permutations(range(6)), st.integers(0, 2), st.integers(0, 9)), min_size=1)
)
def test_elo_is_finite_whatever_happened(games):
    rows = [(a, b, *np.eye(3)[outcome] * 10**power) for (a, b, *_), outcome, power in games]
    assert np.abs(points(sided(6, *rows))).max() < 50_000


def test_counts_of_very_different_sizes_do_not_upset_elo():
    rows = [
        (0, 1, 1e6, 0, 0),
        (2, 3, 0, 0, 1),
        (0, 2, 1e12, 0, 0),
        (3, 1, 0, 2, 1e6),
        (4, 1, 0, 1e12, 0),
    ]
    rating = points(PairCounts.of(5, *np.transpose(rows)))
    assert np.abs(rating).max() < 10_000 and rating[4] == pytest.approx(rating[1], abs=0.1)


def test_the_rate_of_a_league_suits_its_drawish_games():
    counts = PairCounts.of(2, [1], [0], [90], [900], [10])
    fit = fit_ratings(counts, {0: 0})
    lead = typical_lead(counts, fit.mu, fit.scale)
    assert elo(fit.mu, fit.scale, lead) == pytest.approx([0, 27.85], abs=0.5)
