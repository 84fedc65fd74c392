"""The loss: a weighted sum of terms, each a function with a value for every row.

To add a term, write a function like those below, and give it a weight in `PPO.loss_inputs`.
`fused.py` has a faster way to the gradient, which is taken only when it knows every term in use.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from leaguectl.networks.distributions import Categorical, Distribution
from leaguectl.networks.heads import Outputs
from leaguectl.networks.network import Network

STATISTICS = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")

Term = Callable[["Estimate"], Tensor]


@dataclass(frozen=True)
class LossInputs:
    """What stays fixed through one update. Arrays have a row per move.

    Advantages and value targets are in standard deviations of the return.
    """

    weights: dict[Term, float]
    """The terms in use. The loss is their sum, with these weights."""
    clip: float
    moves: np.ndarray
    masks: np.ndarray | None
    log_probs: np.ndarray
    advantages: np.ndarray
    targets: np.ndarray
    magnet_logits: np.ndarray | None = None
    teacher_logits: np.ndarray | None = None


class Estimate:
    """The network's `outputs` for some `rows` of the inputs, as the terms need them."""

    def __init__(self, loss: "TorchLoss", outputs: Outputs[Tensor], rows: np.ndarray) -> None:
        self.inputs, self.distribution = loss.inputs, loss.distribution
        self._rows, self._tensor = rows, loss.tensor
        self.masks = None if self.inputs.masks is None else self.column(self.inputs.masks)
        self.policy = self.distribution.parameters(outputs.logits, self.masks)
        self.value = outputs.value

    def column(self, array: np.ndarray | None) -> Tensor:
        """These rows of one of the inputs' arrays."""
        assert array is not None
        return self._tensor(array[self._rows])

    def kl_to(self, logits: np.ndarray | None) -> Tensor:
        other = self.distribution.parameters(self.column(logits), self.masks)
        return self.distribution.kl(self.policy, other)

    @cached_property
    def log_ratio(self) -> Tensor:
        """Of each move's probability now, to that when the update began."""
        log_probs = self.distribution.log_prob(self.policy, self.column(self.inputs.moves))
        return (log_probs - self.column(self.inputs.log_probs)).clamp(max=20)


def policy_loss(p: Estimate) -> Tensor:
    """-min(ratio A, clip(ratio) A): PPO's clipped surrogate (Schulman et al. 2017)."""
    ratio, advantages = p.log_ratio.exp(), p.column(p.inputs.advantages)
    clipped = ratio.clamp(1 - p.inputs.clip, 1 + p.inputs.clip)
    return -torch.minimum(ratio * advantages, clipped * advantages)


def value_loss(p: Estimate) -> Tensor:
    """(V - target)^2."""
    return (p.value - p.column(p.inputs.targets)) ** 2


def entropy_loss(p: Estimate) -> Tensor:
    """-H(policy)."""
    return -p.distribution.entropy(p.policy)


def barrier_loss(p: Estimate) -> Tensor:
    """-mean of log policy(a) over the legal actions: the log barrier (Agarwal et al. 2021).

    The entropy's gradient vanishes with an action's probability, and this one does not.
    """
    assert isinstance(p.distribution, Categorical)
    return p.distribution.cross_entropy_from_uniform(p.policy, p.masks)


def magnet_loss(p: Estimate) -> Tensor:
    """KL(policy || magnet), as in magnetic mirror descent (Sokota et al. 2023)."""
    return p.kl_to(p.inputs.magnet_logits)


def teacher_loss(p: Estimate) -> Tensor:
    """KL(policy || teacher)."""
    return p.kl_to(p.inputs.teacher_logits)


class TorchLoss:
    """The loss, differentiated by autograd."""

    def __init__(self, inputs: LossInputs, distribution: Distribution, network: Network) -> None:
        self.inputs, self.distribution, self.tensor = inputs, distribution, network.tensor

    def gradient(
        self, outputs: Outputs[Tensor], rows: np.ndarray, scale: float
    ) -> tuple[Outputs[Tensor], Tensor]:
        """`scale` times the summed loss's gradient by `outputs`, and the sums of STATISTICS."""
        outputs = Outputs(*(each.detach().requires_grad_() for each in outputs))
        estimate = Estimate(self, outputs, rows)
        values = {term: term(estimate) for term in self.inputs.weights}
        losses = [weight * values[term].sum() for term, weight in self.inputs.weights.items()]
        total = scale * torch.stack(losses).sum()
        gradient = Outputs(*torch.autograd.grad(total, outputs, materialize_grads=True))

        with torch.no_grad():
            for term in {policy_loss, value_loss, entropy_loss} - values.keys():
                values[term] = term(estimate)
            change = estimate.log_ratio.exp() - 1
            statistics = (
                values[policy_loss],
                values[value_loss],
                -values[entropy_loss],
                change - estimate.log_ratio,
                change.abs() > self.inputs.clip,
            )
            return gradient, torch.stack(statistics).sum(1)
