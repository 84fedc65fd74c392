import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from leaguectl.core.errors import LeagueError
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import flatten
from leaguectl.networks.export.onnx import encode_onnx
from leaguectl.networks.model_file import decode_model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.policies.player import LoadedPlayer
from leaguectl.policies.sources import read_model
from tests.policies.odd_games import BOARD, UNEQUAL, observations, opinionated
from tests.small import train

ENCODER = "tests.policies.odd_games:Encoder"


def runner(model, opset=None):
    session = onnxruntime.InferenceSession(encode_onnx(model, opset))
    names = [output.name for output in session.get_outputs()]
    return session, lambda **inputs: dict(zip(names, session.run(None, inputs), strict=True))


@pytest.mark.parametrize("opset", [None, 15])
def test_probabilities_are_equal_for_any_batch_and_mixed_seats(capfd, opset):
    model, rng = (
        opinionated(BOARD, encoder="resnet", channels=4, blocks=1, lines=3),
        np.random.default_rng(0),
    )
    session, run = runner(model, opset)
    assert capfd.readouterr() == ("", "")
    assert json.loads(session.get_modelmeta().custom_metadata_map["leaguectl.seats"])[1]["side"]
    for rows in (1, 7):
        seats, seen = np.arange(rows) % 2, observations(BOARD[0], rows)
        seen[rng.random(seen.shape) < 0.8] = 0
        masks = (rng.random((rows, 6)) < 0.6) | (np.arange(6) == 2)
        got = run(observation=seen.reshape(rows, -1), seat=seats, mask=masks)["probabilities"]
        by_seat = np.stack([LoadedPlayer(model).probabilities(seen, masks, seat=s) for s in (0, 1)])
        assert got == pytest.approx(by_seat[seats, range(rows)], abs=1e-5)
        assert not got[~masks].any()
    assert abs(by_seat[0] - by_seat[1]).max() > 1e-3


@pytest.mark.parametrize("opset", [None, 15])
def test_unequal_sides_are_padded_and_box_actions_come_as_mean_and_deviation(opset):
    model, rows = opinionated(UNEQUAL, memory="lstm", encoder=ENCODER), 4
    _, run = runner(model, opset)
    masks, state = np.tile([True, True, False, True, True], (rows, 1)), np.ones((rows, 32), "f")
    seen = [observations(seat, rows) for seat in UNEQUAL]
    flat = [np.pad(seen[0], [(0, 0), (0, 4)]), flatten(UNEQUAL[1].observation_space, seen[1])]
    pilot, gunner = (
        run(observation=np.float32(flat[seat]), seat=np.full(rows, seat), mask=masks, state=state)
        for seat in (0, 1)
    )

    expected = NeuralPolicy(model).probabilities(Turn(1, seen[1], masks, state))
    assert gunner["probabilities"] == pytest.approx(expected, abs=1e-5)
    turn = Turn(0, seen[0], None, state)
    greedy, after = NeuralPolicy(model, 0.0).act(turn, np.random.default_rng(0))
    assert pilot["mean"] == pytest.approx(greedy, abs=1e-4)
    assert pilot["next_state"] == pytest.approx(after, abs=1e-5)
    nudged, _ = NeuralPolicy(model, 0.01).act(turn, np.random.default_rng(0))
    noise = np.random.default_rng(0).standard_normal((rows, 2), np.float32)
    assert nudged - greedy == pytest.approx(0.01 * noise * pilot["deviation"], abs=1e-5)


class ByPart(torch.nn.Module):
    structured = True

    def __init__(self, shapes):
        super().__init__()
        self.shapes = shapes

    def forward(self, seen):
        return torch.cat([seen["radar"][:, 1], seen["ammo"]], 1)


def test_an_encoder_may_ask_for_a_dict_and_an_old_runtime_for_opset_15():
    gunner = UNEQUAL[1]
    model = opinionated([replace(gunner, side=0), gunner], encoder=f"{__file__}:ByPart")
    encoder = model.networks[0].encoder
    assert encoder.inner.shapes == {"ammo": (3,), "radar": (2, 2)}
    assert encoder(torch.arange(7.0)[None]).tolist() == [[5, 6, 0, 1, 2]]
    assert onnx.load_from_string(encode_onnx(model, 15)).opset_import[0].version == 15
    seen, masks = observations(gunner, 3), np.ones((3, 5), bool)
    flat = np.float32(flatten(gunner.observation_space, seen))
    got = runner(model, 15)[1](observation=flat, seat=np.ones(3, int), mask=masks)["probabilities"]
    assert got == pytest.approx(LoadedPlayer(model).probabilities(seen, seat=1), abs=1e-5)


class Moody(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()

    def forward(self, observations):
        return torch.from_numpy(np.sort(observations.numpy()))


def test_an_encoder_that_cannot_be_exported_is_explained():
    model = opinionated(BOARD, encoder=f"{__file__}:Moody")
    with pytest.raises(LeagueError, match=r"cannot write this network as ONNX(.|\n)*safetensors"):
        encode_onnx(model)


@pytest.mark.parametrize("opset", [None, 15])
def test_a_board_with_patterns_plays_the_same(cli, opset):
    train(cli, game="openspiel:hex(board_size=4)", iterations=2)
    model = decode_model(read_model("league"), "main")
    assert model.settings.patterns
    seen, masks = observations(model.seats[0], 5) > 0, np.ones((5, 16), bool)
    got = runner(model, opset)[1](
        observation=np.float32(seen.reshape(5, -1)), seat=np.ones(5, int), mask=masks
    )
    expected = LoadedPlayer(model).probabilities(np.float32(seen), masks, seat=1)
    assert got["probabilities"] == pytest.approx(expected, abs=1e-5)
