"""Dense layers and any patterns, run by NumPy on the CPU: the same function, without autograd.

It reads the torch network's own memory, so the two never disagree about the weights. Equal
rows are computed once: games repeat their openings, and small ones repeat everything.
"""

from dataclasses import dataclass

import numpy as np

from leaguectl.core.jit import kernel
from leaguectl.core.threads import map_shards
from leaguectl.policies.distinct import distinct_rows
from leaguectl.policies.patterns import CHANNELS, Patterns
from leaguectl.policies.running_norm import LIMIT

_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Pass:
    """A forward pass, as `backward` needs it."""

    outputs: np.ndarray
    values: list[np.ndarray]
    """For the distinct rows: what went into each layer."""
    places: np.ndarray
    """Each row's place among the distinct ones."""
    inputs: np.ndarray
    distinct: np.ndarray


@dataclass(frozen=True)
class Dense:
    shift: np.ndarray
    scale: np.ndarray
    layers: list[tuple[np.ndarray, np.ndarray]]
    """Weight [out, in] and bias [out] of each layer, the head last."""
    size: int
    """Its number of parameters."""
    patterns: Patterns | None
    """Its table comes before the other parameters, and its features before the other inputs."""

    def infer(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(inputs), len(self.layers[-1][1])), np.float32)
        block = max(256, _NUMBERS_AT_ONCE // max(max(weight.shape) for weight, _ in self.layers))

        def fill(span: slice) -> None:
            for start in range(span.start, span.stop, block):
                rows = np.arange(start, min(start + block, span.stop))
                outputs[start : start + len(rows)] = self.forward(inputs, rows).outputs

        map_shards(fill, len(inputs), self.size)
        return outputs

    def forward(self, inputs: np.ndarray, rows: np.ndarray) -> Pass:
        distinct, places = distinct_rows(inputs, rows)
        patterns, start = self.patterns, self.patterns.size if self.patterns else 0
        values, scores = [_gather(inputs, distinct, self.shift, self.scale, start)], None
        if patterns:
            patterns.look_up(inputs, distinct, values[0])
            scores = values[0][:, :start:CHANNELS].copy() if patterns.scores_cells else None
            _add_bias(values[0], np.zeros(start, np.float32), 0.0)
        for index, (weight, bias) in enumerate(self.layers, 1):
            values.append(values[-1] @ weight.T)
            _add_bias(values[-1], bias, 0.0 if index < len(self.layers) else -np.inf)
        if scores is not None:
            values[-1][:, : scores.shape[1]] += scores
        return Pass(values.pop().take(places, 0), values, places, inputs, distinct)

    def backward(self, forward: Pass, gradient: np.ndarray, out: np.ndarray) -> None:
        """From the gradient by the outputs, writes that by the parameters, in their order."""
        values, end = forward.values, self.size
        gradient = by_outputs = _sum_by_place(gradient, forward.places, len(values[0]))
        for index in reversed(range(len(self.layers))):
            weight, bias = self.layers[index]
            middle, start = end - bias.size, end - bias.size - weight.size
            relu_outputs = values[index + 1] if index + 1 < len(values) else None
            _through_relu(gradient, relu_outputs, out[middle:end])
            np.matmul(gradient.T, values[index], out=out[start:middle].reshape(weight.shape))
            gradient, end = gradient @ weight if index else gradient, start
        if patterns := self.patterns:
            gradient = gradient @ weight[:, : patterns.size]
            _through_relu(gradient, values[0], np.empty(patterns.size, np.float32))
            if patterns.scores_cells:
                gradient[:, ::CHANNELS] += by_outputs[:, : patterns.board.cells]
            patterns.backward(forward.inputs, forward.distinct, gradient, out[:end])


@kernel
def _sum_by_place(gradient: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, gradient.shape[1]), np.float32)
    for i in range(len(places)):
        for j in range(gradient.shape[1]):
            sums[places[i], j] += gradient[i, j]
    return sums


@kernel
def _gather(
    inputs: np.ndarray, rows: np.ndarray, shift: np.ndarray, scale: np.ndarray, start: int
) -> np.ndarray:
    """The rows, scaled, after `start` columns of zeros."""
    scaled, limit = np.empty((len(rows), start + len(shift)), np.float32), np.float32(LIMIT)
    for i in range(len(rows)):
        source, target = inputs[rows[i]], scaled[i, start:]
        scaled[i, :start] = 0
        for j in range(len(shift)):
            x = (np.float32(source[j]) - shift[j]) * scale[j]
            target[j] = limit if x > limit else -limit if x < -limit else x
    return scaled


@kernel
def _add_bias(values: np.ndarray, bias: np.ndarray, floor: float) -> None:
    lowest = np.float32(floor)
    for i in range(len(values)):
        for j in range(len(bias)):
            x = values[i, j] + bias[j]
            values[i, j] = lowest if x < lowest else x


@kernel
def _through_relu(gradient: np.ndarray, outputs: np.ndarray | None, sums: np.ndarray) -> None:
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
