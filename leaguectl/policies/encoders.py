"""Encoders: modules from a shaped observation to a flat vector."""

import torch
from torch import Tensor, nn

from leaguectl.config.settings import NetworkSettings
from leaguectl.core.code import load_code
from leaguectl.core.errors import UsageError, UserCodeError


class ResNet(nn.Module):
    """Residual convolutions over [height, width, channels]. Pixels are first strided down.

    Channels may also come first: that is assumed when the last two axes are equal and the first
    is not, or else when the first axis is the shortest.
    """

    def __init__(self, shape: tuple[int, ...], channels: int, blocks: int) -> None:
        super().__init__()
        first, middle, last = self.shape = (*shape, 1)[:3]
        self.channels_first = first != middle and (middle == last or first < min(middle, last))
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


def make_encoder(settings: NetworkSettings, shape: tuple[int, ...]) -> tuple[nn.Module, int]:
    """The encoder that `settings` names, and the width of its output.

    A user's module is built as `Module(shape)` and maps [batch, *shape] to [batch, ...].
    """
    if settings.encoder == "resnet":
        if len(shape) not in (2, 3):
            raise UsageError(
                f"The resnet encoder needs a board or an image, and observations have shape "
                f'{shape}. Set network.encoder = "none".'
            )
        encoder: nn.Module = ResNet(shape, settings.channels, settings.blocks)
        return encoder, _width(encoder, shape)
    module = load_code(settings.encoder)
    try:
        encoder = module(shape).eval()
        return encoder, _width(encoder, shape)
    except Exception as error:
        raise UserCodeError.wrap(f"The encoder {settings.encoder}", error) from error


def _width(encoder: nn.Module, shape: tuple[int, ...]) -> int:
    with torch.no_grad():
        return encoder(torch.zeros(1, *shape)).numel()
