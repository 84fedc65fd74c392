"""Linear layers and ReLUs in NumPy, forward and backward."""

from typing import NamedTuple

import numpy as np
from torch import nn

from leaguectl.core.jit import kernel
from leaguectl.networks.running_norm import LIMIT


class Layer(NamedTuple):
    """Views of a torch layer's own memory, or of its place in a flat gradient."""

    weight: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, module: nn.Module) -> "Layer":
        return cls(*(parameter.detach().numpy() for parameter in module.parameters()))

    def forward(self, inputs: np.ndarray, relu: bool = True) -> np.ndarray:
        add_bias(outputs := inputs @ self.weight.T, self.bias, 0.0 if relu else -np.inf)
        return outputs

    def learn(self, inputs: np.ndarray, gradient: np.ndarray, relu: np.ndarray | None) -> None:
        """For a gradient's Layer: writes it. `gradient` is zeroed where the `relu` gave 0."""
        through_relu(gradient, relu, self.bias)
        np.matmul(gradient.T, inputs, out=self.weight)


def places_of(layers: list[Layer], flat: np.ndarray) -> list[Layer]:
    """Views of the end of `flat`, in the shapes of `layers`."""
    views, end = [], len(flat)
    for weight, bias in reversed(layers):
        middle, start = end - bias.size, end - bias.size - weight.size
        views.append(Layer(flat[start:middle].reshape(weight.shape), flat[middle:end]))
        end = start
    return views[::-1]


@kernel
def scaled(x: float, shift: float, scale: float) -> float:
    """As `RunningNorm` scales one input."""
    y, limit = (np.float32(x) - shift) * scale, np.float32(LIMIT)
    return limit if y > limit else -limit if y < -limit else y  # type: ignore[return-value]


@kernel
def add_bias(values: np.ndarray, bias: np.ndarray, floor: float) -> None:
    lowest = np.float32(floor)
    for i in range(len(values)):
        for j in range(len(bias)):
            x = values[i, j] + bias[j]
            values[i, j] = lowest if x < lowest else x


@kernel
def through_relu(gradient: np.ndarray, outputs: np.ndarray | None, sums: np.ndarray) -> None:
    """Zeroes `gradient` where the ReLU was shut, and sums its rows: the bias's gradient."""
    totals = np.zeros(len(sums), np.float32)
    for i in range(len(gradient)):
        for j in range(len(sums)):
            x = gradient[i, j]
            if outputs is not None:
                x = gradient[i, j] = x * np.float32(outputs[i, j] > 0)
            totals[j] += x
    for j in range(len(sums)):
        sums[j] = totals[j]
