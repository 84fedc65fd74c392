"""What is odd about a game without stopping play. Remarks travel as Python warnings."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Remark(UserWarning):
    """`kind` is its name in `check --json`, and `row` the episode that shows it.

    With `is_fault`, the game is probably not played as its author meant.
    """

    def __init__(
        self, kind: str, message: str, row: int | None = None, is_fault: bool = False
    ) -> None:
        super().__init__(kind, message, row, is_fault)
        self.kind, self.message, self.row, self.is_fault = kind, message, row, is_fault

    def __str__(self) -> str:
        return self.message


def remark(kind: str, message: str, row: int | None = None, is_fault: bool = False) -> None:
    warnings.warn(Remark(kind, message, row, is_fault), stacklevel=1)


@contextmanager
def remarks_to(listener: Callable[[Remark], None]) -> Iterator[None]:
    """Within the block, the first remark of each kind goes to `listener`, and none elsewhere."""
    kinds: set[str] = set()
    with warnings.catch_warnings():
        warnings.simplefilter("always", Remark)
        show_others = warnings.showwarning

        def show(message: Any, *arguments: Any, **options: Any) -> None:
            if not isinstance(message, Remark):
                show_others(message, *arguments, **options)
            elif message.kind not in kinds:
                kinds.add(message.kind)
                listener(message)

        warnings.showwarning = show
        yield
