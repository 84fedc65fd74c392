import numpy as np
import pytest
from gymnasium import spaces

from leaguectl.core.game import Seat
from leaguectl.core.policy import Turn
from leaguectl.games.uniform import Uniform

ROWS = 6000


def draw(space, masks=None):
    policy = Uniform([Seat("a", 0, spaces.Discrete(1), space)])
    turn = Turn(0, {"x": (np.zeros(ROWS),)}, masks)
    actions, state = policy.act(turn, np.random.default_rng(0))
    assert state is None and actions.shape == (ROWS, *space.shape)
    return actions


def shares(values):
    found, counts = np.unique(values, return_counts=True)
    return pytest.approx(dict(zip(found.tolist(), counts / len(values), strict=True)), abs=0.03)


def test_each_row_follows_its_own_mask_from_any_start():
    masks = np.tile([[True, False, True, True], [False, True, False, False]], (ROWS // 2, 1))
    actions = draw(spaces.Discrete(4, start=-1), masks)
    assert shares(actions[::2]) == {-1: 1 / 3, 1: 1 / 3, 2: 1 / 3}
    assert shares(actions[1::2]) == {0: 1}


def test_each_part_of_a_multi_discrete_has_its_own_mask():
    masks = np.tile([False, True, True, False, True], (ROWS, 1))
    actions = draw(spaces.MultiDiscrete([2, 3], start=[5, 0]), masks)
    assert shares(actions[:, 0]) == {6: 1}
    assert shares(actions[:, 1]) == {0: 0.5, 2: 0.5}


def test_multi_binary_and_integer_boxes_reach_both_ends():
    assert shares(draw(spaces.MultiBinary((2, 3))).ravel()) == {0: 0.5, 1: 0.5}
    assert shares(draw(spaces.Box(-1, 1, (1,), np.int8)).ravel()) == {-1: 1 / 3, 0: 1 / 3, 1: 1 / 3}


def test_a_box_with_any_bounds():
    low, high = np.float32([[2, 1, -np.inf, -np.inf], [4, np.inf, -1, np.inf]])
    actions = draw(spaces.Box(low, high))
    assert ((actions >= low) & (actions <= high)).all()
    assert actions.mean(axis=0) == pytest.approx([3, 2, -2, 0], abs=0.06)
    assert actions.std(axis=0) == pytest.approx([3**-0.5, 1, 1, 1], abs=0.06)


def test_probabilities():
    policy = Uniform([Seat("a", 0, spaces.Discrete(1), spaces.Discrete(3))])
    turn = Turn(0, np.zeros(2), np.array([[True, False, True], [False, True, False]]))
    assert policy.probabilities(turn).tolist() == [[0.5, 0, 0.5], [0, 1, 0]]
