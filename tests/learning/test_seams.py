"""A new head or algorithm is one class, and one line in its table."""

import pytest
import torch
from torch import nn

from leaguectl import load_player
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.learning.algorithm import ALGORITHMS, under
from leaguectl.networks.heads import HEADS, Head, Outputs
from leaguectl.rollout.collector import Actor

MATRIX = "matrix", "--set=game.matrix=[[1,1],[0,0]]", "--set=learner.batch=256"


class TwoLayers(Head):
    def __init__(self, spec):
        super().__init__()
        self.policy, self.value = nn.Linear(spec.width, spec.logits), nn.Linear(spec.width, 1)

    def forward(self, features):
        return Outputs(self.policy(features.pooled), self.value(features.pooled)[:, 0])

    def initialise(self):
        self.scale_logits(0.01)

    def scale_logits(self, factor):
        for parameter in self.policy.parameters():
            parameter.data *= factor


class FirstPartActor(Actor):
    def choose(self, turn, rng):
        choice = super().choose(turn, rng)
        choice.columns["played"] = choice.columns["moves"][:, :1]
        return choice


class Reinforce:
    """For games of one move, from a column of its own."""

    def __init__(self, trainee):
        self.network = trainee.network

    @staticmethod
    def make_actor(policy, settings, teacher):
        return FirstPartActor(policy, settings.gamma)

    def update(self, fresh, progress, rng, staleness):
        logits = self.network(torch.tensor(fresh.inputs))[0].logits
        log_probs = logits.log_softmax(1).gather(1, torch.tensor(fresh.played))[:, 0]
        (log_probs * torch.tensor(fresh.rewards)).mean().backward()
        for parameter in self.network.parameters():
            parameter.data += parameter.grad
        self.network.zero_grad()
        return UpdateMetrics()

    def save(self):
        return self.network.state_dict(prefix="network.")

    def load(self, saved):
        self.network.load_state_dict(under("network.", saved))


@pytest.mark.parametrize("key", ["network.head", "learner.algorithm"])
def test_a_toy_learns_and_resumes(cli, monkeypatch, key):
    assert f"Unknown {key} 'toy'" in cli("train", *MATRIX, f"--set={key}=toy").err
    monkeypatch.setitem(HEADS, "toy", f"{__name__}:TwoLayers")
    monkeypatch.setitem(ALGORITHMS, "toy", f"{__name__}:Reinforce")
    steady = "learning_rate=0.01", "entropy=0.01", "magnet=0"
    settings = *MATRIX, f"--set={key}=toy", *(f"--set=learner.{each}" for each in steady)
    for iterations in (30, 31):
        assert cli("train", *settings, "-l", "toy", "--iterations", iterations).status == 0
        assert load_player("toy").probabilities([[1]], seat=0)[0, 0] > 0.9
    usual = {"network.head": "linear", "learner.algorithm": "ppo"}[key]
    assert f"{key}: 'toy' in the league" in cli("train", "-l", "toy", f"--set={key}={usual}").err
