"""Encoders: modules from a shaped observation to a flat vector."""

from collections.abc import Callable
from typing import Any

import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from leaguectl.config.settings import NetworkSettings
from leaguectl.core.errors import CODE_FAULTS, UsageError, UserCodeError
from leaguectl.core.spaces import flat_size, map_batch, parts
from leaguectl.usercode.code import load_code


class ResNet(nn.Module):
    """Residual convolutions over a board or an image. Pixels are first strided down."""

    def __init__(
        self, shape: tuple[int, ...], channels: int, blocks: int, channel_axis: str | None
    ) -> None:
        super().__init__()
        first, middle, last = self.shape = (*shape, 1)[:3]
        axis = channel_axis if channel_axis and len(shape) == 3 else guess_channel_axis(self.shape)
        self.channels_first = axis == "first"
        planes, side = (first, max(middle, last)) if self.channels_first else (last, max(shape[:2]))
        stem: list[nn.Module] = []
        while side > 20:
            stem += [nn.Conv2d(planes, channels, 3, stride=2, padding=1), nn.ReLU()]
            planes, side = channels, (side + 1) // 2
        self.stem = nn.Sequential(*stem, nn.Conv2d(planes, channels, 3, padding=1))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.ReLU(),
                nn.Conv2d(channels, channels, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(channels, channels, 3, padding=1),
            )
            for _ in range(blocks)
        )

    def forward(self, observations: Tensor) -> Tensor:
        x = observations.reshape(-1, *self.shape)
        x = self.stem(x if self.channels_first else x.permute(0, 3, 1, 2))
        for block in self.blocks:
            x = x + block(x)
        return x.relu().flatten(1)


class Structured(nn.Module):
    """Gives a user's encoder a Dict or Tuple observation in its parts, cut from the flat one."""

    def __init__(self, make: Callable[[Any], nn.Module], space: Space) -> None:
        super().__init__()
        self._space = space
        example = _split(space, torch.zeros(1, flat_size(space)))
        self.inner = make(map_batch(lambda part: tuple(part.shape[1:]), example))

    def forward(self, observations: Tensor) -> Tensor:
        return self.inner(_split(self._space, observations))


def _split(space: Space, flat: Tensor) -> Any:
    if (inner := parts(space)) is None:
        return flat.reshape(-1, *input_shape(space))
    pieces = flat.split([flat_size(part) for part in inner.values()], dim=1)
    split = {key: _split(inner[key], piece) for key, piece in zip(inner, pieces, strict=True)}
    return split if isinstance(space, spaces.Dict) else tuple(split.values())


def input_shape(space: Space) -> tuple[int, ...]:
    """An array's own shape. Anything else is flat, with discrete values one-hot."""
    shaped = isinstance(space, spaces.Box | spaces.MultiBinary) and space.shape
    return tuple(shaped) if shaped else (flat_size(space),)


def guess_channel_axis(shape: tuple[int, ...]) -> str:
    """First if only the last two axes are equal, or it is the shortest. Old models rely on it."""
    first, middle, last = shape
    return "first" if first != middle and (middle == last or first < min(middle, last)) else "last"


def make_encoder(settings: NetworkSettings, space: Space) -> tuple[nn.Module, int]:
    """The encoder that `settings` names, and the width of its output.

    A user's module is built as `Module(shape)` and maps [batch, *shape] to [batch, ...]. If it has
    `structured = True`, both the shape and the input are a dict or tuple, like the space.
    """
    shape = input_shape(space)
    if settings.encoder == "resnet":
        if len(shape) not in (2, 3):
            raise UsageError(
                f"The resnet encoder needs a board or an image, and observations have shape "
                f'{shape}. Set network.encoder = "none".'
            )
        encoder: nn.Module = ResNet(
            shape, settings.channels, settings.blocks, settings.channel_axis
        )
        return encoder, _width(encoder, shape)
    module = load_code(settings.encoder)
    try:
        is_structured = getattr(module, "structured", False) and parts(space)
        encoder = (Structured(module, space) if is_structured else module(shape)).eval()
        return encoder, _width(encoder, shape)
    except CODE_FAULTS as error:
        raise UserCodeError.wrap(f"The encoder {settings.encoder}", error) from error


def _width(encoder: nn.Module, shape: tuple[int, ...]) -> int:
    with torch.no_grad():
        return encoder(torch.zeros(1, *shape)).numel()
