"""A trunk for cards, units and other items: a token for each, by weights that all of them share.

It is a relational graph network (Schlichtkrull et al. 2018). Each layer shows a token the sum of
the tokens that stand in each relation to it, such as the higher cards of its suit, and that of all.
"""

import numpy as np
import torch
from torch import Tensor, nn

from leaguectl.config.settings import ItemSettings
from leaguectl.core.errors import UsageError

POOLING = 0.25
"""Scales the sum of all tokens, to keep it near the size of one."""
_SHOWN = 128


class Items(nn.Module):
    """An item is present if any of its features is not 0. An absent item's token is zeros."""

    def __init__(self, items: ItemSettings, inputs: int, channels: int, layers: int) -> None:
        super().__init__()
        self.size = channels
        self.columns = items.stride * np.arange(items.count)[:, None] + items.features
        """[items, features]: where each feature lies among the inputs."""
        if self.columns.max() >= inputs:
            raise UsageError("network.items has features beyond the end of the observation.")
        self.others = np.setdiff1d(np.arange(inputs), self.columns)
        """The inputs that belong to no item."""
        self.shown = min(channels, max(4, _SHOWN // len(items.features)))
        """The channels that are also summed for each feature, over the items that have it."""
        self.width = channels + len(items.features) * self.shown + len(self.others)
        self.identity, self.related = _structure(items)
        self.embedding = nn.Linear(len(items.features) + self.identity.shape[1], channels)
        self.context = nn.Linear(len(self.others), channels, bias=False)
        width = (len(self.related) + 1) * channels
        self.layers = nn.ModuleList(nn.Linear(width, channels) for _ in range(layers))

    @torch.no_grad()
    def initialise(self) -> None:
        """What tells one card from another starts small, apart from the height of its rank."""
        nn.init.normal_(self.embedding.weight, std=0.3)[:, self.columns.shape[1] : -1] /= 10
        nn.init.zeros_(self.embedding.bias)
        nn.init.normal_(self.context.weight, std=0.03)
        for layer in self.layers:
            nn.init.orthogonal_(layer.get_parameter("weight"))
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, inputs: Tensor, scaled: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens as [rows, items, channels], and their sums beside the other inputs."""
        columns, others = (
            torch.tensor(a, device=scaled.device) for a in (self.columns, self.others)
        )
        present = (inputs[:, columns] != 0).float().amax(2, keepdim=True)
        identity = scaled.new_tensor(self.identity) * present
        tokens = self.embedding(torch.cat([scaled[:, columns], identity], 2))
        tokens = present * (tokens + self.context(scaled[:, others])[:, None]).relu()
        for layer in self.layers:
            sums = [scaled.new_tensor(relation) @ tokens for relation in self.related]
            sums.append(present * POOLING * tokens.sum(1, keepdim=True))
            tokens = tokens + present * layer(torch.cat(sums, 2)).relu()
        by_feature = (scaled[:, columns].transpose(1, 2) @ tokens[:, :, : self.shown]).flatten(1)
        return tokens, torch.cat([POOLING * tokens.sum(1), by_feature, scaled[:, others]], 1)


def _structure(items: ItemSettings) -> tuple[np.ndarray, np.ndarray]:
    """[items, numbers] that say which card each is, and [relations, items, items] among them."""
    itself = np.eye(items.count, dtype=bool)
    if not items.suits:
        return np.zeros((items.count, 0), np.float32), itself[None]
    ranks, card = items.count // items.suits, np.arange(items.count)
    suit, rank = divmod(card, ranks) if items.order == "suit" else divmod(card, items.suits)[::-1]
    identity = np.eye(items.suits)[suit], np.eye(ranks)[rank], np.linspace(-1, 1, ranks)[rank]
    gap = np.where(suit == suit[:, None], rank - rank[:, None], 0)
    related = [itself, gap > 0, gap < 0, gap == 1, gap == -1, (rank == rank[:, None]) & ~itself]
    return np.column_stack(identity).astype(np.float32), np.array(related)
