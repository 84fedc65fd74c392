"""AdamW on one flat buffer.

On networks this small, torch.optim spends longer on its Python loop over parameters than on the
arithmetic, and importing it takes over a second.
"""

import math

import torch
from torch import Tensor, nn

_BETAS = 0.9, 0.999
_EPSILON = 1e-6


def flatten_parameters(module: nn.Module) -> Tensor:
    """Moves the parameters into one vector, of which they become views."""
    parameters = list(module.parameters())
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat


class AdamW:
    """Loshchilov and Hutter 2019, with the gradient's norm clipped first."""

    def __init__(self, module: nn.Module, max_grad_norm: float, weight_decay: float) -> None:
        self._max_norm, self._weight_decay = max_grad_norm, weight_decay
        self.weights = flatten_parameters(module)
        self.gradient = torch.zeros_like(self.weights)
        parameters = list(module.parameters())
        slices = self.gradient.split([parameter.numel() for parameter in parameters])
        for parameter, gradient in zip(parameters, slices, strict=True):
            parameter.grad = gradient.view_as(parameter)
        self.momentum, self.squares = torch.zeros(
            (2, *self.weights.shape), device=self.weights.device
        )
        self.steps = torch.zeros((), dtype=torch.int64)

    def step(self, learning_rate: float) -> None:
        """Applies the gradient and clears it."""
        gradient, steps = self.gradient, int(self.steps.add_(1))
        gradient.mul_((self._max_norm / gradient.norm()).clamp_(max=1))
        self.momentum.lerp_(gradient, 1 - _BETAS[0])
        self.squares.lerp_(gradient.square_(), 1 - _BETAS[1])
        unbias = math.sqrt(1 - _BETAS[1] ** steps)
        if self._weight_decay:
            self.weights.mul_(1 - learning_rate * self._weight_decay)
        deviation = torch.sqrt(self.squares, out=gradient).add_(_EPSILON * unbias)
        size = learning_rate * unbias / (1 - _BETAS[0] ** steps)
        self.weights.addcdiv_(self.momentum, deviation, value=-size)
        gradient.zero_()
