import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from leaguectl.league.payoff import Payoff

PLAYERS = 4
player = st.integers(0, PLAYERS - 1)
episode = st.tuples(st.integers(0, 1), st.integers(-1, 1), st.integers(-5, 5), st.integers(-5, 5))
operation = st.one_of(
    st.tuples(
        st.just("record"), player, st.integers(1, PLAYERS - 1), st.lists(episode, min_size=1)
    ),
    st.tuples(st.just("decay"), player, st.floats(0.01, 1)),
    st.tuples(st.just("forget"), player),
)


def sums_of(result, mine, theirs):
    return [result == 1, result == 0, result == -1, mine, theirs, (mine - theirs) ** 2]


@given(st.lists(operation, min_size=10, max_size=30))
def test_lazy_sparse_decay_equals_a_dense_eager_table(operations):
    payoff, total = Payoff(), np.zeros((PLAYERS, PLAYERS, 6))
    recent = total.copy()
    for kind, a, *rest in operations:
        if kind == "record":
            b, episodes = (a + rest[0]) % PLAYERS, np.array(rest[1])
            payoff.record(a, b, episodes[:, 0], episodes[:, 1], episodes[:, 2:].astype(float))
            for _, result, mine, theirs in episodes:
                for table in (total, recent):
                    table[a, b] += sums_of(result, mine, theirs)
                    table[b, a] += sums_of(-result, theirs, mine)
        elif kind == "decay":
            payoff.decay(a, rest[0])
            recent[a] *= rest[0]
            recent[:, a] *= rest[0]
        else:
            payoff.forget(a)
            total[a] = total[:, a] = recent[a] = recent[:, a] = 0
    order = np.array([2, 0, 3, 1])
    for view in (payoff, Payoff(payoff.cells.copy(), dict(payoff.ages))):
        assert_allclose(view.matrix(order).sums, total[order][:, order])
        assert_allclose(view.matrix(order, recent=True).sums, recent[order][:, order], atol=1e-9)
        assert_allclose(view.games(PLAYERS), total[..., :3].sum(axis=(1, 2)))
        for a in range(PLAYERS):
            assert_allclose(view.against(a, order).sums, recent[a, order], atol=1e-9)


def test_a_side_is_stored_from_the_view_of_the_lower_id():
    payoff = Payoff()
    payoff.record(1, 0, np.array([0]), np.array([1]), np.array([[3.0, -1.0]]))
    assert payoff.cells["total"].tolist() == [[[0] * 6, sums_of(-1, -1, 3)]]


def test_long_decay_fades_to_unknown_without_overflow():
    payoff, win = Payoff(), (np.array([0]), np.array([1]), np.array([[1.0, 0.0]]))
    payoff.record(0, 1, *win)
    for _ in range(2000):
        payoff.decay(0, 0.1)
    assert np.isnan(payoff.against(0, np.array([1])).score).all()
    payoff.record(0, 1, *win)
    assert payoff.against(0, np.array([1])).games.tolist() == [1]
