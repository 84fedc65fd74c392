import math

import pytest
import trueskill
from hypothesis import given, settings
from hypothesis import strategies as st

from leaguectl.rating.online import Rating, Scale, rate_game

ratings = st.builds(Rating, st.floats(-15, 15), st.floats(0.1, 10))
scales = st.builds(Scale, st.floats(4, 10), st.floats(0, 1), st.floats(0.01, 0.9))
outcomes = st.sampled_from([1, 0, -1])


@settings(max_examples=150)
@given(ratings, ratings, outcomes, scales)
def test_equals_the_trueskill_package(a, b, outcome, scale):
    env = trueskill.TrueSkill(
        beta=scale.beta, tau=scale.tau, draw_probability=scale.draw_probability, backend="scipy"
    )
    teams = [(env.create_rating(r.mu, r.sigma),) for r in (a, b)]
    expected = env.rate(teams, ranks=[-outcome, 0])
    for ours, (theirs,) in zip(rate_game(a, b, outcome, scale), expected, strict=True):
        assert (ours.mu, ours.sigma) == pytest.approx((theirs.mu, theirs.sigma), abs=1e-6)


@given(st.floats(-1e4, 1e4), outcomes, st.sampled_from([0, 1e-9, 1e-4, 0.1, 0.999]))
def test_any_upset_stays_finite(mu, outcome, draw_probability):
    a, b = rate_game(Rating(mu, 3), Rating(-48, 2), outcome, Scale(1, 0, draw_probability))
    assert math.isfinite(a.mu + b.mu)
    assert 0 < a.sigma <= 3
    assert (a.mu - mu) * outcome >= 0


def test_a_huge_upset_acts_like_a_draw_at_the_margin():
    scale = Scale(tau=0)
    winner, _ = rate_game(Rating(-323, 3), Rating(-48, 2), 1, scale)
    gain = 9 / (2 * scale.beta**2 + 13)
    assert winner.mu == pytest.approx(-323 + gain * (275 + scale.draw_margin), abs=0.05)


@pytest.mark.parametrize("outcome", [1, 0, -1])
def test_a_pin_never_moves(outcome):
    pin, player = rate_game(Rating(10, 0), Rating(0, 5), outcome, Scale())
    assert pin == Rating(10, 0)
    assert player.sigma < 5


def test_exposure_is_three_sigmas_down():
    assert Rating(0, 2).exposure == -6
