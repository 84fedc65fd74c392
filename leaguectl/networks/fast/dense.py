"""Dense layers and any patterns, run by NumPy on the CPU: the same function, without autograd.

It reads the torch network's own memory, so the two never disagree about the weights. Equal
rows are computed once: games repeat their openings, and small ones repeat everything.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaguectl.core.jit import kernel
from leaguectl.core.threads import map_shards
from leaguectl.networks.fast import sparse_head
from leaguectl.networks.fast.distinct import distinct_rows
from leaguectl.networks.fast.layers import Layer, add_bias, places_of, scaled, through_relu
from leaguectl.networks.heads import Outputs
from leaguectl.networks.patterns import CHANNELS, Patterns

_NUMBERS_AT_ONCE = 2**18
"""In one layer of a pass, so that they stay in the processor's cache."""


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
    layers: list[Layer]
    """The head's is last."""
    size: int
    """Its number of parameters."""
    patterns: Patterns | None
    """Its table comes before the other parameters, and its features before the other inputs."""
    scores_cells: bool

    @cached_property
    def rows_at_once(self) -> int:
        return max(256, _NUMBERS_AT_ONCE // max(max(layer.weight.shape) for layer in self.layers))

    def infer(self, inputs: np.ndarray, masks: np.ndarray | None = None) -> Outputs[np.ndarray]:
        """With `masks`, the logits of illegal actions are finite, and mean nothing."""
        outputs = np.empty((len(inputs), len(self.layers[-1].bias)), np.float32)
        block = self.rows_at_once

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
            add_bias(values[0], np.zeros(start, np.float32), 0.0)
        for layer in self.layers[:-1]:
            values.append(layer.forward(values[-1]))
        head = self.layers[-1]
        masks = sparse_head.masks_if_it_pays(masks, rows, len(distinct), len(head.bias) - 1)
        if masks is None:
            outputs = head.forward(values[-1], relu=False).take(places, 0)
        else:
            outputs = sparse_head.forward(values[-1], places, head.weight, head.bias, masks)
        if scores is not None:
            outputs[:, : scores.shape[1]] += scores.take(places, 0)
        return Pass(outputs, values, places, inputs, distinct, masks)

    def backward(self, forward: Pass, by: Outputs[np.ndarray], out: np.ndarray) -> None:
        """From the gradient by the outputs, writes that by the parameters, in their order."""
        values, places, patterns = forward.values, forward.places, self.patterns
        gradient, first_columns = np.column_stack(by), patterns.size if patterns else 0
        by_layers = places_of(self.layers, out[: self.size])
        for index, layer in reversed(list(enumerate(self.layers))):
            is_head, mine = index + 1 == len(values), by_layers[index]
            if is_head and (masks := forward.masks) is not None:
                gradient = sparse_head.backward(
                    gradient, values[index], places, layer.weight, masks, mine.weight, mine.bias
                )
                continue
            if is_head:
                gradient = _sum_by_place(gradient, places, len(values[0]), len(layer.bias))
            mine.learn(values[index], gradient, None if is_head else values[index + 1])
            gradient = layer.backward(gradient, None if index else first_columns)
        if patterns:
            through_relu(gradient, values[0], np.empty(patterns.size, np.float32))
            if self.scores_cells:
                by_scores = _sum_by_place(by.logits, places, len(gradient), patterns.board.cells)
                gradient[:, : patterns.size : CHANNELS] += by_scores
            patterns.backward(
                forward.inputs, forward.distinct, gradient, out[: patterns.table.numel()]
            )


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
    out = np.empty((len(rows), start + len(shift)), np.float32)
    for i in range(len(rows)):
        source, target = inputs[rows[i]], out[i, start:]
        out[i, :start] = 0
        for j in range(len(shift)):
            target[j] = scaled(source[j], shift[j], scale[j])
    return out
