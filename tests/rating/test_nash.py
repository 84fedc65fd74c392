import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog

from leaguectl.rating.nash import nash_mixture

RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
# Small whole numbers make ties, and so many equilibria, common.
games = (
    st.integers(1, 8)
    .flatmap(lambda n: arrays(int, (n, n), elements=st.integers(-2, 2), fill=st.nothing()))
    .map(lambda upper: np.triu(upper, 1) - np.triu(upper, 1).T)
)


def test_known_equilibria():
    assert nash_mixture(RPS) == pytest.approx([1 / 3] * 3)
    assert nash_mixture([[0, -1, 2], [1, 0, -3], [-2, 3, 0]]) == pytest.approx(
        [1 / 2, 1 / 3, 1 / 6]
    )
    assert nash_mixture(np.zeros((4, 4))).tolist() == [0.25] * 4
    assert nash_mixture(np.subtract.outer(range(100), range(100))).tolist() == [0] * 99 + [1]


def test_entropy_stops_where_an_outsider_would_start_to_win():
    assert nash_mixture([[0, 0, 1], [0, 0, 5], [-1, -5, 0]]) == pytest.approx([0.5, 0.5, 0])
    assert nash_mixture([[0, 0, 1], [0, 0, -3], [-1, 3, 0]]) == pytest.approx([0.75, 0.25, 0])


@settings(max_examples=100)
@given(games)
def test_no_equilibrium_has_more_entropy(payoff):
    payoff = payoff[np.ix_(*[np.unique(payoff, axis=0, return_index=True)[1]] * 2)]
    p, n = nash_mixture(payoff), len(payoff)
    assert p.sum() == pytest.approx(1)
    assert (payoff @ p).max() < 1e-8
    cost = np.log(np.maximum(p, 1e-300))
    steepest = linprog(cost, payoff, np.zeros(n), np.ones((1, n)), [1])
    assert steepest.fun == pytest.approx(cost @ p, abs=1e-4)


@given(games, st.data())
def test_copying_a_player_changes_nobodys_skill(payoff, data):
    n = len(payoff)
    players = [*range(n), data.draw(st.integers(0, n - 1))]
    larger = payoff[np.ix_(players, players)]
    skill = payoff @ nash_mixture(payoff)
    assert larger @ nash_mixture(larger) == pytest.approx(skill[players], abs=1e-9)


def test_a_large_random_game_needs_about_half_its_players():
    noise = np.random.default_rng(0).normal(size=(200, 200))
    p = nash_mixture((noise - noise.T) * 1e-6)
    assert ((noise - noise.T) @ p).max() < 1e-6
    assert 80 < np.count_nonzero(p) < 120


@pytest.mark.parametrize("payoff", [np.zeros((2, 3)), np.zeros((0, 0)), np.full((2, 2), np.nan)])
def test_bad_payoffs_are_refused(payoff):
    with pytest.raises(ValueError, match="payoff must be"):
        nash_mixture(payoff)


@pytest.mark.parametrize("noise", [1e-14, 1e-9, 1e-7, 1e-4])
def test_near_copies_still_give_an_equilibrium(noise):
    rng = np.random.default_rng(0)
    kind, error = rng.integers(3, size=50), rng.normal(0, noise, (50, 50))
    payoff = RPS[np.ix_(kind, kind)] + error - error.T
    p = nash_mixture(payoff)
    assert (payoff @ p).max() < 1e-6
    assert np.bincount(kind, p) == pytest.approx([1 / 3] * 3, abs=1e-3)
