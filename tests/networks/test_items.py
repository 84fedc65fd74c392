"""The network of items: its NumPy path against torch, and what it takes for granted."""

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

from leaguectl import Seat
from leaguectl.config.settings import NetworkSettings
from leaguectl.core.errors import UsageError
from leaguectl.core.threads import use_threads
from leaguectl.networks.export.onnx import encode_onnx
from leaguectl.networks.heads import Outputs
from leaguectl.networks.model import Model
from leaguectl.policies.player import LoadedPlayer

LAYOUTS = {
    "deck": {"count": 12, "features": [2, 14, 30], "actions": [1, 13], "suits": 3},
    "deck by rank": {"count": 12, "features": [0], "actions": [0], "suits": 4, "order": "rank"},
    "set": {"count": 10, "features": [3, 4, 5, 6], "stride": 4, "actions": [2]},
    "no actions": {"count": 10, "features": [0, 10]},
}
SEATS = [Seat(str(i), i, spaces.Box(0, 9, (45,), np.float32), spaces.Discrete(27)) for i in (0, 1)]


def model_of(layout, **network):
    """With weights and scaling far from their first, tame values."""
    settings = {"hidden": [24, 16], "channels": 16, "head": "pointer", "items": LAYOUTS[layout]}
    model = Model(SEATS, NetworkSettings(**settings | network), seed=0)
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def observations(rows=200):
    rng = np.random.default_rng(0)
    seen = rng.integers(1, 4, (rows, 45)) * (rng.random((rows, 45)) < 0.15)
    seen[0] = 0
    return seen.astype(np.float32)


@pytest.mark.parametrize("network", [{}, {"blocks": 0, "hidden": []}, {"channels": 32}])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy_gives_torchs_outputs_and_gradient(layout, network):
    model, rng = model_of(layout, **network), np.random.default_rng(1)
    network, inputs = model.networks[0], model.inputs(1, observations())
    network.scaler.update(inputs)
    masks, rows = rng.random((len(inputs), 27)) < 0.5, rng.permutation(len(inputs))
    pull = Outputs(rng.normal(size=masks.shape).astype("f") * masks[rows], rng.normal(size=200))
    expected = network(torch.from_numpy(inputs[rows]))[0]
    torch.autograd.backward(expected, [torch.tensor(each).float() for each in pull])
    wanted = torch.cat([parameter.grad.flatten() for parameter in network.parameters()])

    fast, gradient = network.dense(), np.ones_like(wanted)
    forward = fast.forward(inputs, rows, masks)
    fast.backward(forward, pull, gradient)
    np.testing.assert_allclose(gradient, wanted, atol=1e-5 * wanted.abs().max())
    with use_threads(2):
        inferred = fast.infer(inputs[rows])
    for found in (inferred, forward.outputs):
        np.testing.assert_allclose(found.value, expected.value.detach(), atol=1e-3, rtol=1e-4)
        legal = masks[rows]
        np.testing.assert_allclose(
            found.logits[legal], expected.logits.detach()[legal], atol=1e-3, rtol=1e-4
        )


def test_shuffling_a_set_of_items_shuffles_their_actions():
    player, seen = LoadedPlayer(model_of("set")), observations()
    order, shuffled = np.random.default_rng(0).permutation(10), seen.copy()
    shuffled[:, 3:43] = seen[:, 3:43].reshape(-1, 10, 4)[:, order].reshape(-1, 40)
    before, after = (player.probabilities(each, seat=0)[:, 2:12] for each in (seen, shuffled))
    assert abs(after - before).max() > 0.1
    np.testing.assert_allclose(after, before[:, order], atol=1e-4)


def test_scaling_the_logits_leaves_the_value():
    model = model_of("deck")
    inputs = model.inputs(0, observations())
    before, after = (each.networks[0].infer(inputs)[0] for each in (model, model.softened()))
    np.testing.assert_allclose(after.logits, before.logits / 2, atol=1e-5)
    np.testing.assert_allclose(after.value, before.value, atol=1e-5)


@pytest.mark.parametrize(("layout", "opset"), [("deck", None), ("set", 15), ("no actions", 15)])
def test_onnx_gives_the_same_probabilities(layout, opset):
    model, seen = model_of(layout), observations(7)
    inputs = {"observation": seen, "seat": np.ones(7, int), "mask": np.ones((7, 27), bool)}
    (found,) = onnxruntime.InferenceSession(encode_onnx(model, opset)).run(None, inputs)
    np.testing.assert_allclose(found, LoadedPlayer(model).probabilities(seen, seat=1), atol=1e-4)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"items": {"count": 30, "features": [20]}}, "beyond the end"),
        ({"items": {"count": 12, "features": [0], "actions": [0, 6]}}, "overlap"),
        ({"items": {"count": 12, "features": [0], "actions": [20]}}, "that the game lacks"),
        ({"items": None}, "needs network.items"),
        ({"encoder": "resnet"}, "takes the place of"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(network, message):
    with pytest.raises(UsageError, match=message):
        model_of("deck", **network)
