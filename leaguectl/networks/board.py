"""An observation read as a grid, with one kind of piece in each cell."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor

from leaguectl.core.jit import kernel
from leaguectl.networks.encoders import guess_channel_axis, input_shape


@dataclass(frozen=True)
class Board:
    """A cell's kind is the first plane that is set there, or on a single plane its number."""

    height: int
    width: int
    planes: int
    planes_first: bool
    low: float
    """The lowest number on a single plane."""
    kinds: int

    @property
    def cells(self) -> int:
        return self.height * self.width

    @classmethod
    def of(cls, space: Space, channel_axis: str | None) -> "Board | None":
        """None unless the space is a grid of several planes, or of one with bounds."""
        if len(shape := input_shape(space)) not in (2, 3):
            return None
        is_first = len(shape) == 3 and (channel_axis or guess_channel_axis(shape)) == "first"
        height, width, planes = (*shape[1:], shape[0]) if is_first else (*shape, 1)[:3]
        if planes > 1:
            return cls(height, width, planes, is_first, 0.0, planes + 1)
        low, high = 0.0, 1.0
        if isinstance(space, spaces.Box):
            low, high = float(space.low.min()), float(space.high.max())
        if not math.isfinite(high - low):
            return None
        return cls(height, width, 1, is_first, low, round(high - low) + 1)

    def read(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[rows, cells]: the kinds, from inputs that start with the flat observation."""
        kinds = np.zeros((len(rows), self.cells), np.uint8)
        if self.planes == 1:
            numbers = np.rint(inputs[rows, : self.cells] - self.low)
            kinds[:] = np.fmin(np.fmax(numbers, 0), self.kinds - 1)  # Unlike clip, never NaN.
        else:
            _read_planes(inputs, rows, self.planes, self.planes_first, kinds)
        return kinds

    def read_tensor(self, inputs: Tensor) -> Tensor:
        """The same in torch, as floats."""
        flat = inputs[:, : self.cells * self.planes].float()
        if self.planes == 1:
            return (flat - self.low).round().clamp(0, self.kinds - 1)
        ranks = torch.arange(self.planes, 0, -1, device=flat.device).float()
        if self.planes_first:
            return ((flat != 0).float().reshape(-1, self.planes, self.cells) * ranks[:, None]).amax(
                1
            )
        return ((flat != 0).float().reshape(-1, self.cells, self.planes) * ranks).amax(2)


@kernel
def _read_planes(
    inputs: np.ndarray, rows: np.ndarray, planes: int, planes_first: bool, kinds: np.ndarray
) -> None:
    cells = kinds.shape[1]
    for i in range(len(rows)):
        source, target = inputs[rows[i]], kinds[i]
        for plane in range(planes):
            rank = np.uint8(planes - plane)
            if planes_first:  # Apart, so that this common case runs on vectors.
                layer = source[plane * cells :]
                for cell in range(cells):
                    target[cell] = max(target[cell], rank if layer[cell] else np.uint8(0))
            else:
                for cell in range(cells):
                    target[cell] = max(
                        target[cell], np.uint8(rank * (source[cell * planes + plane] != 0))
                    )
