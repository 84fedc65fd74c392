"""One set of parameters: a trunk, which makes features of an observation, and a head."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from gymnasium import Space
from torch import Tensor, nn
from torch.nn import functional

from leaguectl.config.settings import NetworkSettings
from leaguectl.networks.board import Board
from leaguectl.networks.encoders import input_shape, make_encoder
from leaguectl.networks.fast import int16
from leaguectl.networks.fast.dense import Dense
from leaguectl.networks.fast.layers import Layer
from leaguectl.networks.fast.tokens import Tokens
from leaguectl.networks.heads import Features, HeadSpec, Outputs, make_head
from leaguectl.networks.heads.pointer import PointerHead
from leaguectl.networks.items import Items
from leaguectl.networks.patterns import CHANNELS, Patterns
from leaguectl.networks.running_norm import RunningNorm

Precision = Literal["float32", "bfloat16", "int16"]
"""Of a network's matrix products. Its weights, and all else, stay in float32.

`bfloat16` is for the encoder and the dense layers in torch. `int16` is for the `dense` form alone.
"""


@dataclass(frozen=True)
class Layout:
    """Where each row of a batch lies among sequences, none of which crosses an episode's end."""

    time: Tensor
    sequence: Tensor
    length: int


class Network(nn.Module):
    """Maps [rows, observation + extras] to logits and a value.

    The trunk is a scaler; any patterns, encoder or items; dense layers; and any memory. The extras,
    such as the seat, go round the encoder and join at the dense layers.
    """

    value_scale: Tensor
    """The mean and deviation of returns: the unit of the value. Zeros if it is untrained."""

    def __init__(
        self, settings: NetworkSettings, space: Space, extras: int, logits: int, seats: int = 0
    ) -> None:
        """The last `seats` of the extras say which seat it is."""
        super().__init__()
        self.shape, self._runs_in_numpy = input_shape(space), settings.runs_in_numpy
        width, spec = math.prod(self.shape), HeadSpec(0, 0, 0, logits)
        self.scaler = RunningNorm(width + extras)
        self.encoder = None
        if settings.encoder != "none":
            self.encoder, width = make_encoder(settings, space)
        self.patterns = None
        if settings.patterns:
            views = seats if settings.mirror is None else 1
            self.patterns = Patterns(Board.of(space, settings.channel_axis), views)
            width += self.patterns.size
            spec = HeadSpec(0, self.patterns.board.cells, CHANNELS, logits)
        self.items = None
        if items := settings.items:
            self.items = Items(items, width + extras, settings.channels, settings.blocks)
            width = self.items.width - extras
            spec = HeadSpec(0, items.count, self.items.size, logits, items.actions)
        widths = [width + extras, *settings.hidden]
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))
        kind = {"none": None, "lstm": nn.LSTM, "gru": nn.GRU}[settings.memory]
        self.memory = kind(widths[-1], widths[-1]) if kind else None
        self.state_size = widths[-1] * {"none": 0, "lstm": 2, "gru": 1}[settings.memory]
        self.head = make_head(settings.head, replace(spec, width=widths[-1]))
        self.register_buffer("value_scale", torch.zeros(2))
        self.register_load_state_dict_pre_hook(_without_a_value)
        self._dense: Any = None
        self._viewed: list[Tensor] = []
        self.precision: Precision = "float32"

    @property
    def device(self) -> torch.device:
        return self.value_scale.device

    def initialise(self) -> None:
        for layer in self.layers:
            nn.init.orthogonal_(layer.get_parameter("weight"), math.sqrt(2))
            nn.init.zeros_(layer.get_parameter("bias"))
        self.head.initialise()
        if self.items:
            self.items.initialise()
        if self.patterns:
            self.patterns.initialise(self.head.scores_tokens)

    @torch.no_grad()
    def scale_logits(self, factor: float) -> None:
        """Multiplies the logits by `factor`, and leaves the value as it is."""
        self.head.scale_logits(factor)
        if self.patterns and self.head.scores_tokens:
            self.patterns.table[..., 0] *= factor
            first = self.layers[0] if self.layers else self.head
            first.get_parameter("weight")[:, : self.patterns.size : CHANNELS] /= factor

    def forward(
        self, inputs: Tensor, state: Tensor | None = None, layout: Layout | None = None
    ) -> tuple[Outputs[Tensor], Tensor | None]:
        """The outputs and the next state. `state` is by row, or by sequence of `layout`."""
        x, tokens = self.scaler(inputs), self.patterns(inputs) if self.patterns else None
        if self.items:
            tokens, x = self.items(inputs, x)
        if self.precision == "bfloat16":
            with torch.autocast(x.device.type, torch.bfloat16):
                x = self._pool(x, tokens).float()
        else:
            x = self._pool(x, tokens)
        if state is not None:
            with _rnn_kernels(self.memory, x):
                remembered, state = self._rnn(x, state, layout)
            x = x + remembered
        return self.head(Features(x, tokens)), state

    @torch.inference_mode()
    def infer(
        self, inputs: np.ndarray, masks: np.ndarray | None = None, state: np.ndarray | None = None
    ) -> tuple[Outputs[np.ndarray], np.ndarray | None]:
        """`forward` on arrays, by the fastest way. Logits that `masks` forbid may mean nothing."""
        if dense := self.dense():
            return dense.infer(inputs, masks), None
        outputs, after = self(self.tensor(inputs), None if state is None else self.tensor(state))
        arrays = Outputs(*(each.cpu().numpy() for each in outputs))
        return arrays, None if after is None else after.cpu().numpy()

    def tensor(self, array: np.ndarray) -> Tensor:
        """`array` on this network's device, without a copy on the CPU or a wait on CUDA."""
        tensor, device = torch.from_numpy(array), self.device
        if device.type == "cuda":
            return tensor.pin_memory().to(device, non_blocking=True)
        return tensor.to(device)

    def dense(self) -> Dense | None:
        """This network for NumPy, if NumPy knows its parts and precision, and it is on the CPU."""
        if not self._runs_in_numpy or self.precision == "bfloat16" or not self.value_scale.is_cpu:
            return None
        matmul = int16.matmul if self.precision == "int16" and int16.IS_AVAILABLE else np.matmul
        # Copying or flattening a network moves its parameters, and leaves the old views behind.
        head = self._dense and self._dense.layers[-1]
        is_viewing = head and head.weight.ctypes.data == self._viewed[0].data_ptr()
        if not is_viewing or head.matmul is not matmul:
            self._viewed = list(self.head.parameters())
            scaling = self.scaler.shift.numpy(), self.scaler.scale.numpy()
            layers = [Layer.of(layer, matmul) for layer in (*self.layers, self.head)]
            if self.items and isinstance(self.head, PointerHead):
                self._dense = Tokens(*scaling, layers, self.items, self.head)
            else:
                size = sum(parameter.numel() for parameter in self.parameters())
                self._dense = Dense(*scaling, layers, size, self.patterns, self.head.scores_tokens)
        return self._dense

    def _pool(self, x: Tensor, tokens: Tensor | None) -> Tensor:
        if self.encoder is not None:
            size = math.prod(self.shape)
            with _rnn_kernels(self.encoder, x):
                encoded = self.encoder(x[:, :size].reshape(-1, *self.shape))
            x = torch.cat([encoded.flatten(1), x[:, size:]], dim=1)
        if self.patterns and tokens is not None:
            x = torch.cat([tokens.flatten(1).relu(), x], dim=1)
        for layer in self.layers:
            x = functional.relu(layer(x), inplace=True)
        return x

    def _rnn(self, x: Tensor, state: Tensor, layout: Layout | None) -> tuple[Tensor, Tensor]:
        assert self.memory is not None
        if layout is None:
            padded = x[None]
        else:
            padded = x.new_zeros(layout.length, len(state), x.shape[1])
            padded = padded.index_put((layout.time, layout.sequence), x)
        if isinstance(self.memory, nn.LSTM):
            hidden, cell = state[None].chunk(2, dim=2)
            outputs, both = self.memory(padded, (hidden.contiguous(), cell.contiguous()))
            state = torch.cat(both, dim=2)
        else:
            outputs, state = self.memory(padded, state[None])
        return outputs[0] if layout is None else outputs[layout.time, layout.sequence], state[0]


def _without_a_value(_: nn.Module, weights: dict[str, Tensor], prefix: str, *__: object) -> None:
    """Weights of format 1 have no scale."""
    weights.setdefault(f"{prefix}value_scale", torch.zeros(2))


def _rnn_kernels(module: nn.Module | None, x: Tensor) -> AbstractContextManager[None]:
    """Torch's own for an RNN. cuDNN's need training mode, and a buffer that the optimizer owns."""
    if x.is_cuda and module and any(isinstance(part, nn.RNNBase) for part in module.modules()):
        return torch.backends.cudnn.flags(enabled=False)
    return nullcontext()
