"""The gradient of the loss for discrete actions on the CPU, in one pass over the rows.

It replaces some sixty small torch operations and their backward passes. With p the policy and
g = (entropy weight + KL weights) log p - sum of KL weight * that policy's logit, the regularisers'
gradient by a logit is p (g - E_p[g]). The barrier's is p - 1 / legal actions.
"""

import math
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from leaguectl.core.jit import kernel
from leaguectl.learning.ppo.losses import (
    LossInputs,
    barrier_loss,
    entropy_loss,
    magnet_loss,
    policy_loss,
    teacher_loss,
    value_loss,
)
from leaguectl.networks.distributions import Categorical, list_legal
from leaguectl.networks.heads import Outputs

_KNOWN_TERMS = {policy_loss, value_loss, entropy_loss, barrier_loss, magnet_loss, teacher_loss}


class FusedLoss:
    """A faster `TorchLoss`, for the inputs that it `supports`."""

    @staticmethod
    def supports(inputs: LossInputs) -> bool:
        return inputs.weights.keys() <= _KNOWN_TERMS and inputs.weights.get(policy_loss) == 1

    def __init__(self, inputs: LossInputs, distribution: Categorical) -> None:
        weights, self._bounds = inputs.weights, distribution.bounds
        others = {magnet_loss: inputs.magnet_logits, teacher_loss: inputs.teacher_logits}
        kl_terms = [
            (weights[term], logits)
            for term, logits in others.items()
            if term in weights and logits is not None
        ]
        anchors = np.zeros((0, 0), np.float32)
        if kl_terms:
            anchors = reduce(np.add, (weight * logits for weight, logits in kl_terms))
        legal = distribution.legal(inputs.masks, len(inputs.moves))
        self._columns = (
            inputs.moves,
            legal,
            inputs.log_probs,
            inputs.advantages,
            inputs.targets,
            anchors,
        )
        reg_weight = weights.get(entropy_loss, 0) + sum(weight for weight, _ in kl_terms)
        value_weight, barrier = weights.get(value_loss, 0), weights.get(barrier_loss, 0)
        self._weights = inputs.clip, value_weight, reg_weight, barrier

    def gradient(
        self, outputs: Outputs[Tensor], rows: np.ndarray, scale: float
    ) -> tuple[Outputs[Tensor], Tensor]:
        arrays = Outputs(*(each.detach().numpy() for each in outputs))
        gradient, sums = self.array_gradient(arrays, rows, scale)
        return Outputs(*map(torch.from_numpy, gradient)), torch.from_numpy(sums)

    def array_gradient(
        self, outputs: Outputs[np.ndarray], rows: np.ndarray, scale: float
    ) -> tuple[Outputs[np.ndarray], np.ndarray]:
        weights = np.array([*self._weights, scale], np.float32)
        by = Outputs(*(np.zeros(each.shape, np.float32) for each in outputs))
        return by, _gradient(*outputs, rows, self._columns, self._bounds, weights, *by)


@kernel
def _gradient(
    logits: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    columns: tuple[np.ndarray, ...],
    bounds: np.ndarray,
    weights: np.ndarray,
    by_logits: np.ndarray,
    by_values: np.ndarray,
) -> np.ndarray:
    moves, legal, log_probs, advantages, targets, anchors = columns
    clip, value_weight, reg_weight, barrier, scale = weights
    sums = np.zeros(5, np.float32)
    actions, (p, g) = np.empty(bounds[-1], np.uintp), np.empty((2, bounds[-1]), np.float32)
    zero, one = np.float32(0), np.float32(1)
    for i, row in enumerate(rows):
        log_ratio, end = -log_probs[row], 0
        for part in range(len(bounds) - 1):  # `actions`, p and g hold the legal actions alone.
            start = end
            end += list_legal(legal[row], bounds[part], bounds[part + 1], actions[start:])
            top, total, mean_logit, mean_g = np.float32(-np.inf), zero, zero, zero
            for k in range(start, end):
                top = max(top, logits[i, actions[k]])
            for k in range(start, end):
                logit = logits[i, actions[k]] - top
                p[k] = math.exp(logit)
                g[k] = reg_weight * logit - (anchors[row, actions[k]] if len(anchors) else zero)
                total += p[k]
                mean_logit += p[k] * logit
                mean_g += p[k] * g[k]
            share, log_total, lift = one / total, math.log(total), barrier / np.float32(end - start)
            for k in range(start, end):
                p[k] *= share
                g[k] = p[k] * (g[k] - mean_g * share + barrier) - lift
            log_ratio += logits[i, bounds[part] + moves[row, part]] - top - log_total
            sums[2] += log_total - mean_logit * share

        log_ratio = min(log_ratio, np.float32(20))
        ratio, advantage = math.exp(log_ratio), advantages[row]
        clipped = min(max(ratio, one - clip), one + clip)
        push = ratio * advantage if ratio * advantage <= clipped * advantage else zero
        for k in range(end):
            by_logits[i, actions[k]] = scale * (g[k] + p[k] * push)
        for part in range(len(bounds) - 1):
            by_logits[i, bounds[part] + moves[row, part]] -= scale * push
        error = values[i] - targets[row]
        by_values[i] = scale * 2 * value_weight * error

        sums[0] -= min(ratio * advantage, clipped * advantage)
        sums[1] += error * error
        sums[3] += ratio - one - log_ratio
        sums[4] += ratio != clipped
    return sums
