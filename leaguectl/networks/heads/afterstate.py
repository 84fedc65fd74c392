"""The head of a player that values the position after each of its moves."""

from dataclasses import replace

import torch
from torch import Tensor

from leaguectl.networks.heads import HeadSpec
from leaguectl.networks.heads.linear import LinearHead

_FIRST_SOFTNESS = 0.05


class AfterstateHead(LinearHead):
    """It has no logits. The tanh of its value spans the range of the returns.

    Its player draws moves by a softmax of their values, as `search/afterstates.py` finds them.
    """

    softness: Tensor
    """The temperature of that softmax, in halves of the range."""

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__(replace(spec, logits=0))
        self.register_buffer("softness", torch.tensor(_FIRST_SOFTNESS))

    def scale_logits(self, factor: float) -> None:
        self.softness /= factor
