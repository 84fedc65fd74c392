"""Heads: small modules that turn a trunk's features into a policy and a value."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor, nn

from leaguectl.core.errors import unknown

Array = TypeVar("Array", np.ndarray, Tensor)

HEADS = {
    "linear": "leaguectl.networks.heads.linear:LinearHead",
    "pointer": "leaguectl.networks.heads.pointer:PointerHead",
    "afterstate": "leaguectl.networks.heads.afterstate:AfterstateHead",
}
"""The class for each value of `network.head`."""


class Features(NamedTuple):
    """What a trunk gives its head."""

    pooled: Tensor
    """[rows, width]: features of the whole observation."""
    tokens: Tensor | None
    """[rows, tokens, channels]: features of each cell or item, if the trunk has them."""


class Outputs(NamedTuple, Generic[Array]):
    """What a network predicts, or the gradient of a loss by that."""

    logits: Array
    """[rows, logits]: the inputs of the action distribution."""
    value: Array
    """[rows]: the expected return, in the unit of the network's `value_scale`."""


@dataclass(frozen=True)
class HeadSpec:
    """The sizes of the features that a head takes, and of the logits that it gives."""

    width: int
    tokens: int
    channels: int
    logits: int
    pointers: Sequence[int] = ()
    """For each kind of action that points at a token: the one that points at the first."""


class Head(nn.Module, ABC):
    """A head is built as `Head(spec)`. Its attributes' names are stored in model files."""

    scores_tokens = False
    """Whether it adds each token's first feature to a logit, as only the linear head does."""

    @abstractmethod
    def forward(self, features: Features) -> Outputs[Tensor]: ...

    @abstractmethod
    def initialise(self) -> None:
        """Draws the first weights, small enough that the policy starts out nearly uniform."""

    @abstractmethod
    def scale_logits(self, factor: float) -> None:
        """Changes the weights so that the logits are multiplied by `factor`, and not the value."""


def make_head(name: str, spec: HeadSpec) -> Head:
    if name not in HEADS:
        raise unknown("network.head", name, HEADS)
    return resolve_name(HEADS[name])(spec)
