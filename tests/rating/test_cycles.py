import numpy as np
import pytest

from leaguectl.rating.counts import PairCounts
from leaguectl.rating.cycles import Cycles, cyclic_share, nash_average
from leaguectl.rating.fit import fit_ratings
from tests.rating.simulated import ladder, league, lopsided, play


def analyse(function, counts):
    fit = fit_ratings(counts)
    return function(counts, fit.mu, fit.scale)


def sweeps(players, first, second, games):
    return PairCounts.of(players, first, second, *np.outer([games, 0, 0], np.ones(len(first))))


def test_rock_paper_scissors_is_all_cycle():
    cycles = analyse(cyclic_share, sweeps(3, [0, 1, 2], [1, 2, 0], 20))
    assert cycles.share == pytest.approx(1)
    assert cycles.misleading


def test_three_single_games_prove_no_cycle():
    assert analyse(cyclic_share, sweeps(3, [0, 1, 2], [1, 2, 0], 1)).share == 0


def test_ladders_and_noise_show_no_cycle():
    rng = np.random.default_rng(0)
    leagues = [
        sweeps(12, *np.triu_indices(12, 1), 100),
        league(rng, np.zeros(20), *np.triu_indices(20, 1), 4),
        ladder(rng, 100)[1],
        lopsided(rng, 100)[1],
    ]
    assert max(analyse(cyclic_share, counts).share for counts in leagues) < 0.01


@pytest.mark.parametrize("games", [10, 10_000])
def test_equal_parts_of_ladder_and_cycle_give_a_half_at_any_noise(games):
    first, second = np.triu_indices(60, 1)
    angle = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    skill = np.cos(2 * angle) * np.sqrt(2)
    lead = skill[first] - skill[second] + 2 * np.sin(angle[first] - angle[second])
    counts = PairCounts.of(60, first, second, *play(np.random.default_rng(0), lead, games))
    assert analyse(cyclic_share, counts).share == pytest.approx(0.5, abs=0.06)


def test_unplayed_cells_come_from_the_ladder_and_are_counted():
    nash = analyse(nash_average, sweeps(5, [0, 1, 2, 0], [1, 2, 0, 3], 50))
    assert nash.weight == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0, 0])
    assert nash.margin == pytest.approx([0, 0, 0, -0.99, np.nan], abs=0.02, nan_ok=True)
    assert (nash.played, nash.filled) == (4, 2)


def test_a_league_without_games():
    assert analyse(nash_average, sweeps(2, [], [], 0)).weight.tolist() == [0, 0]
    assert analyse(cyclic_share, sweeps(2, [], [], 0)) == Cycles(0, 0)
