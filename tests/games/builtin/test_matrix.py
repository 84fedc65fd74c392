import numpy as np
import pytest

from leaguectl.core.errors import UsageError
from leaguectl.core.policy import Turn
from leaguectl.games.builtin.equilibrium import equilibrium
from tests.games.playing import built_in, look


def play(game, rows, columns):
    game.reset(np.arange(len(rows)))
    assert game.acting().all()
    step = game.step([np.array(rows), np.array(columns)])
    assert step.terminated.all()
    return step.rewards.tolist()


@pytest.mark.parametrize(
    ("name", "rewards"),
    [
        ("zero_sum", [[3, -3], [-2, 2], [-2, 2], [1, -1]]),
        ("prisoners_dilemma", [[-1, -1], [-20, 0], [0, -20], [-10, -10]]),
        ("rock_paper_scissors", [[0, 0], [-1, 1], [1, -1], [0, 0]]),
    ],
)
def test_payoffs(name, rewards):
    assert play(built_in(name), [0, 0, 1, 1], [0, 1, 0, 1]) == rewards


def test_a_matrix_need_not_be_square_or_zero_sum():
    game = built_in("matrix", matrix=[[1, 2, 3], [4, 5, 6]], column_matrix=[[0, 0, 7], [8, 0, 0]])
    assert play(game, [0, 1], [2, 0]) == [[3, 7], [4, 8]]
    assert [look(game, seat)[1].tolist() for seat in (0, 1)] == [[True] * 2, [True] * 3]
    np.testing.assert_array_equal(look(game, 1)[0], np.float32([1]), strict=True)
    *_, own_row, told = game.render(0, 1).splitlines()
    assert " ".join(own_row.split()) == "column 2 7, 3 0, 6"
    assert told == "You chose column 2, they chose row 0"


@pytest.mark.parametrize(
    ("name", "strategy"),
    [
        ("zero_sum", [3 / 8, 5 / 8]),
        ("prisoners_dilemma", [0, 1]),
        ("rock_paper_scissors", [1 / 3] * 3),
    ],
)
def test_the_fixed_policy_is_the_equilibrium(name, strategy):
    game = built_in(name)
    for seat in (0, 1):
        turn = Turn(seat, *game.observe(seat, np.arange(2)))
        np.testing.assert_allclose(game.fixed_policy().probabilities(turn), [strategy] * 2)


@pytest.mark.parametrize("levels", [1, 2, 3, 1000], ids="{} distinct payoffs".format)
@pytest.mark.parametrize("zero_sum", [True, False])
def test_no_seat_gains_by_leaving_the_equilibrium(levels, zero_sum):
    rng = np.random.default_rng(levels)
    for shape in [*rng.integers(1, 9, (40, 2)), (40, 50)]:
        row = rng.integers(levels, size=shape).astype(float)
        column = -row if zero_sum else rng.integers(levels, size=shape).astype(float)
        x, y = equilibrium(row, column)
        assert min(*x, *y) >= 0 and (x.sum(), y.sum()) == pytest.approx((1, 1))
        assert (row @ y).max() == pytest.approx(x @ row @ y, abs=1e-7)
        assert (x @ column).max() == pytest.approx(x @ column @ y, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("matrix", {}, "needs the row player's payoffs"),
        ("matrix", {"matrix": []}, "game.matrix is empty"),
        ("matrix", {"matrix": [[]]}, "game.matrix is empty"),
        ("matrix", {"matrix": [[1, 2], [3]]}, "rows of 1 and 2 numbers"),
        ("matrix", {"matrix": [[1e39]]}, "beyond the range of float32"),
        ("matrix", {"matrix": [[1, 2]], "column_matrix": [[1], [2]]}, "is 1 x 2 and .* is 2 x 1"),
        ("zero_sum", {"matrix": [[1]]}, "choose the game 'matrix'"),
        ("kuhn_poker", {"args": {"players": 3}}, "takes no game.args"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(UsageError, match=message):
        built_in(name, **settings)
