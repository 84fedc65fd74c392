"""A head for actions that point at items, as in a pointer network (Vinyals et al. 2015)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from leaguectl.core.errors import UsageError
from leaguectl.networks.heads import Features, Head, HeadSpec, Outputs


class PointerHead(Head):
    """An action that points at an item gains the product of that item's token and a query.

    Actions are of kinds, such as playing a card and passing one. `linear` gives a logit for each
    kind, a query for each kind that points, and the value. An action that points at nothing is a
    kind of its own.
    """

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        actions = np.add.outer(spec.pointers, np.arange(spec.tokens)).astype(int)
        if actions.max(initial=0) >= spec.logits or len(np.unique(actions)) < actions.size:
            raise UsageError("network.items has actions that overlap, or that the game lacks.")
        self.kinds, self.items = np.full((2, spec.logits), -1)
        """By action: its kind, and the item that it points at, or -1."""
        self.kinds[actions], self.items[actions] = np.indices(actions.shape)
        free = np.flatnonzero(self.items < 0)
        self.kinds[free] = len(actions) + np.arange(len(free))
        self.sizes = [len(actions) + len(free), len(actions) * spec.channels, 1]
        self.linear = nn.Linear(spec.width, sum(self.sizes))

    def forward(self, features: Features) -> Outputs[Tensor]:
        pooled, tokens = features
        assert tokens is not None
        by_kind, queries, value = self.linear(pooled).split(self.sizes, 1)
        count, channels = map(int, tokens.shape[1:])
        products = (queries.unflatten(1, (-1, channels)) @ tokens.transpose(1, 2)).flatten(1)
        places = np.where(self.items < 0, 0, 1 + self.kinds * count + self.items)
        kinds, where = (torch.tensor(a, device=pooled.device) for a in (self.kinds, places))
        return Outputs(by_kind[:, kinds] + functional.pad(products, (1, 0))[:, where], value[:, 0])

    def initialise(self) -> None:
        nn.init.orthogonal_(self.linear.weight, 0.01)
        nn.init.zeros_(self.linear.bias)

    @torch.no_grad()
    def scale_logits(self, factor: float) -> None:
        for parameter in self.linear.parameters():
            parameter[:-1] *= factor
