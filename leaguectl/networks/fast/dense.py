"""Dense layers and any patterns, run by NumPy on the CPU: the same function, without autograd.

It reads the torch network's own memory, so the two never disagree about the weights. Equal
rows are computed once: games repeat their openings, and small ones repeat everything.
"""

from dataclasses import dataclass

import numpy as np

from leaguectl.core.jit import kernel
from leaguectl.core.threads import map_shards
from leaguectl.networks.fast import sparse_head
from leaguectl.networks.fast.distinct import distinct_rows
from leaguectl.networks.heads import Outputs
from leaguectl.networks.patterns import CHANNELS, Patterns
from leaguectl.networks.running_norm import LIMIT

_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Pass:
    """A forward pass, as `backward` needs it."""

    columns: np.ndarray
    """The logits, then the value."""
    values: list[np.ndarray]
    """For the distinct rows: what went into each layer."""
    places: np.ndarray
    """Each row's place among the distinct ones."""
    inputs: np.ndarray
    distinct: np.ndarray
    masks: np.ndarray | None
    """The rows' masks, if only their legal actions were computed."""

    @property
    def outputs(self) -> Outputs[np.ndarray]:
        return Outputs(self.columns[:, :-1], self.columns[:, -1])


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
    scores_cells: bool

    def infer(self, inputs: np.ndarray, masks: np.ndarray | None = None) -> Outputs[np.ndarray]:
        """With `masks`, the logits of illegal actions are finite, and mean nothing."""
        outputs = np.empty((len(inputs), len(self.layers[-1][1])), np.float32)
        block = max(256, _NUMBERS_AT_ONCE // max(max(weight.shape) for weight, _ in self.layers))

        def fill(span: slice) -> None:
            for start in range(span.start, span.stop, block):
                rows = np.arange(start, min(start + block, span.stop))
                outputs[start : start + len(rows)] = self.forward(inputs, rows, masks).columns

        map_shards(fill, len(inputs), self.size)
        return Outputs(outputs[:, :-1], outputs[:, -1])

    def forward(
        self, inputs: np.ndarray, rows: np.ndarray, masks: np.ndarray | None = None
    ) -> Pass:
        distinct, places = distinct_rows(inputs, rows)
        patterns, start = self.patterns, self.patterns.size if self.patterns else 0
        values, scores = [_gather(inputs, distinct, self.shift, self.scale, start)], None
        if patterns:
            patterns.look_up(inputs, distinct, values[0])
            scores = values[0][:, :start:CHANNELS].copy() if self.scores_cells else None
            _add_bias(values[0], np.zeros(start, np.float32), 0.0)
        for weight, bias in self.layers[:-1]:
            values.append(values[-1] @ weight.T)
            _add_bias(values[-1], bias, 0.0)
        weight, bias = self.layers[-1]
        masks = sparse_head.masks_if_it_pays(masks, rows, len(distinct), len(bias) - 1)
        if masks is None:
            _add_bias(outputs := values[-1] @ weight.T, bias, -np.inf)
            outputs = outputs.take(places, 0)
        else:
            outputs = sparse_head.forward(values[-1], places, weight, bias, masks)
        if scores is not None:
            outputs[:, : scores.shape[1]] += scores.take(places, 0)
        return Pass(outputs, values, places, inputs, distinct, masks)

    def backward(self, forward: Pass, by: Outputs[np.ndarray], out: np.ndarray) -> None:
        """From the gradient by the outputs, writes that by the parameters, in their order."""
        values, places, patterns, end = forward.values, forward.places, self.patterns, self.size
        gradient, first_columns = np.column_stack(by), patterns.size if patterns else 0
        for index in reversed(range(len(self.layers))):
            weight, bias = self.layers[index]
            middle, start = end - bias.size, end - bias.size - weight.size
            by_weight, by_bias, end = (
                out[start:middle].reshape(weight.shape),
                out[middle:end],
                start,
            )
            is_head = index + 1 == len(values)
            if is_head and forward.masks is not None:
                gradient = sparse_head.backward(
                    gradient, values[index], places, weight, forward.masks, by_weight, by_bias
                )
                continue
            if is_head:
                gradient = _sum_by_place(gradient, places, len(values[0]), len(bias))
            _through_relu(gradient, None if is_head else values[index + 1], by_bias)
            np.matmul(gradient.T, values[index], out=by_weight)
            gradient = gradient @ (weight if index else weight[:, :first_columns])
        if patterns:
            _through_relu(gradient, values[0], np.empty(patterns.size, np.float32))
            if self.scores_cells:
                by_scores = _sum_by_place(by.logits, places, len(gradient), patterns.board.cells)
                gradient[:, : patterns.size : CHANNELS] += by_scores
            patterns.backward(forward.inputs, forward.distinct, gradient, out[:end])


@kernel
def _sum_by_place(gradient: np.ndarray, places: np.ndarray, count: int, width: int) -> np.ndarray:
    sums = np.zeros((count, width), np.float32)
    for i in range(len(places)):
        for j in range(width):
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
