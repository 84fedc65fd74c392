"""The last layer for the legal actions alone, where they are few: in chess, 30 of 4,672.

Each logit is a dot product of its own, which costs some three times its share of a matrix product.
"""

import numpy as np

from leaguectl.core.jit import kernel, summing_kernel
from leaguectl.networks.distributions import list_legal

_LEAST_ACTIONS, _MOST_LEGAL = 32, 0.2


def masks_if_it_pays(
    masks: np.ndarray | None, rows: np.ndarray, distinct: int, actions: int
) -> np.ndarray | None:
    """The masks of `rows`, unless a matrix product on the `distinct` ones would be faster."""
    if masks is None or actions < _LEAST_ACTIONS or masks.shape[1] != actions:
        return None
    masks = masks.take(rows, 0)
    return masks if np.count_nonzero(masks) < _MOST_LEGAL * distinct * actions else None


@summing_kernel
def forward(
    hidden: np.ndarray, places: np.ndarray, weight: np.ndarray, bias: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    """[rows, outputs], with zeros for illegal actions. Row i's input is `hidden[places[i]]`."""
    outputs, wanted = np.zeros((len(places), len(bias)), np.float32), np.empty(len(bias), np.intp)
    for i in range(len(places)):
        count = list_legal(masks[i], 0, masks.shape[1], wanted)
        wanted[count] = len(bias) - 1  # The value.
        source = hidden[places[i]]
        for output in wanted[: count + 1]:
            total, row = bias[output], weight[output]
            for j in range(len(source)):
                total += source[j] * row[j]
            outputs[i, output] = total
    return outputs


@kernel
def backward(
    gradient: np.ndarray,
    hidden: np.ndarray,
    places: np.ndarray,
    weight: np.ndarray,
    masks: np.ndarray,
    by_weight: np.ndarray,
    by_bias: np.ndarray,
) -> np.ndarray:
    """From the gradient by the outputs, writes that by the parameters; returns that by `hidden`."""
    by_hidden, wanted = np.zeros_like(hidden), np.empty(len(by_bias), np.intp)
    by_weight[:], by_bias[:] = 0, 0
    for i in range(len(places)):
        count = list_legal(masks[i], 0, masks.shape[1], wanted)
        wanted[count] = len(by_bias) - 1
        source, by_source = hidden[places[i]], by_hidden[places[i]]
        for output in wanted[: count + 1]:
            pull, row, by_row = gradient[i, output], weight[output], by_weight[output]
            by_bias[output] += pull
            for j in range(len(source)):
                by_row[j] += pull * source[j]
            for j in range(len(source)):
                by_source[j] += pull * row[j]
    return by_hidden
