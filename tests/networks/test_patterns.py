from itertools import product

import numpy as np
import pytest
import torch
from gymnasium import spaces

from leaguectl import Seat
from leaguectl.config.settings import NetworkSettings
from leaguectl.core.errors import UsageError
from leaguectl.networks.fast import sparse_head
from leaguectl.networks.heads import Outputs
from leaguectl.networks.model import Model
from leaguectl.networks.patterns import CHANNELS, windows

BOARDS = {
    "planes first": (spaces.Box(0, 1, (3, 6, 7), np.float32), "first", 7),
    "planes last": (spaces.Box(0, 1, (5, 4, 2), np.int8), "last", 21),
    "windows of three": (spaces.Box(0, 1, (9, 5, 5), np.int8), "first", 25),
    "windows of two": (spaces.Box(0, 1, (4, 4, 20), np.int8), "last", 9),
    "numbers": (spaces.Box(-1, 1, (4, 6), np.int8), None, 24),
    "one row": (spaces.Box(0, 3, (1, 9), np.int64), None, 9),
}


def network_and_inputs(name, hidden=(16,), rows=24):
    space, axis, actions = BOARDS[name]
    seats = [Seat(str(side), side, space, spaces.Discrete(actions)) for side in (0, 1)]
    settings = NetworkSettings(hidden=list(hidden), patterns=True, channel_axis=axis)
    model, rng = Model(seats, settings, seed=0), np.random.default_rng(0)
    boards = rng.integers(space.low.min(), space.high.max() + 1, (rows, *space.shape))
    boards = (boards * (rng.random(boards.shape) < 0.5)).astype(space.dtype)
    inputs = np.concatenate([model.inputs(seat, boards) for seat in (0, 1, 1)])
    return model.networks[0], inputs


@pytest.mark.parametrize("name", BOARDS)
def test_a_cell_sums_an_entry_for_each_window_over_it(name):
    network, inputs = network_and_inputs(name, rows=2)
    patterns, board = network.patterns, network.patterns.board
    table, found = patterns.table.detach().numpy(), patterns(torch.from_numpy(inputs))
    grids = board.read(inputs, np.arange(len(inputs))).reshape(-1, board.height, board.width)
    for row, y, x in product(range(len(inputs)), range(board.height), range(board.width)):
        kinds, expected = dict(np.ndenumerate(grids[row])), np.zeros(CHANNELS)
        for shape, window in enumerate(windows(board.kinds)):
            for place, (down, right) in enumerate(window):
                seen = [kinds.get((y - down + a, x - right + b), board.kinds) for a, b in window]
                code = sum(int(kind) * (board.kinds + 1) ** i for i, kind in enumerate(seen))
                expected += table[inputs[row, -1].astype(int), shape, code, place]
        features = found[row].detach().reshape(board.height, board.width, CHANNELS)[y, x]
        np.testing.assert_allclose(features, expected, atol=1e-6)


@pytest.mark.parametrize("hidden", [(), (16, 8)])
@pytest.mark.parametrize("name", BOARDS)
def test_the_kernels_equal_autograd(name, hidden):
    network, inputs = network_and_inputs(name, hidden)
    outputs = torch.column_stack(network(torch.from_numpy(inputs))[0])
    pull = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    outputs.backward(pull)
    expected = torch.cat([parameter.grad.flatten() for parameter in network.parameters()])

    dense = network.dense()
    forward, gradient = dense.forward(inputs, np.arange(len(inputs))), np.ones_like(expected)
    dense.backward(forward, Outputs(pull[:, :-1].numpy(), pull[:, -1].numpy()), gradient)
    np.testing.assert_allclose(forward.columns, outputs.detach(), atol=1e-5)
    np.testing.assert_allclose(gradient, expected, atol=1e-4)


@pytest.mark.parametrize("hidden", [(), (16,)])
@pytest.mark.parametrize("name", ["planes first", "planes last"])
def test_the_head_for_legal_actions_alone_agrees_with_the_whole_head(name, hidden, monkeypatch):
    monkeypatch.setattr(sparse_head, "_LEAST_ACTIONS", 1)
    network, inputs = network_and_inputs(name, hidden)
    dense, rng = network.dense(), np.random.default_rng(0)
    rows = rng.integers(len(inputs), size=len(inputs))
    masks = rng.random((len(inputs), len(network.head.bias) - 1)) < 0.05
    counts = np.column_stack([masks[rows], np.ones(len(rows), bool)])
    pull = rng.standard_normal(counts.shape, np.float32) * counts
    passes = dense.forward(inputs, rows, masks), dense.forward(inputs, rows)
    assert [each.masks is None for each in passes] == [False, True]
    np.testing.assert_allclose(*(each.columns[counts] for each in passes), atol=1e-5)
    gradients = np.ones((2, dense.size), np.float32)
    for each, gradient in zip(passes, gradients, strict=True):
        dense.backward(each, Outputs(pull[:, :-1], pull[:, -1]), gradient)
    np.testing.assert_allclose(*gradients, atol=1e-4)


@pytest.mark.parametrize("hidden", [(), (16,)])
@pytest.mark.parametrize("name", ["planes first", "planes last"])
def test_scaling_the_logits_leaves_the_value(name, hidden):
    network, inputs = network_and_inputs(name, hidden)
    before = network.dense().infer(inputs)
    network.scale_logits(0.25)
    after = network.dense().infer(inputs)
    np.testing.assert_allclose(after.logits, before.logits / 4, atol=1e-6)
    np.testing.assert_allclose(after.value, before.value, atol=1e-6)


@pytest.mark.parametrize(
    "space",
    [spaces.Box(0, 1, (9,)), spaces.Box(-np.inf, np.inf, (4, 4)), spaces.Box(0, 255, (8, 8))],
)
def test_what_is_no_board_is_refused(space):
    seats = [Seat(str(side), side, space, spaces.Discrete(2)) for side in (0, 1)]
    with pytest.raises(UsageError, match="needs a board"):
        Model(seats, NetworkSettings(patterns=True))
