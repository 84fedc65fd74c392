"""The PPO loss in torch. This defines it; `fused.py` is a faster way to the same gradient."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leaguectl.policies.distributions import Distribution
from leaguectl.policies.network import Network

STATISTICS = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")


@dataclass(frozen=True)
class Objective:
    """What one update aims at. Arrays have a row per move, in deviations of the return."""

    moves: np.ndarray
    masks: np.ndarray | None
    log_probs: np.ndarray
    advantages: np.ndarray
    targets: np.ndarray
    pulls: list[tuple[float, np.ndarray]]
    """Policies to stay near, such as the magnet and the teacher: a weight and their outputs."""
    clip: float
    value_weight: float
    entropy_weight: float


class TorchLoss:
    """Clipped PPO (Schulman et al. 2017) with the regularisers of MMD (Sokota et al. 2023).

    loss = -min(ratio A, clip(ratio) A) + value_weight (V - target)^2
           - entropy_weight H(policy) + sum of weight KL(policy || pull)
    """

    def __init__(self, objective: Objective, distribution: Distribution, network: Network) -> None:
        self._objective, self._distribution, self._tensor = objective, distribution, network.tensor

    def gradient(self, outputs: Tensor, rows: np.ndarray, scale: float) -> tuple[Tensor, Tensor]:
        """`scale` times the summed loss's gradient by `outputs`, and the sums of STATISTICS."""
        aim, distribution = self._objective, self._distribution
        moves, before, advantages, targets = (
            self._tensor(column[rows])
            for column in (aim.moves, aim.log_probs, aim.advantages, aim.targets)
        )
        masks = None if aim.masks is None else self._tensor(aim.masks[rows])

        outputs = outputs.detach().requires_grad_()
        policy = distribution.parameters(outputs, masks)
        log_ratio = (distribution.log_prob(policy, moves) - before).clamp(max=20)
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - aim.clip, 1 + aim.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped * advantages)
        value_loss = (outputs[:, -1] - targets) ** 2
        entropy = distribution.entropy(policy)
        loss = policy_loss + aim.value_weight * value_loss - aim.entropy_weight * entropy
        for weight, pull in aim.pulls:
            other = distribution.parameters(self._tensor(pull[rows]), masks)
            loss = loss + weight * distribution.kl(policy, other)

        (gradient,) = torch.autograd.grad(scale * loss.sum(), outputs)
        statistics = policy_loss, value_loss, entropy, ratio - 1 - log_ratio, ratio != clipped
        return gradient, torch.stack(statistics).detach().sum(1)
