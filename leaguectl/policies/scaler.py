"""Observation scaling, saved with the weights that depend on it."""

from typing import Any

import torch
from torch import Tensor, nn


class Scaler(nn.Module):
    """Standardises each input by all data so far. Inputs that were only ever 0 or 1 pass."""

    count: Tensor
    mean: Tensor
    variance: Tensor
    binary: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("binary", torch.ones(size, dtype=torch.bool))
        self.idle = True

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(torch.float32, copy=True)  # aligned, so that results repeat to the bit
        if self.idle:
            return inputs
        deviation = self.variance.sqrt() + 1e-6 * self.mean.abs() + 1e-12
        return torch.where(self.binary, inputs, ((inputs - self.mean) / deviation).clamp(-10, 10))

    def absorb(self, inputs: Tensor) -> None:
        """Adds a batch to the statistics."""
        for rows in inputs.split(max(1, 2**22 // inputs.shape[1])):
            rows = rows.float()
            self.count += len(rows)
            mean, share = rows.mean(0), len(rows) / self.count
            gap = mean - self.mean
            spread = (rows - mean).square_().mean(0)
            self.variance.lerp_(spread, share).add_(share * (1 - share) * gap**2)
            self.mean += share * gap
            self.binary &= (rows * (1 - rows)).abs_().sum(0) == 0
        self.idle = bool(self.binary.all())

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self.idle = bool(self.binary.all())
