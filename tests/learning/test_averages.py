"""The two moving averages of a learner's weights: the player, and its magnet."""

import numpy as np
import pytest
import safetensors.torch
import torch

from leaguectl.learning.learner import Learner
from tests.scripted import Quiz, collect, new_learner, nothing, two_seats

GAME = Quiz(two_seats(), nothing, lambda cue, action, seat: action)


def biases(learner: Learner):
    """One weight of the player, and of the magnet."""
    networks = learner.ema.networks[0], learner.parts[0].magnet
    return [float(network.layers[0].bias.detach()[0]) for network in networks]


@pytest.mark.parametrize(("updates", "spans"), [(100, [12, 12]), (2500, [250, 60])])
def test_the_player_averages_a_tenth_of_a_long_run_and_the_magnet_less(updates, spans):
    learner = new_learner(GAME, learning_rate=0, average=0.999)
    saved = safetensors.torch.load(learner.save()) | {"0.updates": torch.tensor(updates - 1)}
    learner.load(safetensors.torch.save(saved))
    learner.online.networks[0].layers[0].bias.detach()[0] = 1
    learner.update(collect(GAME, learner.online, 8)[0][0], 0, np.random.default_rng(0))
    assert biases(learner) == pytest.approx([1 / span for span in spans])

    resumed = new_learner(GAME, average=0.999)
    resumed.load(learner.save())
    assert biases(resumed) == biases(learner)


def test_a_stored_learner_without_a_magnet_takes_its_average():
    learner = new_learner(GAME)
    learner.ema.networks[0].layers[0].bias.detach()[0] = 3
    saved = safetensors.torch.load(learner.save())
    older = {key: tensor for key, tensor in saved.items() if ".magnet." not in key}
    (resumed := new_learner(GAME)).load(safetensors.torch.save(older))
    assert biases(resumed) == [3, 3]
