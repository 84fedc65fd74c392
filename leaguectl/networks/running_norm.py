"""Running normalisation of observations, saved with the weights that depend on it."""

import numpy as np
import torch
from torch import Tensor, nn

from leaguectl.core.errors import LeagueError

LIMIT = 10.0


class RunningNorm(nn.Module):
    """Standardises each input by all data so far. Inputs that were only ever 0 or 1 pass."""

    shift: Tensor
    scale: Tensor
    count: Tensor
    mean: Tensor
    variance: Tensor
    binary: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("shift", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("binary", torch.ones(size, dtype=torch.bool))

    def forward(self, inputs: Tensor) -> Tensor:
        return ((inputs.float() - self.shift) * self.scale).clamp(-LIMIT, LIMIT)

    def update(self, inputs: np.ndarray) -> None:
        """Adds a batch to the statistics, unless it is bytes that need no scaling."""
        if inputs.dtype.itemsize == 1 and inputs.view(np.uint8).max() <= 1 and self.binary.all():
            return
        for rows in torch.from_numpy(inputs).split(max(1, 2**17 // inputs.shape[1])):
            rows = rows.to(self.mean.device, torch.float32, copy=True)
            self.binary &= (rows * (1 - rows)).abs_().sum(0) == 0
            self.count += len(rows)
            mean, share = rows.mean(0), len(rows) / self.count
            gap, spread = mean - self.mean, rows.sub_(mean).square_().mean(0)
            self.variance.lerp_(spread, share).add_(share * (1 - share) * gap**2)
            self.mean += share * gap
        if not self.variance.sum().isfinite():
            raise LeagueError(
                "An observation is NaN, infinite, or too large to square in float32. The last "
                "commit is intact. Make the game give ordinary numbers."
            )
        deviation = self.variance.sqrt() + 1e-5 * self.mean.abs() + 1e-12
        self.shift.copy_(torch.where(self.binary, 0, self.mean))
        self.scale.copy_(torch.where(self.binary, 1, 1 / deviation))
