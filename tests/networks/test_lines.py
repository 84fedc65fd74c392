import numpy as np
import pytest
import torch

from leaguectl.core.errors import UsageError
from leaguectl.networks.lines import Lines


def marked(*rows):
    """For X, O, and then the same two with one stone less: the cells that are marked."""
    cells = np.array([row.split() for row in rows])
    board = np.stack([cells == "X", cells == "O"], axis=2)
    features = Lines(board.shape, 4)(torch.from_numpy(board.reshape(1, -1)))
    return [np.argwhere(plane).tolist() for plane in features.numpy().reshape(4, *cells.shape)]


def test_gaps_in_unblocked_runs_are_marked():
    x_wins, o_wins, x_builds, o_builds = marked(
        ". . . . .",
        ". . X . .",
        ". X O . .",
        "X O . O O",
    )
    assert (x_wins, o_wins) == ([[0, 3]], [[3, 2]])
    assert (x_builds, o_builds) == ([], [[0, 0], [0, 4], [1, 1], [1, 3]])


def test_the_kernel_equals_the_exported_form():
    cells = np.random.default_rng(0).choice(3, (500, 42), p=[0.6, 0.2, 0.2])
    boards, lines = np.stack([cells == 1, cells == 2], 2).reshape(500, 84), Lines((6, 7, 2), 4)
    inputs = np.pad(boards.astype(np.int8), [(0, 0), (0, lines.size)])
    lines.fill(inputs)
    assert inputs[:, 84:].any(axis=0).all()
    np.testing.assert_array_equal(inputs[:, 84:], lines(torch.from_numpy(boards)))


def test_only_a_board_has_lines():
    with pytest.raises(UsageError, match=r"shape \(11,\)"):
        Lines((11,), 4)
