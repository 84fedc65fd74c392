"""Items, dense layers and a pointer head, run by NumPy on the CPU, without autograd.

Only the items that are present get a token: in a game of cards, a third of the deck or less. The
tokens of all rows lie in one matrix, row after row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leaguectl.core.jit import add_sixteen, kernel, summing_kernel
from leaguectl.core.threads import map_shards
from leaguectl.networks.distributions import list_legal
from leaguectl.networks.fast.layers import Layer, add_bias, places_of, scaled
from leaguectl.networks.heads import Outputs
from leaguectl.networks.heads.pointer import PointerHead
from leaguectl.networks.items import POOLING, Items


class Graph(NamedTuple):
    """The tokens of some rows, and how they are related."""

    slots: np.ndarray
    """[rows, items]: each item's token, or -1."""
    starts: np.ndarray
    """[rows + 1]: each row's first token."""
    links: np.ndarray
    """[links, 2]: a token and relation as one number, and a token that is so related to it."""


@dataclass(frozen=True)
class TokenPass:
    """A forward pass, as `backward` needs it."""

    outputs: Outputs[np.ndarray]
    graph: Graph
    masks: np.ndarray
    features: np.ndarray
    embedded: np.ndarray
    mixing: list[tuple[np.ndarray, np.ndarray]]
    """What went into each relational layer, and what came out."""
    tokens: np.ndarray
    values: list[np.ndarray]
    """What went into each dense layer, and last what came out of the head's."""


class Tokens:
    """It has the methods of `Dense`. `layers` are the dense ones, with the head's last."""

    rows_at_once = 128

    def __init__(
        self,
        shift: np.ndarray,
        scale: np.ndarray,
        layers: list[Layer],
        items: Items,
        head: PointerHead,
    ) -> None:
        self.layers, self._norm, self._items = layers, (shift, scale), items
        matmul, no_bias = layers[-1].matmul, np.zeros(0, np.float32)
        self._embedding = Layer.of(items.embedding, matmul)
        self._mixers = [Layer.of(layer, matmul) for layer in items.layers]
        self._context = Layer(items.context.weight.detach().numpy(), no_bias, matmul)
        self._all = [self._embedding, self._context, *self._mixers, *layers]
        self.size = sum(array.size for layer in self._all for array in (layer.weight, layer.bias))
        self._pointers = head.kinds, head.items, head.sizes[0]
        item, relation, other = np.nonzero(items.related.transpose(1, 0, 2))
        firsts = np.searchsorted(item, np.arange(len(items.columns) + 1))
        self._blocks = len(items.related) + 1
        self._edges = firsts.astype(np.uintp), relation, other.astype(np.uintp)

    def infer(self, inputs: np.ndarray, masks: np.ndarray | None = None) -> Outputs[np.ndarray]:
        def run(span: slice) -> list[Outputs[np.ndarray]]:
            rows = np.arange(span.start, span.stop)
            blocks = np.array_split(rows, 1 + len(rows) // self.rows_at_once)
            return [self.forward(inputs, block, masks).outputs for block in blocks]

        parts = [part for shard in map_shards(run, len(inputs), self.size) for part in shard]
        return Outputs(*map(np.concatenate, zip(*parts, strict=True)))

    def forward(
        self, inputs: np.ndarray, rows: np.ndarray, masks: np.ndarray | None = None
    ) -> TokenPass:
        items = self._items
        slots, starts = _find(inputs, rows, items.columns)
        graph = Graph(slots, starts, _link(slots, starts[-1], *self._edges, self._blocks))
        features = np.empty((starts[-1], self._embedding.weight.shape[1]), np.float32)
        _read_items(inputs, rows, slots, items.columns, items.identity, *self._norm, features)
        others = _read_others(inputs, rows, items.others, *self._norm)

        embedded = self._embedding.matmul(features, self._embedding.weight.T)
        _spread(others @ self._context.weight.T, starts, embedded, 0)
        add_bias(embedded, self._embedding.bias, 0.0)
        tokens, mixing = embedded, []
        for layer in self._mixers:
            sums = np.zeros((len(tokens), self._blocks * items.size), np.float32)
            _send(graph.links, tokens, sums, False)
            _spread(POOLING * _pool(tokens, starts, 0), starts, sums, sums.shape[1] - items.size)
            mixing.append((sums, change := layer.forward(sums)))
            tokens = tokens + change

        by_feature = np.zeros((len(rows), items.columns.shape[1], items.shown), np.float32)
        _pool_by_feature(features, starts, tokens, by_feature, False)
        pooled = (
            POOLING * _pool(tokens, starts, 0),
            by_feature.reshape(len(rows), items.shown * items.columns.shape[1]),
        )
        values = [np.concatenate([*pooled, others], axis=1)]
        for layer in self.layers:
            values.append(layer.forward(values[-1], relu=layer is not self.layers[-1]))
        legal = np.ones((len(rows), len(self._pointers[0])), bool) if masks is None else masks[rows]
        logits = _point(values[-1], tokens, slots, legal, *self._pointers)
        outputs = Outputs(logits, values[-1][:, -1])
        return TokenPass(outputs, graph, legal, features, embedded, mixing, tokens, values)

    def backward(self, forward: TokenPass, by: Outputs[np.ndarray], out: np.ndarray) -> None:
        """From the gradient by the outputs, writes that by the parameters, in their order."""
        (slots, starts, links), values, size = forward.graph, forward.values, self._items.size
        pooled = self._items.width - len(self._items.others)
        embedding, context, *places = places_of(self._all, out[: self.size])
        gradient, by_tokens = _point_back(
            by.logits, values[-1], forward.tokens, slots, forward.masks, *self._pointers
        )
        gradient[:, -1] = by.value
        for index, layer in reversed(list(enumerate(self.layers))):
            is_head = index + 1 == len(self.layers)
            places.pop().learn(values[index], gradient, None if is_head else values[index + 1])
            gradient = layer.backward(gradient, None if index else pooled)
        _spread(POOLING * gradient[:, :size], starts, by_tokens, 0)
        by_sums = gradient[:, size:].reshape(len(gradient), -1, self._items.shown).copy()
        _pool_by_feature(forward.features, starts, by_tokens, by_sums, True)

        for layer, (sums, change) in zip(self._mixers[::-1], forward.mixing[::-1], strict=True):
            places.pop().learn(sums, gradient := by_tokens.copy(), change)
            by_sums = layer.backward(gradient)
            _send(links, by_tokens, by_sums, True)
            _spread(POOLING * _pool(by_sums, starts, sums.shape[1] - size), starts, by_tokens, 0)
        embedding.learn(forward.features, by_tokens, forward.embedded)
        np.matmul(_pool(by_tokens, starts, 0).T, values[0][:, pooled:], out=context.weight)


@kernel
def _find(inputs: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """A Graph's slots and starts."""
    slots = np.empty((len(rows), len(columns)), np.int32)
    starts, count = np.zeros(len(rows) + 1, np.int64), 0
    for i in range(len(rows)):
        source = inputs[rows[i]]
        for item in range(len(columns)):
            found = 0
            for feature in range(columns.shape[1]):
                found |= source[np.uintp(columns[item, feature])] != 0
            slots[i, item] = found * (count + 1) - 1
            count += found
        starts[i + 1] = count
    return slots, starts


@kernel
def _link(
    slots: np.ndarray,
    tokens: int,
    firsts: np.ndarray,
    relations: np.ndarray,
    others: np.ndarray,
    blocks: int,
) -> np.ndarray:
    """A Graph's links. An item's relations and related items lie from its entry in `firsts` on."""
    links, count = np.empty((tokens * int(np.diff(firsts).max()) + 1, 2), np.int32), 0
    for row in slots:
        for item in range(len(row)):
            if row[item] >= 0:
                for edge in range(firsts[item], firsts[item + 1]):
                    links[np.uintp(count), 0] = row[item] * blocks + relations[edge]
                    links[np.uintp(count), 1] = row[others[edge]]
                    count += row[others[edge]] >= 0
    return links[:count]


@kernel
def _read_items(
    inputs: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    columns: np.ndarray,
    identity: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(rows)):
        source = inputs[rows[i]]
        for item in range(len(columns)):
            if slots[i, item] >= 0:
                target = out[slots[i, item]]
                for feature in range(columns.shape[1]):
                    j = np.uintp(columns[item, feature])
                    target[feature] = scaled(source[j], shift[j], scale[j])
                target = target[columns.shape[1] :]
                for feature in range(identity.shape[1]):
                    target[feature] = identity[item, feature]


@kernel
def _read_others(
    inputs: np.ndarray, rows: np.ndarray, columns: np.ndarray, shift: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    out = np.empty((len(rows), len(columns)), np.float32)
    for i in range(len(rows)):
        for k in range(len(columns)):
            j = np.uintp(columns[k])
            out[i, k] = scaled(inputs[rows[i], j], shift[j], scale[j])
    return out


@kernel
def _send(links: np.ndarray, tokens: np.ndarray, sums: np.ndarray, is_backward: bool) -> None:
    """Adds each token to the sums that it belongs in, or backward, those to the token."""
    size = tokens.shape[1]
    for link in range(len(links)):
        block, token = links[link, 0] * size, links[link, 1] * size
        for j in range(0, size, 16):
            if is_backward:
                add_sixteen(tokens, token + j, sums, block + j)
            else:
                add_sixteen(sums, block + j, tokens, token + j)


@kernel
def _pool(tokens: np.ndarray, starts: np.ndarray, first: int) -> np.ndarray:
    """The sum of each row's tokens, from their column `first` on."""
    size = tokens.shape[1] - first
    sums = np.zeros((len(starts) - 1, size), np.float32)
    for i in range(len(sums)):
        for token in range(starts[i], starts[i + 1]):
            for j in range(0, size, 16):
                add_sixteen(sums, i * size + j, tokens, token * tokens.shape[1] + first + j)
    return sums


@kernel
def _pool_by_feature(
    features: np.ndarray,
    starts: np.ndarray,
    tokens: np.ndarray,
    sums: np.ndarray,
    is_backward: bool,
) -> None:
    """Adds each token, times each of its features, to its row's sums; or backward, the reverse."""
    for i in range(len(sums)):
        for token in range(starts[i], starts[i + 1]):
            for feature in range(sums.shape[1]):
                weight = features[token, feature]
                if weight != 0:
                    for j in range(sums.shape[2]):
                        if is_backward:
                            tokens[token, j] += weight * sums[i, feature, j]
                        else:
                            sums[i, feature, j] += weight * tokens[token, j]


@kernel
def _spread(by_row: np.ndarray, starts: np.ndarray, tokens: np.ndarray, first: int) -> None:
    """Adds each row to all of its tokens, from their column `first` on."""
    size = by_row.shape[1]
    for i in range(len(by_row)):
        for token in range(starts[i], starts[i + 1]):
            for j in range(0, size, 16):
                add_sixteen(tokens, token * tokens.shape[1] + first + j, by_row, i * size + j)


@summing_kernel
def _point(
    top: np.ndarray,
    tokens: np.ndarray,
    slots: np.ndarray,
    masks: np.ndarray,
    kinds: np.ndarray,
    items: np.ndarray,
    queries: int,
) -> np.ndarray:
    """The legal actions' logits. `top` is the head's layer, whose queries start at `queries`."""
    logits, legal = np.zeros(masks.shape, np.float32), np.empty(len(kinds), np.intp)
    for i in range(len(top)):
        for action in legal[: list_legal(masks[i], 0, len(kinds), legal)]:
            total, slot = top[i, kinds[action]], slots[i, items[action]]
            if items[action] >= 0 and slot >= 0:
                query = top[i, queries + kinds[action] * tokens.shape[1] :]
                for j in range(tokens.shape[1]):
                    total += tokens[slot, j] * query[j]
            logits[i, action] = total
    return logits


@kernel
def _point_back(
    by_logits: np.ndarray,
    top: np.ndarray,
    tokens: np.ndarray,
    slots: np.ndarray,
    masks: np.ndarray,
    kinds: np.ndarray,
    items: np.ndarray,
    queries: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients by `top` and by `tokens`."""
    by_top, by_tokens = np.zeros_like(top), np.zeros_like(tokens)
    legal = np.empty(len(kinds), np.intp)
    for i in range(len(top)):
        for action in legal[: list_legal(masks[i], 0, len(kinds), legal)]:
            pull, slot = by_logits[i, action], slots[i, items[action]]
            by_top[i, kinds[action]] += pull
            if items[action] >= 0 and slot >= 0:
                first = queries + kinds[action] * tokens.shape[1]
                query, by_query = top[i, first:], by_top[i, first:]
                for j in range(tokens.shape[1]):
                    by_tokens[slot, j] += pull * query[j]
                for j in range(tokens.shape[1]):
                    by_query[j] += pull * tokens[slot, j]
    return by_top, by_tokens
