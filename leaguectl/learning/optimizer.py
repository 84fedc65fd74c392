"""AdamW on one flat buffer.

On networks this small, the class torch.optim.AdamW spends longer on its Python loop over parameters
than on the arithmetic, and making one imports torch's compiler, which takes over a second. This
calls its functional form, with the fused kernel.
"""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

EPSILON = 1e-6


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
        gradient = self.gradient
        gradient.div_(gradient.dot(gradient).sqrt_().div_(self._max_norm).clamp_(min=1))
        if self._decay is not None:
            self.weights.addcmul_(self.weights, self._decay, value=-learning_rate)
        adamw(
            [self.weights],
            [gradient],
            [self.momentum],
            [self.squares],
            [],
            [self.steps],
            fused=True,
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
        )
        gradient.zero_()
