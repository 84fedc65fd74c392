"""The plain head: a weight vector for each logit, and one for the value."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leaguectl.networks.heads import Features, Head, HeadSpec, Outputs


class LinearHead(Head):
    """One linear layer, whose last row gives the value.

    Where there is an action for each cell, and at most one more, a cell's logit also gains the
    first feature of its token.
    """

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        self.weight, self.bias = nn.Linear(spec.width, spec.logits + 1).parameters()
        self.scores_tokens = spec.tokens > 0 and spec.logits - spec.tokens in (0, 1)

    def forward(self, features: Features) -> Outputs[Tensor]:
        columns = functional.linear(features.pooled, self.weight, self.bias)
        if self.scores_tokens and (tokens := features.tokens) is not None:
            others = columns.shape[1] - tokens.shape[1]
            columns = columns + functional.pad(tokens[:, :, 0], (0, others))
        return Outputs(columns[:, :-1], columns[:, -1])

    def initialise(self) -> None:
        nn.init.orthogonal_(self.weight, 0.01)
        nn.init.zeros_(self.bias)

    @torch.no_grad()
    def scale_logits(self, factor: float) -> None:
        self.weight[:-1] *= factor
        self.bias[:-1] *= factor
