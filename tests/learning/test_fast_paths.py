"""Each fast path against the plain one."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium.spaces import MultiDiscrete

from leaguectl.config.settings import GameSettings
from leaguectl.core.threads import use_threads
from leaguectl.games.loading import make_game
from leaguectl.learning.minibatches import Minibatch
from leaguectl.learning.optimizer import EPSILON, AdamW
from leaguectl.learning.ppo import losses
from leaguectl.learning.ppo.fused import FusedLoss
from leaguectl.learning.ppo.losses import LossInputs, TorchLoss
from leaguectl.learning.ppo.update import PPO
from leaguectl.learning.schedules import tune
from leaguectl.networks.distributions import Categorical
from leaguectl.networks.fast import int16
from leaguectl.networks.heads import Outputs
from leaguectl.networks.network import Network
from tests.scripted import (
    Quiz,
    Script,
    collect,
    new_learner,
    new_model,
    nothing,
    self_play,
    two_seats,
)


@pytest.mark.parametrize(("choices", "spread"), [([7], 1), ([2, 3, 5], 1), ([5000], 300)])
def test_the_fused_loss_has_autograds_gradient(choices, spread):
    rng, rows = np.random.default_rng(0), 64
    distribution = Categorical(MultiDiscrete(choices))

    def noise(*shape):
        return rng.standard_normal(shape, np.float32)

    logits, values = spread * noise(rows, distribution.size), spread * noise(rows)
    masks = rng.random((rows, distribution.size)) < np.linspace(0, 1, rows)[:, None]
    masks[:, distribution.bounds[1:] - 2] = True
    moves, log_probs = distribution.sample(logits, masks, rng, 1.0)
    assert np.take_along_axis(masks, moves + distribution.bounds[:-1], 1).all()
    magnet, teacher = noise(*logits.shape), noise(*logits.shape)
    before = log_probs + noise(rows) / 3
    weights = {
        losses.policy_loss: 1,
        losses.value_loss: 0.5,
        losses.entropy_loss: 0.05,
        losses.barrier_loss: 0.2,
        losses.magnet_loss: 0.3,
        losses.teacher_loss: 0.1,
    }
    inputs = LossInputs(
        weights, 0.2, moves, masks, before, noise(rows), noise(rows), magnet, teacher
    )

    order = rng.permutation(rows)
    arguments = Outputs(torch.tensor(logits[order]), torch.tensor(values[order])), order, 0.5
    network = new_model(Script([])).networks[0]
    plain, plain_sums = TorchLoss(inputs, distribution, network).gradient(*arguments)
    fused, fused_sums = FusedLoss(inputs, distribution).gradient(*arguments)
    assert plain.logits.isfinite().all() and 0 < plain_sums[-1] < rows
    torch.testing.assert_close(fused, plain, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(fused_sums, plain_sums, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("name", "critic"),
    [
        ("connect_four", "shared"),
        ("leduc_poker", "opponent"),
        ("openspiel:breakthrough(rows=5,columns=4)", "opponent"),  # Few of its actions are legal.
    ],
)
def test_numpy_gives_torchs_outputs_and_gradient(name, critic, threads):
    game = make_game(GameSettings(name=name))
    learner = new_learner(
        game, {"hidden": [96, 64], "critic": critic}, magnet=0.2, average=0.5, entropy=0.1
    )
    self_play(game, learner, jobs=2)
    data, ppo = collect(game, learner.online, 300)[0][0][0], learner.parts[0]
    inputs = ppo.loss_inputs(data, tune(ppo.settings, 0), off_policy=False)
    batch, gradients = Minibatch(np.arange(len(data))[::-1].copy()), []
    with use_threads(threads):
        outputs = ppo.module.actor.dense().infer(data.inputs)
        for loss in (
            FusedLoss(inputs, ppo.distribution),
            TorchLoss(inputs, ppo.distribution, ppo.magnet),
        ):
            ppo.backpropagate(data, batch, loss)
            gradients.append(ppo.optimizer.gradient.clone())
            ppo.optimizer.gradient.zero_()
    expected = ppo.module.actor(torch.from_numpy(data.inputs))[0]
    torch.testing.assert_close(
        Outputs(*map(torch.from_numpy, outputs)), expected, atol=1e-5, rtol=1e-4
    )
    assert gradients[1].norm() > 0.01
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-3)


def test_a_new_term_takes_effect_on_the_cpu(monkeypatch):
    def second_action_loss(prediction):
        return -prediction.policy[:, 1]

    def with_the_term(*arguments):
        inputs = loss_inputs(*arguments)
        return replace(inputs, weights=inputs.weights | {second_action_loss: 10})

    loss_inputs = PPO.loss_inputs
    game = Quiz(two_seats(), nothing, lambda cue, action, _: action == 0)
    assert self_play(game, new_learner(game), jobs=10) > 0.9
    monkeypatch.setattr(PPO, "loss_inputs", with_the_term)
    assert self_play(game, new_learner(game), jobs=10) < 0.2


def test_a_discrete_game_trains_end_to_end_through_autograd(cli, monkeypatch):
    """With no fast path, as on a GPU."""
    monkeypatch.setattr(FusedLoss, "supports", lambda inputs: False)
    monkeypatch.setattr(FusedLoss, "array_gradient", None)
    monkeypatch.setattr(Network, "dense", lambda network: None)
    sizes = "--set=learner.batch=2048", "--set=learner.minibatch=512"
    assert cli("train", "kuhn_poker", "--preset=selfplay", "--steps=200000", *sizes).status == 0
    assert cli("exploit", "--json").json["nash_conv"] < 0.15


def test_the_flat_optimizer_is_torchs_adamw_with_clipping():
    torch.manual_seed(0)
    ours = torch.nn.Linear(4, 3)
    theirs = copy.deepcopy(ours)
    flat = AdamW(ours, max_grad_norm=2.0, weight_decay=0.1)
    plain = torch.optim.AdamW(theirs.parameters(), 0.01, eps=EPSILON, weight_decay=0.1)
    for size in (0.01, 5, 0.1, 20):
        inputs = torch.randn(8, 4)
        plain.zero_grad()
        for module in (ours, theirs):
            (size * module(inputs).square().mean()).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 2.0)
        flat.step(0.01)
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_moments_of_idle_weights_never_turn_subnormal():
    flat = AdamW(torch.nn.Linear(4, 3), max_grad_norm=1.0, weight_decay=0)
    flat.gradient.fill_(1e-3)
    for _ in range(1000):
        flat.step(0.01)
        assert not flat.momentum[0] or flat.momentum[0] >= torch.finfo().tiny
    assert not flat.momentum.any()


@pytest.mark.skipif(not int16.IS_AVAILABLE, reason="needs AVX-512 VNNI")
def test_fixed_point_barely_changes_the_gradient_and_never_the_player():
    game = make_game(GameSettings(name="connect_four"))
    learner = new_learner(game, {"hidden": [96, 64]}, precision="int16")
    self_play(game, learner, jobs=2)
    data, ppo = collect(game, learner.online, 300)[0][0][0], learner.parts[0]
    loss = FusedLoss(ppo.loss_inputs(data, tune(ppo.settings, 0), False), ppo.distribution)
    gradients = []
    for precision in ("int16", "float32"):
        learner.online.use_precision(precision)
        ppo.backpropagate(data, Minibatch(np.arange(len(data))), loss)
        gradients.append(ppo.optimizer.gradient.clone())
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.02 * gradients[1].norm()
    assert learner.ema.networks[0].dense().layers[0].matmul is np.matmul


def test_bfloat16_barely_changes_the_probabilities():
    game = make_game(GameSettings(name="connect_four"))
    learner = new_learner(game, {"hidden": [64, 64]}, precision="bfloat16")
    self_play(game, learner, jobs=3, episodes=32)
    inputs = torch.from_numpy(collect(game, learner.online, 32)[0][0][0].inputs)
    half, full = (m.networks[0](inputs)[0].logits.softmax(1) for m in (learner.online, learner.ema))
    assert full.max() > 0.2
    assert 0 < (half - full).abs().max() < 0.02
