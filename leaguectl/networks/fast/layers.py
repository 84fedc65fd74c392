"""Linear layers and ReLUs in NumPy, forward and backward."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import nn

from leaguectl.core.jit import kernel
from leaguectl.networks.running_norm import LIMIT

Matmul = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Layer:
    """Views of a torch layer's own memory, or of its place in a flat gradient."""

    weight: np.ndarray
    bias: np.ndarray
    matmul: Matmul

    @classmethod
    def of(cls, module: nn.Module, matmul: Matmul) -> "Layer":
        weight, bias = (parameter.detach().numpy() for parameter in module.parameters())
        return cls(weight, bias, matmul)

    def forward(self, inputs: np.ndarray, relu: bool = True) -> np.ndarray:
        add_bias(outputs := self.matmul(inputs, self.weight.T), self.bias, 0.0 if relu else -np.inf)
        return outputs

    def backward(self, gradient: np.ndarray, columns: int | None = None) -> np.ndarray:
        """The gradient by the inputs, or by their first `columns`."""
        return self.matmul(gradient, self.weight[:, :columns])

    def learn(self, inputs: np.ndarray, gradient: np.ndarray, relu: np.ndarray | None) -> None:
        """For a gradient's Layer: writes it. `gradient` is zeroed where the `relu` gave 0."""
        through_relu(gradient, relu, self.bias)
        self.weight[:] = self.matmul(gradient.T, inputs)


def places_of(layers: list[Layer], flat: np.ndarray) -> list[Layer]:
    """Views of the end of `flat`, in the shapes of `layers`."""
    views, end = [], len(flat)
    for layer in reversed(layers):
        middle, start = end - layer.bias.size, end - layer.bias.size - layer.weight.size
        weight = flat[start:middle].reshape(layer.weight.shape)
        views.append(Layer(weight, flat[middle:end], layer.matmul))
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
