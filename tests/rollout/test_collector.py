from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

from leaguectl import Seat
from leaguectl.learning.returns import vtrace
from tests.scripted import Quiz, Script, collect, new_model, two_seats


def moves_of_a(game, **learner):
    """Seat a's trajectory in one episode against a frozen opponent."""
    (unroll,), _ = collect(game, new_model(game), 1, "uniform", side=0, **learner)
    return unroll[0]


def test_a_loss_on_the_opponents_move_ends_the_last_transition():
    data = moves_of_a(Script([("a", (0, 0)), ("b", (-1, 1))]), gamma=1)
    assert (data.rewards.tolist(), data.discounts.tolist()) == ([-1], [0])


def test_a_seat_may_move_twice_running():
    data = moves_of_a(Script([("a", (2, 0)), ("a", (0, 0)), ("b", (-1, 1))]), gamma=1)
    assert data.rewards.tolist() == [2, -1]
    assert (data.discounts.tolist(), data.next_row.tolist()) == ([1, 0], [1, -1])


def test_rewards_during_a_wait_are_discounted_as_is_the_bootstrap():
    script = [("b", (9, 0)), ("a", (1, 0)), ("b", (2, 0)), ("b", (4, 0)), ("a", (8, 0))]
    data = moves_of_a(Script(script), gamma=0.5)
    assert (data.rewards.tolist(), data.discounts.tolist()) == ([3, 8], [0.125, 0])


@pytest.mark.parametrize(("truncate", "first_return"), [(False, 4.0951), (True, 10)])
def test_only_truncation_bootstraps(truncate, first_return):
    game = Script([("a", (1, 0))] * 5, truncate)
    (unroll,), _ = collect(game, new_model(game), 3, "uniform", side=0, gamma=0.9)
    data = unroll[0]
    tens, ones = np.full(len(data), 10.0), np.ones(len(data))
    _, targets = vtrace(
        data.rewards, data.discounts, data.next_row, data.loss_mask, tens, ones, 1.0
    )
    assert targets[:3] == pytest.approx([first_return] * 3)
    assert data.inputs[~data.loss_mask, 0].tolist() == ([5] * 3 if truncate else [])


def test_a_frozen_opponents_moves_are_not_data_but_self_play_gives_both_sides():
    game = Script([("a", (0, 0)), ("b", (0, 0)), ("a", (0, 0))])
    (frozen,), outcomes = collect(game, new_model(game), 2, "uniform")
    assert sorted(frozen[0].inputs.tolist()) == [[0, 1, 0], [1, 0, 1], [2, 1, 0]]
    assert outcomes.steps == 3
    assert len(collect(game, new_model(game), 2)[0][0][0]) == 6


def test_a_seat_that_left_gets_nothing_more_and_no_bootstrap():
    space = Box(0, 9, (1,), np.float32)
    seats = [Seat(n, side, space, Discrete(2)) for n, side in zip("abc", (0, 0, 1), strict=True)]
    game = Script(
        [("abc", (1, 1, 0)), ("bc", (5, 2, 0))], truncate=True, seats=seats, left={0: "a"}
    )
    (unroll,), _ = collect(game, new_model(game, share="none"), 1, "uniform", side=0, gamma=1)
    assert (unroll[0].rewards.tolist(), unroll[0].discounts.tolist()) == ([1], [0])
    assert unroll[1].loss_mask.tolist() == [True, True, False]


def test_a_game_that_reuses_its_array_gives_the_same_data():
    buffer = np.zeros((8, 1), np.float32)

    def fresh(cue, time, seat):
        return (cue[:, None] + 2 * time + 10 * seat).astype(np.float32)

    def reused(cue, time, seat):
        buffer[:] = fresh(cue, time, seat)
        return buffer

    games = [Quiz(two_seats(), show, lambda cue, a, _: a, length=3) for show in (fresh, reused)]
    first, second = (collect(g, new_model(g, critic="opponent"), 8)[0][0][0] for g in games)
    assert first.columns().keys() == second.columns().keys()
    for name, column in first.columns().items():
        np.testing.assert_array_equal(column, second.columns()[name])
    assert (np.abs(first.context[:, 0] - first.context[:, -1]) == 10).all()


def test_the_critic_can_see_the_global_state():
    game = Script([("a", (0, 0))])
    game.state_space, game.state = Discrete(3), lambda episodes: np.full(len(episodes), 2)
    (unroll,), _ = collect(game, new_model(game, critic="state"), 1)
    assert unroll[0].context.tolist() == [[0, 1, 0, 0, 0, 1]]


def transitions(unrolls):
    """Each trained move of seat a: its time, reward, discount, and the time of its successor."""
    return [
        (d.inputs[r, 0], d.rewards[r], d.discounts[r], d.inputs[f, 0] if f >= 0 else None)
        for d in (unroll[0] for unroll in unrolls)
        for r, f in enumerate(d.next_row)
        if d.loss_mask[r]
    ]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "ab"]), st.integers(-3, 3)), max_size=12),
    st.integers(1, 5),
    st.booleans(),
)
def test_cutting_into_unrolls_changes_no_transition(moves, unroll, truncate):
    game = Script([("a", (1, 0)), *((who, (reward, 0)) for who, reward in moves)], truncate)
    whole, _ = collect(game, new_model(game), 1, "uniform", side=0, gamma=0.5)
    cut, _ = collect(game, new_model(game), 1, "uniform", side=0, gamma=0.5, unroll=unroll)
    assert transitions(cut) == transitions(whole)
    assert max(len(part[0]) for part in cut) <= unroll + 2


def test_memory_starts_empty_and_stays_with_its_episode_and_seat():
    game = Quiz(two_seats(), lambda cue, t, _: cue[:, None] * (t == 0), lambda c, *_: c, length=2)
    (unroll,), _ = collect(game, new_model(game, memory="gru"), 16)
    data = unroll[0]
    first = np.flatnonzero(data.next_row >= 0)
    assert len(first) == 32 and not data.states[first].any()
    pairs = np.hstack([data.inputs[first], data.states[data.next_row[first]].round(5)])
    assert len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 3:], axis=0)) == 4


def test_a_straggling_episode_does_not_get_many_tiny_unrolls():
    class Straggler(Script):
        def step(self, actions):
            step = super().step(actions)
            return replace(step, terminated=step.terminated | (np.arange(self.count) > 0))

    game = Straggler([("ab", (0, 0))] * 400)
    unrolls, outcomes = collect(game, new_model(game), 50, unroll=4)
    sizes = [unroll[0].loss_mask.sum() for unroll in unrolls]
    assert sum(sizes) == outcomes.steps and min(sizes[:-1]) >= 50 * 4 - 2
