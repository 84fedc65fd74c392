"""AdamW on one flat buffer.

On networks this small, the class torch.optim.AdamW spends longer on its Python loop over parameters
than on the arithmetic, and making one imports torch's compiler, which takes over a second. A GPU
gets its functional form. The CPU gets a kernel, which also flushes the moments of idle weights to
zero: they would decay into subnormal numbers, which make a step five times as slow on Intel.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from leaguectl.core.jit import summing_kernel

EPSILON = 1e-6
_BETA_1, _BETA_2 = 0.9, 0.999
_NEGLIGIBLE = 1e-30


def flatten_parameters(module: nn.Module) -> Tensor:
    """Moves the parameters into one vector, of which they become views."""
    parameters = list(module.parameters())
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat


class AdamW:
    """Loshchilov and Hutter 2019, with the gradient's norm clipped first.

    A parameter that does not require a gradient stays as it is, and does not decay.
    """

    def __init__(self, module: nn.Module, max_grad_norm: float, weight_decay: float) -> None:
        self._max_norm = max_grad_norm
        self.weights = flatten_parameters(module)
        self.gradient = torch.zeros_like(self.weights)
        parameters = list(module.parameters())
        slices = self.gradient.split([parameter.numel() for parameter in parameters])
        for parameter, gradient in zip(parameters, slices, strict=True):
            parameter.grad = gradient.view_as(parameter)
        learns = [torch.full_like(p, p.requires_grad).flatten() for p in parameters]
        self._decay = weight_decay * torch.cat(learns) if weight_decay else None
        self.momentum, self.squares = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.steps = self.weights.new_zeros(())

    def state(self, prefix: str) -> dict[str, Tensor]:
        """The tensors to save. To load, copy into them."""
        return {prefix + name: getattr(self, name) for name in ("momentum", "squares", "steps")}

    def step(self, learning_rate: float) -> None:
        """Applies the gradient and clears it."""
        if self._decay is not None:
            self.weights.addcmul_(self.weights, self._decay, value=-learning_rate)
        if self.weights.is_cpu:
            tensors = self.weights, self.gradient, self.momentum, self.squares, self.steps[None]
            _step(*(each.numpy() for each in tensors), learning_rate, self._max_norm)
        else:
            self._step_in_torch(learning_rate)

    def _step_in_torch(self, learning_rate: float) -> None:
        gradient = self.gradient
        gradient.div_(gradient.dot(gradient).sqrt_().div_(self._max_norm).clamp_(min=1))
        adamw(
            [self.weights],
            [gradient],
            [self.momentum],
            [self.squares],
            [],
            [self.steps],
            fused=True,
            lr=learning_rate,
            beta1=_BETA_1,
            beta2=_BETA_2,
            weight_decay=0.0,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
        )
        gradient.zero_()


@summing_kernel
def _step(
    weights: np.ndarray,
    gradient: np.ndarray,
    momentum: np.ndarray,
    squares: np.ndarray,
    steps: np.ndarray,
    learning_rate: float,
    max_norm: float,
) -> None:
    steps[0] += 1
    total = zero = np.float32(0)
    for i in range(len(gradient)):
        total += gradient[i] * gradient[i]
    clipping = np.float32(1 / max(np.sqrt(total) / max_norm, 1.0))
    rate = np.float32(learning_rate / (1 - _BETA_1 ** float(steps[0])))
    correction = np.float32((1 - _BETA_2 ** float(steps[0])) ** -0.5)
    for i in range(len(weights)):
        pull, gradient[i] = clipping * gradient[i], zero
        mean = momentum[i] + np.float32(1 - _BETA_1) * (pull - momentum[i])
        square = squares[i] + np.float32(1 - _BETA_2) * (pull * pull - squares[i])
        momentum[i] = zero if abs(mean) < np.float32(_NEGLIGIBLE) else mean
        squares[i] = zero if square < np.float32(_NEGLIGIBLE) else square
        weights[i] -= rate * momentum[i] / (correction * np.sqrt(squares[i]) + np.float32(EPSILON))
