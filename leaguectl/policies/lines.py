"""Line features for games about getting stones in a row."""

from itertools import product

import torch
from torch import Tensor

from leaguectl.core.errors import UsageError

_MOST_CELLS = 1024


class Lines:
    """A fixed convolution of a [height, width, 2] board along every straight run of `length` cells.

    For each plane and empty cell it says whether some run through the cell holds none of the other
    plane's stones, and all but one, or all but two, of its own. Dense layers take most of their
    training to find these conjunctions one place at a time; what they are worth is still learned.
    """

    def __init__(self, shape: tuple[int, ...], length: int) -> None:
        if len(shape) != 3 or shape[2] != 2 or shape[0] * shape[1] > _MOST_CELLS:
            raise UsageError(
                f"network.lines needs a [height, width, 2] board of up to {_MOST_CELLS:,} cells, "
                f"and observations have shape {shape}. Set it to 0."
            )
        height, width, _ = shape
        runs = [
            [(y + i * down) * width + x + i * right for i in range(length)]
            for y, x in product(range(height), range(width))
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
            if y + (length - 1) * down < height and 0 <= x + (length - 1) * right < width
        ]
        self._length, self.size = length, 4 * height * width
        self._cells = torch.zeros(len(runs), height * width)
        self._cells.scatter_(1, torch.tensor(runs, dtype=torch.int64).view(-1, length), 1.0)

    def __call__(self, boards: Tensor) -> Tensor:
        """[rows, size] of 0 and 1, for flat boards."""
        first, second = boards[:, 0::2].float(), boards[:, 1::2].float()
        # A stone of the other plane counts so far against a run that it can match nothing.
        planes = torch.stack([first - self._length * second, second - self._length * first], 1)
        stones = planes @ self._cells.T
        near = torch.cat([stones - (self._length - 1), stones - (self._length - 2)], 1)
        through = (1 - near.abs()).relu() @ self._cells
        return (through.clamp(max=1) * (1 - first - second)[:, None]).flatten(1)
