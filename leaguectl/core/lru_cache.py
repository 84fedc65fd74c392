"""A bounded cache for models and their weights."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
_LEAST_BYTES = 64_000  # Even a tiny model costs this much in Python objects.


class LRUCache(Generic[T]):
    """A cache that drops what was used longest ago, once the sizes exceed `capacity`."""

    def __init__(self, capacity: float, size: Callable[[T], int] = lambda _: 1) -> None:
        self._free, self._size = capacity, size
        self._items: OrderedDict[str, T] = OrderedDict()

    @classmethod
    def of_megabytes(cls, megabytes: float, size: Callable[[T], int]) -> "LRUCache[T]":
        return cls(megabytes * 1e6, lambda item: size(item) + _LEAST_BYTES)

    def get(self, key: str, make: Callable[[], T]) -> T:
        if key not in self._items:
            self._items[key] = make()
            self._free -= self._size(self._items[key])
            while self._free < 0 and len(self._items) > 1:
                self._free += self._size(self._items.popitem(last=False)[1])
        self._items.move_to_end(key)
        return self._items[key]
